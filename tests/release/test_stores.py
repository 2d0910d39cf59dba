"""A store from each released schema opens whole. Never edit or replace one in `stores/`."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

from pi_memory.store import migrate
from pi_memory.store.database import Database
from pi_memory.store.tables import metadata
from tests.release import lived_in
from tests.support.traces import plain_client

STORES = Path(__file__).with_name("stores")


def row_counts(home):
    with closing(plain_client(home)) as client:
        present = {name for (name,) in client.execute("SELECT name FROM sqlite_master")}
        count = "SELECT count(*) FROM {}".format
        return {it: client.execute(count(it)).fetchone()[0] for it in present & {*metadata.tables}}


def within(old, new):
    """Whether `new` holds all that `old` did. A later version may add fields."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


@pytest.mark.parametrize("stored", sorted(STORES.glob("*.db.gz")), ids=lambda path: path.name)
def test_a_released_store_opens_whole(stored, cli, home, make_repo, monkeypatch):
    home.mkdir()
    (home / "memory.db").write_bytes(gzip.decompress(stored.read_bytes()))
    before = row_counts(home)
    monkeypatch.chdir(make_repo("clone", lived_in.FILES, lived_in.REMOTE))

    assert cli.json("verify")["ok"]
    after = row_counts(home)
    assert [table for table, rows in before.items() if after[table] < rows] == []
    listings = json.loads(
        stored.with_name(stored.name.replace(".db.gz", ".json")).read_text("utf-8")
    )
    for command, said in listings.items():
        assert within(said, cli.json(*command.split())), command

    assert cli.json("reindex")["ok"]
    found = cli.json("search", "Which type should the price column have?", "--mode", "semantic")
    assert found["results"][0]["text"] == lived_in.CENTS
    assert cli.json("sessions", "search", "checkout")["results"][0]["text"] == lived_in.SAID
    for text in (lived_in.DELETED, lived_in.PURGED):
        assert cli.json("remember", text, code=1)["error"]["code"] == "forgotten"
    [proposed] = cli.json("patch", "list", "--status", "proposed")["patches"]
    assert cli.json("patch", "apply", proposed["id"])["status"] == "applied"
    assert cli.json("verify")["ok"]


def test_the_present_schema_has_a_stored_store(cli, home, make_repo, monkeypatch, tmp_path):
    """For a new schema this makes one, and says where to copy it from."""
    name = migrate.REVISIONS[-1]
    if (STORES / f"{name}.db.gz").exists():
        return
    monkeypatch.chdir(repo := make_repo("clone", lived_in.FILES, lived_in.REMOTE))
    lived_in.live(lambda *words: cli.json(*words, code=None), repo)
    commands = ("list --all", "inbox", "inquiries", "daily", "scratchpad", "patch list")
    listings = json.dumps(
        {it: cli.json(*it.split()) for it in commands}, indent=1, ensure_ascii=False
    )
    with closing(plain_client(home)) as client:
        client.execute("DELETE FROM aliases WHERE kind NOT IN ('remote', 'commit')")
        client.execute("UPDATE conversations SET root = '/srv/shop'")
    with closing(Database(home / "memory.db")) as db:
        db.rows("VACUUM")
    (tmp_path / f"{name}.json").write_text(f"{listings}\n", "utf-8")
    (tmp_path / f"{name}.db.gz").write_bytes(gzip.compress((home / "memory.db").read_bytes()))
    pytest.fail(f"Keep a store of this schema: cp {tmp_path}/{name}.* {STORES}")


@pytest.mark.parametrize("revision", migrate.REVISIONS[:-1])
def test_an_upgrade_first_leaves_a_backup_in_the_old_schema(cli, home, revision):
    home.mkdir()
    with closing(Database(home / "memory.db")) as db:
        migrate.upgrade(db, revision)
    assert cli.json("verify")["ok"]
    [backup] = cli.json("backup", "--list")["backups"]
    with closing(Database(Path(backup))) as db:
        assert migrate.revision_of(db) == revision


def test_the_migrations_make_the_columns_that_the_code_declares(engine):
    for table in metadata.tables.values():
        made = {row[1] for row in engine.store.db.rows(f"PRAGMA table_info({table.name})")}
        assert made == set(table.c.keys()), table.name
