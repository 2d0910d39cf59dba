"""Many processes on one store."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from pi_memory import Memory
from pi_memory.govern.patches.audit import audit
from pi_memory.model.errors import StoreLocked
from pi_memory.operations.opening import open_engine
from pi_memory.store.store import Store
from tests.proof.effort import times

PROCESSES = 8
RECORDS_EACH = times(50)

WRITER = """
import json, sys
from pi_memory import Memory
from pi_memory.store import migrate

name, most = sys.argv[1], int(sys.argv[2])
upgrades, upgrade = [], migrate.upgrade
migrate.upgrade = lambda *arguments: (upgrades.append(1), upgrade(*arguments))
print("ready", flush=True)
sys.stdin.readline()
with Memory.open() as memory:
    for number in range(most):
        record = memory.remember(f"Worker {name} owns shard {name}{number}.").record
        print(json.dumps({"id": record.id, "upgrades": len(upgrades)}), flush=True)
    shared = memory.remember("Everyone says this.").record
    print(json.dumps({"id": shared.id, "upgrades": len(upgrades)}), flush=True)
"""


def start_writers(count, records):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, name, str(records)], text=True, **pipes)
        for name in "abcdefgh"[:count]
    ]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * count
    for writer in writers:
        writer.stdin.write("go\n")
        writer.stdin.flush()
    return writers


def acknowledged(writer):
    out, err = writer.stdout.read(), writer.stderr.read()
    assert (writer.wait(), err) == (0, "")
    return [json.loads(line) for line in out.splitlines()]


def test_eight_processes_create_one_store_and_lose_no_write(home, repo):
    receipts = [acknowledged(writer) for writer in start_writers(PROCESSES, RECORDS_EACH)]
    assert sum(each[-1]["upgrades"] for each in receipts) == 1
    ids = {receipt["id"] for each in receipts for receipt in each}
    assert len(ids) == PROCESSES * RECORDS_EACH + 1
    with open_engine(home, repo) as engine:
        assert {record.id for record in engine.store.records.all(engine.place)} == ids
        assert audit(engine) == []


def test_a_backup_made_during_writes_is_whole(cli, engine):
    [writer] = start_writers(1, 40)
    backups = []
    for _ in range(4):
        seen = [json.loads(writer.stdout.readline())["id"] for _ in range(5)]
        backups.append((cli.json("backup")["path"], seen))
    acknowledged(writer)
    for path, seen in backups:
        with closing(Store(engine.home / "backups" / path)) as copy:
            assert set(copy.records.get_many(seen)) == set(seen)
            assert audit(engine.over(copy)) == []


def test_a_restore_reaches_a_process_that_has_the_store_open(cli, memory):
    memory.remember("Store money as integer cents.")
    backup = cli.json("backup")["path"]
    memory.remember("Deploy on Tuesdays.")
    assert len(memory.search("when do we release?")) == 2
    restore = [sys.executable, "-m", "pi_memory", "restore", backup, "--json"]
    replaced = json.loads(subprocess.check_output(restore))["replaced"]

    later = memory.remember("Every foreign key gets an index.").record
    found = memory.search("when do we release?", mode="semantic")
    assert {hit.text for hit in found} == {"Store money as integer cents.", later.text}
    assert memory.search(later.text, mode="semantic")[0].id == later.id
    assert cli.json("verify")["ok"]
    cli("restore", replaced)
    assert memory.search("when do we deploy?")[0].text == "Deploy on Tuesdays."


def test_no_write_slips_between_a_restore_and_the_backup_of_what_it_replaces(
    cli, home, monkeypatch
):
    backup, back_up, refusals = cli.json("backup")["path"], Store.backup_into, []

    def back_up_then_write(*arguments):
        path = back_up(*arguments)
        with open_engine(home, lock_seconds=0.05) as other, pytest.raises(StoreLocked) as refusal:
            Memory(other).remember("Deploy on Tuesdays.")
        refusals.append(refusal)
        return path

    monkeypatch.setattr(Store, "backup_into", back_up_then_write)
    cli("restore", backup)
    assert len(refusals) == 1


def test_a_restore_during_writes_leaves_a_store_that_verifies(cli):
    cli("remember", "Store money as integer cents.")
    backup = cli.json("backup")["path"]
    [writer] = start_writers(1, 40)
    early = [json.loads(writer.stdout.readline())["id"] for _ in range(5)]
    replaced = cli.json("restore", backup)["replaced"]
    written = {*early, *(receipt["id"] for receipt in acknowledged(writer))}
    assert cli.json("verify")["ok"]
    now = {record["id"] for record in cli.json("list")["records"]}
    cli("restore", replaced)
    assert written <= now | {record["id"] for record in cli.json("list")["records"]}
