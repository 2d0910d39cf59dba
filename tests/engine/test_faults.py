"""A missing model, a Python without extensions, a damaged store and a bad policy file."""

import shutil

import pytest

from pi_memory import Memory, PiMemoryError
from pi_memory.engine import screen
from pi_memory.store import database
from pi_memory.text.embedder import Embedder
from tests.support.traces import files_holding, made_up_token, plain_client, without_triggers

RULE = "Store money as integer cents, never as a float."
BY_MEANING = "Which type should the price column have?"


def found(cli, query, *words):
    return [it["text"] for it in cli.json("search", query, *words)["results"]]


def test_without_the_model_writes_and_keywords_work_and_vectors_catch_up(cli, tmp_path):
    cli("config", "set", "embedding.model", tmp_path / "no-model")
    ran = cli("remember", RULE)
    assert ran.err.count("\n") == 1
    assert "keyword" in ran.err
    assert cli.json("write", "Always run the linter before committing.")["candidate_id"]
    assert found(cli, "money") == [RULE]
    assert cli.json("context", "should money be a float?")["ids"]
    assert not cli.json("doctor", code=1)["ok"]
    assert cli.json("reindex", code=1)["pending"] == 1

    cli("config", "unset", "embedding.model")
    assert cli.json("reindex") == {"ok": True, "embedded": 1, "pending": 0}
    assert found(cli, BY_MEANING, "--mode", "semantic") == [RULE]


def test_a_write_is_kept_when_the_embedder_raises(home, repo, monkeypatch):
    def broken(*_, **__):
        raise RuntimeError

    for method in [name for name in vars(Embedder) if name.startswith("embed")]:
        monkeypatch.setattr(Embedder, method, broken)
    with Memory.open(home, repo) as memory:
        result = memory.remember(RULE)
        assert result.vector_pending
        assert [hit.id for hit in memory.search("money")] == [result.record.id]
        assert memory.write("Always run the linter before committing.").candidate_id


def test_without_sqlite_vec_a_purge_says_so_and_is_finished_later(cli, home, monkeypatch):
    record = cli.json("remember", "Quillfeather is our next client.")["record"]["id"]
    with monkeypatch.context() as patch:
        patch.setattr(database, "_load_vectors", lambda _: False)
        assert cli("remember", RULE).err.count("sqlite-vec") == 1
        assert found(cli, "money") == [RULE]
        assert cli.json("forget", record, "--purge", "--yes")["finished"] is False
        assert files_holding(home, "Quillfeather") == []
    assert "purge" not in [check["name"] for check in cli.json("doctor")["checks"]]
    cli("reindex")
    assert found(cli, BY_MEANING, "--mode", "semantic") == [RULE]


@pytest.mark.parametrize("damage", ["garbage", "truncated", "foreign", "newer"])
def test_a_damaged_or_newer_store_is_refused_and_left_untouched(cli, home, damage):
    cli("remember", RULE)
    store = home / "memory.db"
    if damage == "garbage":
        store.write_bytes(b"not a database " * 500)
    elif damage == "truncated":
        store.write_bytes(store.read_bytes()[:20_000])
    else:
        if damage == "foreign":
            store.unlink()
        client = plain_client(home)
        newer = "UPDATE alembic_version SET version_num = '9999'"
        client.execute(newer if damage == "newer" else "CREATE TABLE recipes (name)")
        client.close()
    before = store.read_bytes()
    code = "store_too_new" if damage == "newer" else "store_damaged"
    for words in (["list"], ["remember", "Use pnpm."], ["verify"]):
        assert cli.json(*words, code=1)["error"]["code"] == code
    assert "left as it is" in cli("doctor", code=1).out
    assert store.read_bytes() == before


def test_a_backup_replaces_a_damaged_store_which_is_kept(cli, home):
    cli("remember", RULE)
    backup = cli.json("backup")["path"]
    (home / "memory.db").write_bytes(b"not a database " * 500)
    assert "damaged" in cli.json("restore", backup)["replaced"]
    assert found(cli, BY_MEANING) == [RULE]


def test_a_bad_backup_changes_nothing(cli, home, tmp_path):
    cli("remember", RULE)
    (junk := tmp_path / "junk.db").write_text("not a database " * 500)
    (empty := tmp_path / "empty.db").touch()
    cli("backup", tmp_path / "memory.db")
    without_triggers(tmp_path, "UPDATE memories SET text = 'Use floats.'")
    for backup in (junk, empty, tmp_path / "missing.db", tmp_path / "memory.db"):
        cli("restore", backup, code=1)
    assert "exists already" in cli("backup", junk, code=1).err
    assert found(cli, "money") == [RULE]


