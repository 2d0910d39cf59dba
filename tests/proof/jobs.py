"""The jobs that get killed or run out of disk, each with the states that it may leave behind."""

import json
from contextlib import closing

from pi_memory import Memory
from pi_memory.exchange.transcripts.importer import import_transcripts
from pi_memory.govern.patches.apply import apply_patch
from pi_memory.govern.patches.audit import audit
from pi_memory.govern.patches.propose import new_record, op_on, propose
from pi_memory.model.enums import OpKind
from pi_memory.model.patch import Op
from pi_memory.model.record import Statement
from pi_memory.operations.opening import open_engine
from pi_memory.store.database import Database
from pi_memory.store.migrate import REVISIONS, revision_of, upgrade
from tests.support.traces import files_holding

KEPT = [f"Service {n} listens on port {8000 + n}." for n in range(10)]
ADDED = [f"Queue {n} holds {n * 50} jobs at most." for n in range(12)]
DOOMED = "Our takeover of Quillfeather stays confidential until March."
TURNS = 1_200


def assert_whole(engine):
    store = engine.store
    assert store.db.scalar("PRAGMA integrity_check") == "ok"
    assert audit(engine) == []
    indexed = set(
        store.records.seqs(it.id for it in store.records.all() if not it.is_purged).values()
    )
    assert store.records.keywords.seqs() == indexed
    assert store.records.vectors.seqs() | set(store.records.vectors.pending()) == indexed


def texts(engine):
    return {record.text for record in engine.store.records.all() if record.is_current}


class Job:
    """`check` returns how far the job had come, and fails on any state in between."""

    def __init__(self, folder):
        self.folder = folder

    def open(self, home):
        return open_engine(home, self.folder)


class Apply(Job):
    def prepare(self, home):
        with self.open(home) as engine:
            ops = [op_on(it, OpKind.DEPRECATE) for it in Memory(engine).remember_many(KEPT)]
            statements = (Statement(text=text, scope=engine.place.scope) for text in ADDED)
            ops += [Op(kind=OpKind.ADD, record=new_record(engine, it)) for it in statements]
            self.patch_id = propose(engine, "test", "Swap them all", ops).id

    def run(self, home):
        with self.open(home) as engine:
            apply_patch(engine, self.patch_id, by="test")

    def check(self, home):
        with self.open(home) as engine:
            assert_whole(engine)
            status = engine.store.patches.find(self.patch_id).status
            assert texts(engine) == set({"proposed": KEPT, "applied": ADDED}[status])
            return "all" if status == "applied" else "none"


class Purge(Job):
    def prepare(self, home):
        with self.open(home) as engine:
            memory = Memory(engine)
            self.record_id = memory.remember_many([DOOMED, *KEPT])[0].id
            memory.write(f"Met the lawyers. {DOOMED}", target="daily")
            engine.store.backup_into(home / "backups", "backup")

    def run(self, home):
        with self.open(home) as engine:
            Memory(engine).forget(self.record_id, purge=True)

    def check(self, home):
        # Opening the store finishes a purge that had committed.
        with self.open(home) as engine:
            assert_whole(engine)
            if DOOMED in texts(engine):
                assert DOOMED in engine.store.notes.all()[0].text
                assert engine.store.tombstones.all() == []
                return "none"
            assert texts(engine) == set(KEPT)
            assert files_holding(home, "Quillfeather") == []
            return "all"


class Import(Job):
    def prepare(self, home):
        self.file = self.folder / "chat.jsonl"
        turn = {"session": "one", "role": "assistant", "time": "2026-03-02T09:00:00Z"}
        lines = (json.dumps(turn | {"id": f"m{n}", "text": f"Step {n}."}) for n in range(TURNS))
        self.file.write_text("\n".join(lines) + "\n")
        with self.open(home) as engine:
            Memory(engine).remember_many(KEPT)

    def run(self, home):
        with self.open(home) as engine:
            # The turns are the point here, and their vectors would take nearly all the time.
            engine.embedding.catch_up = lambda *_: 0
            import_transcripts(engine, self.file, apply=True)

    def check(self, home):
        with self.open(home) as engine:
            assert_whole(engine)
            arrived = engine.store.db.scalar("SELECT count(*) FROM turns")
        self.run(home)
        with self.open(home) as engine:
            counts = engine.store.db.rows("SELECT count(*), count(DISTINCT text) FROM turns")
            assert tuple(counts[0]) == (TURNS, TURNS)
            assert len(engine.store.turns.keywords.seqs()) == TURNS
        return {0: "none", TURNS: "all"}.get(arrived, "resumed")


class Migration(Job):
    def prepare(self, home):
        home.mkdir()
        with closing(Database(home / "memory.db")) as db:
            upgrade(db, REVISIONS[0])
            db.rows("INSERT INTO meta VALUES ('witness', 'from the old schema')")

    def run(self, home):
        self.open(home).close()

    def check(self, home):
        with closing(Database(home / "memory.db")) as db:
            reached = {REVISIONS[0]: "none", REVISIONS[-1]: "all"}[revision_of(db)]
        with self.open(home) as engine:
            assert_whole(engine)
            assert engine.store.meta.get("witness") == "from the old schema"
            assert list((home / "backups").glob("*.db"))
        return reached


JOBS = {"apply": Apply, "purge": Purge, "import": Import, "migration": Migration}
