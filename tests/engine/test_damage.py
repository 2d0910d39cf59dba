"""A store that is cut short or damaged, a full disk, and commands that are killed."""

import json
import signal
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.proof.test_crashes import PRIVATE_MOUNTS
from tests.support.changes import remember, texts
from tests.support.traces import files_holding, plain_client

RULE = "Store money as integer cents, never as a float."
PRIVATE = "Quillfeather is our next client."


def killed_in(function, how, *words):
    """Runs a command whose process gets a signal when it calls this function."""
    module, name = function.rsplit(".", 1)
    program = (
        f"import os, sys, {module}; from pi_memory import cli\n"
        f"{module}.{name} = lambda *_, **__: os.kill(os.getpid(), {how.value})\n"
        "cli.main(sys.argv[1:])"
    )
    ran = subprocess.run([sys.executable, "-c", program, *map(str, words)], check=False)
    assert ran.returncode == -how


def in_own_mounts(script, **folders):
    """Runs a shell script that may mount small file systems, and returns its lines of JSON."""
    try:
        subprocess.run(
            [*PRIVATE_MOUNTS, "mount -t tmpfs none /mnt"], check=True, capture_output=True
        )
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("a small file system cannot be mounted here")
    names = "".join(f"{name}='{folder}'; " for name, folder in folders.items())
    run = f"run() {{ PYTHONPATH='{ROOT}' '{sys.executable}' -m pi_memory \"$@\" --json; }}; "
    ran = subprocess.run(
        [*PRIVATE_MOUNTS, names + run + script], capture_output=True, text=True, check=False
    )
    return [json.loads(line) for line in ran.stdout.splitlines()]


def test_a_store_cut_to_nothing_is_refused_and_the_backups_are_named(cli, home, tmp_path):
    remember(cli, RULE)
    private = remember(cli, PRIVATE)
    cli("backup", outside := tmp_path / "outside.db")
    backup = cli.json("backup")["path"]
    cli("forget", private, "--purge", "--yes")
    (home / "memory.db").write_bytes(b"")
    (home / "memory.db-wal").write_bytes(b"the last writes")

    for words in (["list"], ["verify"], ["remember", "Use pnpm."]):
        error = cli.json(*words, code=1)["error"]
        assert (error["code"], backup in error["message"]) == ("store_damaged", True)
    assert not cli.json("doctor", code=1)["ok"]
    call = json.dumps({"session_id": "s", "tool_input": {"command": "npm install"}})
    cli("hook", "codex", "PostToolUse", stdin=call)
    assert [(home / it).stat().st_size for it in ("memory.db", "memory.db-wal")] == [0, 15]
    cli("restore", outside)
    assert texts(cli) == [RULE]


@pytest.mark.parametrize("table", ["notes", "memories", "tombstones", "conversations"])
def test_a_large_store_with_a_damaged_page_is_set_aside_by_a_restore(cli, home, table):
    remember(cli, RULE)
    deleted = remember(cli, PRIVATE)
    for number in range(25):
        cli("write", f"Entry {number}. " * 9_000, "--target", "daily")
    backup = cli.json("backup")["path"]
    cli("forget", deleted)
    client = plain_client(home)
    [(page,)] = client.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,))
    client.close()
    with (home / "memory.db").open("r+b") as file:
        assert file.seek(0, 2) > 2_000_000
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)

    ran = cli("restore", backup, "--json")
    assert "damaged" in json.loads(ran.out)["replaced"]
    assert texts(cli) == ([RULE, PRIVATE] if table == "tombstones" else [RULE])
    assert ("may come back" in ran.err) is (table in ("tombstones", "conversations"))
    assert cli.json("verify")["ok"]


def test_a_bad_backup_leaves_even_a_damaged_store_where_it_is(cli, home, tmp_path):
    remember(cli, RULE)
    cli("backup", backup := tmp_path / "memory.db")
    with backup.open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 40_000)
    (home / "memory.db").write_bytes(b"rubbish")
    cli("restore", backup, code=1)
    assert (home / "memory.db").read_bytes() == b"rubbish"


def test_only_the_newest_automatic_backups_are_kept(cli):
    own = cli.json("backup")["path"]
    runs = [cli("restore", own, "--json") for _ in range(5)]
    replaced = [json.loads(ran.out)["replaced"] for ran in runs]
    assert cli.json("backup", "--list")["backups"] == [own, *replaced[2:]]
    assert replaced[0] in runs[3].err


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_restore_that_is_killed_leaves_no_copy(cli, home, tmp_path, monkeypatch, how):
    remember(cli, PRIVATE)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    killed_in("pi_memory.operations.restore.enforce", how, "restore", cli.json("backup")["path"])
    assert list(scratch.iterdir()) == []
    assert texts(cli) == [PRIVATE]


@pytest.mark.parametrize("words", [["export", "--output"], ["backup"]])
def test_the_next_purge_finds_what_a_killed_copy_left(cli, repo, words):
    record = remember(cli, PRIVATE)
    killed_in("os.replace", signal.SIGKILL, *words, repo / "copy")
    [left] = files_holding(repo, "Quillfeather")
    assert cli.json("forget", record, "--purge", "--yes")["deleted_files"] == [str(repo / left)]
    assert [it.name for it in repo.iterdir()] == [".git"]


def test_on_a_full_disk_memory_can_still_be_read_and_taken_elsewhere(cli, home, tmp_path):
    record = remember(cli, RULE)
    (disk := tmp_path / "disk").mkdir()
    prompt = json.dumps({"session_id": "s", "prompt": "Which type for money amounts?"})
    listed, found, hook, _, _, refused, later = in_own_mounts(
        f"""mount -t tmpfs -o size=4m small "$disk"; cp -r "$home" "$disk/home"
        export PI_MEMORY_HOME="$disk/home"; cat /dev/zero > "$disk/ballast"
        run list; run context 'Which type for money amounts?'
        echo '{prompt}' | run hook codex UserPromptSubmit
        run export --output "$other/memory.json"; run backup "$other/copy.db"
        run remember 'Use pnpm.'; rm "$disk/ballast"; run remember 'Use pnpm.'""",
        disk=disk,
        home=home,
        other=tmp_path,
    )
    assert (listed["records"][0]["id"], found["ids"]) == (record, [record])
    assert RULE in hook["hookSpecificOutput"]["additionalContext"]
    assert RULE in (tmp_path / "memory.json").read_text()
    assert cli.json("restore", tmp_path / "copy.db")["records"] == 1
    assert "Free some disk space" in refused["error"]["message"]
    assert later["patch_id"]


def test_a_backup_on_read_only_media_can_be_restored(cli, tmp_path):
    remember(cli, RULE)
    (disk := tmp_path / "disk").mkdir()
    backup = cli.json("backup")["path"]
    remember(cli, "Use pnpm.")
    [restored] = in_own_mounts(
        """mount -t tmpfs small "$disk"; cp "$backup" "$disk/memory.db"
        mount -o remount,ro "$disk" && run restore "$disk/memory.db" """,
        disk=disk,
        backup=backup,
    )
    assert (restored["records"], texts(cli)) == (1, [RULE])


def test_what_another_process_writes_is_not_taken_for_damage(cli, engine):
    assert engine.store.faults() == []
    remember(cli, RULE)
    assert engine.store.faults() == []