def test_a_closed_memory_says_so(home, repo):
    with Memory.open(home, repo) as memory:
        memory.remember(RULE)
    memory.close()
    for use in (memory.search, memory.remember, memory.context):
        with pytest.raises(PiMemoryError, match="closed"):
            use(RULE)


def test_only_the_user_can_read_the_store(cli, home):
    cli("backup")
    assert [path for path in (home, *home.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_home_that_cannot_be_made_is_named(cli, home):
    shutil.rmtree(home, ignore_errors=True)
    home.write_text("a file")
    assert str(home) in cli("list", code=1).err


def test_an_old_record_with_a_secret_is_redacted_and_listed_for_purge(cli, home, monkeypatch):
    token = made_up_token()
    with monkeypatch.context() as patch:
        patch.setattr(screen, "find_secrets", lambda _: [])
        record = cli.json("remember", f"Deploy with {token} from CI.")["record"]["id"]
    for words in (
        ["search", "deploy"],
        ["context", "deploy from CI"],
        ["xray", "deploy"],
        ["list"],
    ):
        said = cli(*words).out
        assert "Deploy with" in said
        assert token not in said
    assert f"forget {record} --purge" in cli("doctor", code=1).out
    cli("forget", "--purge", record, "--yes")
    assert files_holding(home, token) == []


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("[recall]\nbudgte = 5", "Did you mean `recall.budget`"),
        ('[recall]\nbudget = "lots"', "recall.budget"),
        ("[recall]\nbudget = -1", "recall.budget"),
        ("[trust]\nagent_inference = { weight = 7 }", "trust.agent_inference.weight"),
        ('policy = "lax"', "`policy`"),
        ("[recall\n", "line 1"),
    ],
)
def test_a_bad_policy_file_names_the_key(cli, home, config, named):
    home.mkdir()
    (home / "config.toml").write_text(config)
    error = cli.json("list", code=1)["error"]
    assert error["code"] == "bad_policy"
    assert named in error["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_policy_file_is_read_however_it_was_saved(cli, home, encoding):
    home.mkdir()
    config = "# mine\r\n\r\n[Recall]\r\nBudget = 300\r\nmode = 'Wakeup'\r\n"
    (home / "config.toml").write_bytes(config.encode(encoding))
    assert cli.json("config", "get", "recall.budget")["value"] == 300
    cli("config", "set", "recall.budget", "400")
    settings = cli.json("config")["settings"]
    assert (settings["recall.budget"], settings["recall.mode"]) == (400, "wakeup")
    assert "# mine" in (home / "config.toml").read_text()
    assert cli.json("config", "unset", "recall.budget")["value"] == 1000


def test_a_bad_setting_is_not_saved(cli):
    cli("config", "set", "recall.budget", "lots", code=1)
    cli("config", "set", "recall.bugdet", "5", code=1)
    assert cli.json("config", "get", "recall.budget")["value"] == 1000


def test_a_file_in_the_repository_is_never_policy(cli, repo):
    for name in ("config.toml", "policies/strict.toml", ".pi-memory/config.toml"):
        (repo / name).parent.mkdir(exist_ok=True)
        (repo / name).write_text("[governance]\nauto_apply = true\n")
    assert cli.json("config", "get", "governance.auto_apply")["value"] is False


def test_an_argument_of_the_wrong_type_is_an_error_of_ours(memory):
    for misuse in (
        lambda: memory.search("x", limit="3"),
        lambda: memory.search("x", as_of=5),
        lambda: memory.search_sessions("x", limit=None),
        lambda: memory.context("x", budget="5"),
        lambda: memory.xray("x", why=3),
        lambda: memory.remember("Use pnpm.", tags=None),
        lambda: memory.remember("Use pnpm.", supersede=3),
        lambda: memory.remember_many(None),
        lambda: Memory.open(home=3),
        lambda: Memory.open(profile=3),
    ):
        with pytest.raises(PiMemoryError, match=r"Pass|takes a list"):
            misuse()


def test_a_citation_may_be_a_path(memory, repo):
    (script := repo / "deploy.sh").write_text("true")
    assert memory.remember("Ship on Tuesdays.", cites=[script]).record.cites[0].path == "deploy.sh"


def test_restoring_over_a_damaged_store_leaves_no_empty_backup(cli, home):
    cli("remember", "Use pnpm.")
    backup = cli.json("backup")["path"]
    (home / "memory.db").write_bytes(b"not a store" * 500)
    assert "not a backup" in cli("restore", str(home / "memory.db"), code=1).err
    replaced = cli.json("restore", backup)["replaced"]
    assert set(cli.json("backup", "--list")["backups"]) == {backup, replaced}
