"""The store as its callers see it: one attribute for each kind of thing that it keeps."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Protocol

import msgspec

from pi_memory.model.errors import StoreDamaged, StoreUnavailable
from pi_memory.model.evidence import Evidence, Reinforcement
from pi_memory.model.inbox import Inquiry
from pi_memory.model.notes import Note, ScratchpadItem
from pi_memory.model.values import new_id, system_clock
from pi_memory.store import tables
from pi_memory.store.candidates import Candidates
from pi_memory.store.conversations import Conversations
from pi_memory.store.copies import faults_in, opened, stores_in, write_copy
from pi_memory.store.database import LOCK_SECONDS, Database, damaged
from pi_memory.store.jobs import Jobs
from pi_memory.store.keywords import KeywordIndex
from pi_memory.store.ledger import Ledger
from pi_memory.store.meta import Meta
from pi_memory.store.migrate import bring_up_to_date, file_lock
from pi_memory.store.patches import Patches
from pi_memory.store.projects import Projects
from pi_memory.store.readings import Readings
from pi_memory.store.recalls import Recalls
from pi_memory.store.records import Records
from pi_memory.store.rows import Rows
from pi_memory.store.sightings import Sightings
from pi_memory.store.stops import Stops
from pi_memory.store.sync.state import Sync
from pi_memory.store.tombstones import Tombstones
from pi_memory.store.turns import Turns
from pi_memory.store.vectors import VectorIndex

# A larger file takes too long to check on every open; `verify` and `doctor` check any.
_CHECKED_ON_OPEN_BYTES = 2_000_000
_READER_SECONDS = 5
_BACKUPS_NAMED = 3


class Collection(Protocol):
    """Rows that can be searched."""

    keywords: KeywordIndex
    vectors: VectorIndex

    def passages(self, seqs: Iterable[int]) -> dict[int, str]: ...


class Store:
    def __init__(
        self,
        file: Path | Database,
        backups: Path | None = None,
        lock_seconds: float = LOCK_SECONDS,
    ) -> None:
        """Open the file, creating or upgrading it. An upgrade first leaves a copy in `backups`."""
        try:
            self.db = db = file if isinstance(file, Database) else opened(file, lock_seconds)
            self.path = db.path
            self._prepare(backups)
        except StoreDamaged as error:
            raise StoreDamaged(f"{error} {_on_offer(backups)}" if backups else error) from error
        self.meta = Meta(db)
        self.projects = Projects(db)
        self.records = Records(db)
        self.ledger = Ledger(db)
        self.patches = Patches(db)
        self.candidates = Candidates(db)
        self.recalls = Recalls(db)
        self.stops = Stops(db)
        self.evidence = Rows(db, tables.evidence, Evidence, "evidence", "evidence")
        self.inquiries = Rows(db, tables.inquiries, Inquiry, "inquiry", "inquiries")
        self.notes = Rows(db, tables.notes, Note, "note", "daily")
        self.scratchpad = Rows(db, tables.scratchpad, ScratchpadItem, "item", "scratchpad")
        self.reinforcements = Rows(db, tables.reinforcements, Reinforcement, "event", "timeline")
        self.sightings = Sightings(db)
        self.tombstones = Tombstones(db)
        self.turns = Turns(db)
        self.readings = Readings(db, self.turns)
        self.conversations = Conversations(db)
        self.sync = Sync(db)
        self.jobs = Jobs(db)

    @property
    def collections(self) -> tuple[Collection, ...]:
        return (self.records, self.turns)

    def read(self) -> AbstractContextManager[None]:
        """Everything read within sees one state of the store."""
        return self.db.transaction(write=False)

    def write(self) -> AbstractContextManager[None]:
        """Everything written within is committed together, or not at all."""
        return self.db.transaction(write=True)

    @contextmanager
    def if_free(self, seconds: float) -> Iterator[None]:
        """For bookkeeping, which is dropped if the store stays locked this long or is full."""
        with suppress(StoreUnavailable), self.db.lock_timeout(seconds):
            yield

    def exclusively(self) -> AbstractContextManager[None]:
        return file_lock(self.path, self.db.lock_seconds)

    def faults(self) -> list[str]:
        """What SQLite's own check of the file finds."""
        return faults_in(self.db)

    def is_empty(self) -> bool:
        """Whether nothing has been said, written or proposed in it."""
        held = (
            "memories patches evidence candidates inquiries reinforcements notes scratchpad turns"
        )
        return not any(self.db.rows(f"SELECT 1 FROM {table} LIMIT 1") for table in held.split())

    def latest_stamps(self) -> list[tuple[str, int]]:
        """Of each collection's vectors. Only this store and later copies of it have them."""
        query = "SELECT max(stamp) FROM embeddings WHERE collection = ?"
        found = ((name, self.db.scalar(query, (name,))) for name in ("record", "turn"))
        return [(name, stamp) for name, stamp in found if stamp]

    def has_stamps(self, stamps: Iterable[tuple[str, int]]) -> bool:
        query = "SELECT 1 FROM embeddings WHERE collection = ? AND stamp = ? LIMIT 1"
        return all(self.db.rows(query, it) for it in stamps)

    def deleted_evidence(self) -> list[str]:
        return [
            id_ for (id_,) in self.db.rows("SELECT id FROM evidence WHERE redaction = 'deleted'")
        ]

    def open_conflicts(self) -> list[list[str]]:
        """The ids of each group of records that an open inquiry says conflict."""
        query = "SELECT record_ids FROM inquiries WHERE status = 'open' AND conflict = 1"
        return [msgspec.json.decode(ids) for (ids,) in self.db.rows(query)]

    def move_project(self, old: str, new: str) -> None:
        """Hand everything but its records from one project to another, and drop the first."""
        moved: dict[str, list[int]] = {}
        for table in tables.metadata.tables.values():
            if "project" in table.c and table is not tables.memories:
                move = f"UPDATE OR REPLACE {table.name} SET project = ? WHERE project = ?"
                rows = self.db.rows(f"{move} RETURNING rowid", (new, old))
                moved[table.name] = [rowid for (rowid,) in rows]
        self.turns.reindex(moved.get("turns", []))
        self.meta.renew("tombstone_state")
        self.projects.remove([old])

    def compact(self) -> bool:
        """Rewrite the file without the bytes of anything removed. False if a reader is in the way.

        `secure_delete` is not enough: rows that moved between pages leave copies behind them.
        """
        with self.write():
            for collection in self.collections:
                collection.keywords.merge()
        self.db.rows("VACUUM")
        with self.db.lock_timeout(_READER_SECONDS):
            return not self.db.scalar("PRAGMA wal_checkpoint(TRUNCATE)")

    def backup_into(self, folder: Path, label: str) -> Path:
        return write_copy(self.db, folder / backup_name(label))

    def close(self) -> None:
        self.db.close()

    def _prepare(self, backups: Path | None) -> None:
        db = self.db
        try:
            bring_up_to_date(db, lambda old: backups and self.backup_into(backups, f"schema-{old}"))
            if self.path.stat().st_size <= _CHECKED_ON_OPEN_BYTES and (faults := self.faults()):
                raise damaged(self.path, faults[0].split("\n")[-1])
        except BaseException:
            db.close()
            raise


def backup_name(label: str) -> str:
    return f"memory-{system_clock():%Y%m%d-%H%M%S}-{new_id(label)[:-8]}.db"


def _on_offer(backups: Path) -> str:
    if found := stores_in(backups):
        return f"The newest backups: {', '.join(map(str, found[::-1][:_BACKUPS_NAMED]))}."
    return f"There is none in {backups}. To start with no memory, move the file away."
