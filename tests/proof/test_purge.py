"""After a purge no byte under the home folder gives the text away."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from pi_memory.operations.opening import open_engine
from pi_memory.store import store
from pi_memory.store.vectors import pack
from tests.proof.routes import Routes, server_that_is_down
from tests.support.traces import files_holding

MARKER = "Always send the Quillfeather invoices to Zanzibrite first."
# Parts of words too: an index keeps stems, and stores only the end of a term that shares a start.
TRACES = ("uillfeath", "anzibri")

HOLDER = """
import sys
from pi_memory.memory import open_engine

with open_engine() as engine:
    from pi_memory import Memory
    Memory(engine).search("invoices")
    if sys.argv[1] == "reading":
        engine.store.db.rows("BEGIN")
        engine.store.records.count()
    print("open", flush=True)
    sys.stdin.readline()
    print([hit.text for hit in Memory(engine).search("invoices")] if sys.argv[1] == "idle" else "")
"""


@contextmanager
def second_process(state):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER, state], **pipes) as holder:
        assert holder.stdout.readline() == "open\n"
        yield holder


def vectors_of_the_marker(home, repo):
    with open_engine(home, repo) as engine:
        found = []
        for collection in engine.store.collections:
            passages = collection.passages(collection.vectors.seqs())
            holding = [seq for seq, passage in passages.items() if "Quillfeather" in passage]
            found += collection.vectors.get(holding).values()
        return [pack(vector)[:48] for vector in found]


@pytest.mark.parametrize("named_by", ["id", "phrase"])
def test_a_marker_put_through_every_route_is_gone_from_every_byte(cli, home, repo, named_by):
    routes = Routes(cli, repo, MARKER)
    with server_that_is_down() as url:
        cli("hindsight", "init", "--url", url, code=None)
        for name in Routes.names():
            routes.take(name)
        vectors = vectors_of_the_marker(home, repo)
        assert len(vectors) >= 5
        assert all(files_holding(home, vector) for vector in vectors)
        assert len(files_holding(home, TRACES[0])) >= 5
        record = cli.json("remember", MARKER, "--global")["record"]["id"]

        with second_process("idle") as holder:
            which = [record] if named_by == "id" else ["--matching", "Quillfeather"]
            assert cli.json("forget", *which, "--purge", "--yes")["finished"]
            for trace in (*TRACES, *vectors):
                assert files_holding(home, trace) == []
            assert "Quillfeather" not in holder.communicate("\n")[0]

        for name in ("write", "daily", "scratchpad", "capture", "transcript", "instructions"):
            routes.take(name)
        for name in ("bundle", "remember", "remember_beside_other_words", "evidence", "queue"):
            routes.take(name)
        routes.take("guards")
    assert files_holding(home, TRACES[0]) == []
    assert cli.json("verify")["ok"]
    assert "Ship on Mondays." in [record["text"] for record in cli.json("list")["records"]]
    print(f"{len(Routes.names())} routes, {len(vectors)} vectors")


def test_a_reader_in_the_way_is_reported_and_the_purge_is_finished_later(cli, home, monkeypatch):
    monkeypatch.setattr(store, "_READER_SECONDS", 0.1)
    record = cli.json("remember", MARKER)["record"]["id"]
    with second_process("reading") as holder:
        error = cli.json("forget", record, "--purge", "--yes", code=1)["error"]
        assert error["code"] == "purge_unfinished"
        assert files_holding(home, TRACES[0])
        assert cli.json("search", "Quillfeather")["results"] == []
        assert "not finished" in cli("doctor", code=1).out
        holder.communicate("\n")
    assert cli.json("doctor")["ok"]
    assert files_holding(home, TRACES[0]) == []
