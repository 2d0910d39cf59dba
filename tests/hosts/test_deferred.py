"""What a hook cannot store at once is kept for later, and a hook takes on no heavy work."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pi_memory.engine.home import DEFERRED
from pi_memory.govern.forgetting import purge
from pi_memory.operations.forget import forget
from tests.support.agents import BRITISH, CORRECTION, ClaudeCode, Cursor
from tests.support.traces import files_holding, made_up_token, write_lock

PRIVATE = "No, we always bill Quillfeather by the hour."


@pytest.fixture(autouse=True)
def _impatient(monkeypatch, cli):
    monkeypatch.setattr("pi_memory.hosts.hooks.steps._LOCK_SECONDS", 0.01)
    cli("remember", BRITISH, "--pin")


@pytest.mark.parametrize("then", ["hook", "command"])
def test_a_correction_under_a_lock_is_kept_redacted_and_stored_once(
    agent, cli, home, said, inbox, then
):
    talk, token = agent(), made_up_token()
    with write_lock(home):
        assert BRITISH in talk.hears(f"{CORRECTION} The token is {token}")
        assert BRITISH not in talk.hears("Go on")
    assert files_holding(home, token) == []
    assert [it for it in home.rglob("*") if it.stat().st_mode & 0o077] == []
    agent().starts() if then == "hook" else cli("inbox")
    assert (len(inbox()), len(said(talk.id))) == (1, 2)
    talk.ends()
    assert (len(inbox()), len(said(talk.id)), list((home / DEFERRED).iterdir())) == (1, 2, [])
    assert cli.json("inbox")["candidates"][0]["trust_class"] == "user_correction"


def test_pi_keeps_a_correction_even_if_it_ends_under_the_lock(pi, cli, home):
    with write_lock(home):
        pi.say(CORRECTION)
        pi.bridge.on_end()
    assert cli.json("inbox")["total"] == 1


def test_it_is_stored_in_its_own_project_and_profile(
    cli, home, make_repo, git, tmp_path, monkeypatch
):
    other = make_repo("other")
    git(other, "worktree", "add", worktree := tmp_path / "worktree")
    with monkeypatch.context() as patch:
        patch.setenv("PI_MEMORY_PROFILE", "work")
        Cursor(cli, other, tmp_path).starts()
        with write_lock(home):
            Cursor(cli, worktree, tmp_path).hears(CORRECTION)
    shutil.rmtree(worktree)
    assert cli.json("inbox")["total"] == 0
    monkeypatch.chdir(other)
    assert [cli.json("inbox", "--profile", it)["total"] for it in ("default", "work")] == [0, 1]


@pytest.mark.parametrize("control", ["mode ignored", "next-opt-out"])
def test_what_is_off_the_record_is_not_put_by(agent, cli, home, said, control):
    (talk := agent()).starts()
    cli("conversation", *control.split())
    with write_lock(home):
        talk.hears(PRIVATE)
        talk.hears("After")
    assert files_holding(home, "Quillfeather") == []
    talk.ends()
    assert said(talk.id) == (["After"] if control == "next-opt-out" else [])


def test_a_purge_reaches_what_was_put_by_before_it_and_during_it(cli, engine, home, repo, tmp_path):
    talk = Cursor(cli, repo, tmp_path)
    with write_lock(home):
        talk.hears(PRIVATE)

    def meanwhile(plan):
        assert any(it.kind == "candidate" for it in plan.goes)
        with write_lock(home):
            talk.hears("Is Quillfeather late? Fix the build.")

    forget(engine, [], by="test", purge=True, phrase="Quillfeather", confirm=meanwhile)
    assert files_holding(home, "Quillfeather") == []
    assert "Fix the build." in str(cli.json("sessions", "read", talk.id))


@pytest.mark.parametrize("control", ["mode normal", "mode ignored", "next-opt-out"])
@pytest.mark.parametrize("slow", ["live.Sender", "steps.open_engine"])
def test_a_hook_that_runs_out_of_time_keeps_the_prompt(cli, repo, home, slow, control):
    cli("conversation", *control.split(), "--thread", "c")
    stalls = (
        "import threading; from pi_memory import cli\n"
        "from pi_memory.hosts.hooks import steps\n"
        "from pi_memory.operations import live\n"
        "timers = lambda: [it for it in threading.enumerate() if hasattr(it, 'interval')]\n"
        f"{slow} = lambda *_, **__: timers()[0].function()\n"
        "cli.main(['hook', 'cursor', 'beforeSubmitPrompt'])"
    )
    prompt = f"{CORRECTION} The token is {(token := made_up_token())}."
    event = json.dumps({"conversation_id": "c", "workspace_roots": [str(repo)], "prompt": prompt})
    subprocess.run([sys.executable, "-c", stalls], input=event, text=True, check=True)
    kept = control == "mode normal"
    assert (bool(files_holding(home, "never npm")), files_holding(home, token)) == (kept, [])
    assert cli.json("inbox")["total"] == kept


def test_commands_that_catch_up_together_store_each_event_once(cli, home, repo, tmp_path):
    with write_lock(home):
        for number in range(4):
            Cursor(cli, repo, tmp_path).hears(f"Always run suite {number} before you push.")
    command = [sys.executable, "-m", "pi_memory", "list"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: subprocess.run(command, check=True, capture_output=True), range(3)))
    assert cli.json("inbox")["total"] == 4
    assert [it["turns"] for it in cli.json("sessions", "list")["results"]] == [1] * 4


def test_hooks_leave_an_interrupted_purge_to_the_next_command(
    cli, home, repo, tmp_path, monkeypatch
):
    record = cli.json("remember", "Quillfeather is our next client.")["record"]["id"]
    cli("backup")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(purge, "_purge_backup", interrupt)
        assert "reindex" in cli("forget", record, "--purge", "--yes", code=130).err
        claude = ClaudeCode(cli, repo, tmp_path)
        assert BRITISH in claude.starts()
        assert "pi-memory reindex" in claude.output["systemMessage"]
        claude.talks("Go on")
    assert files_holding(home, "Quillfeather")
    cli("list")
    assert files_holding(home, "Quillfeather") == []
