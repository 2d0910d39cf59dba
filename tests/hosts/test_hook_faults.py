"""Whatever happens, a hook exits 0, and `doctor` says what it was."""

import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

from pi_memory.engine import hook_log
from pi_memory.store.driver import driver
from tests.support.agents import BRITISH, CORRECTION, PNPM, without_lead

PROMPT = ("hook", "claude-code", "UserPromptSubmit")


def payload(**fields):
    return json.dumps({"session_id": "s1", "prompt": CORRECTION, **fields})


def diagnosis(cli):
    checks = cli.json("doctor", code=None)["checks"]
    return "\n".join(it["detail"] for it in checks if it["name"] == "hooks")


def spawn(*words, flags=(), **env):
    return subprocess.Popen(
        [sys.executable, *flags, "-m", "pi_memory", *words],
        env={**os.environ, **env},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


@pytest.mark.parametrize(
    ("words", "stdin", "cause"),
    [
        (["hook"], "{}", "needs a host and an event"),
        (["--profile", "work", "hook", "codex"], "{}", "needs a host and an event"),
        (["hook", "emacs", "Stop"], "{}", "not a host with hooks"),
        (["hook", "cursor", "Stop"], "{}", "cursor has no hook 'Stop'"),
        ([*PROMPT, "--fast"], "{}", "an option that it does not know"),
        (PROMPT, "", "not JSON"),
        (PROMPT, b"\xff\xfe{", "not JSON"),
        pytest.param(PROMPT, "[" * 100_000, "not JSON", id="nested"),
        (PROMPT, "[]", "not a JSON object"),
    ],
)
def test_bad_arguments_and_input(cli, words, stdin, cause):
    assert cli(*words, stdin=stdin).out == ""
    assert cause in diagnosis(cli)


def test_fields_of_the_wrong_type_count_as_absent(cli):
    odd = payload(session_id=7, cwd=[], prompt={}, transcript_path=False, tool_input="ls")
    for event in ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"):
        output = json.loads(cli("hook", "codex", event, stdin=odd).out or "{}")
        sent = output.pop("hookSpecificOutput", {}).get("additionalContext", "")
        assert (without_lead(sent), output) == ("", {})
    assert diagnosis(cli) == "None has failed this week."


def test_the_host_is_never_harmed_by_a_damaged_store(cli, home):
    home.mkdir()
    (home / "memory.db").write_bytes(b"rubbish" * 1000)
    assert cli(*PROMPT, stdin=payload()).out == ""
    assert (
        cli("hook", "codex", "PostToolUse", stdin=payload(tool_input={"command": "npm i"})).out
        == ""
    )
    assert "(2 times this week)" in diagnosis(cli)
    assert "is damaged" in diagnosis(cli)
    assert CORRECTION not in (home / hook_log.FILE).read_text()


def test_a_store_that_cannot_be_read_costs_the_block(cli, home):
    cli("remember", BRITISH, "--pin")
    with closing(driver().connect(home / "memory.db", isolation_level=None)) as other:
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        assert cli(*PROMPT, stdin=payload()).out == ""
    assert "locked" in diagnosis(cli)


def test_a_writers_lock_costs_neither_the_block_nor_the_correction(
    cli, claude, home, memory, inbox
):
    memory.remember(BRITISH, pin=True)
    claude.saves("user", CORRECTION)
    with closing(driver().connect(home / "memory.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert BRITISH in cli(*PROMPT, stdin=payload(**claude.common())).out
    claude.ends()
    assert len(inbox()) == 1


def test_without_the_model_nothing_is_downloaded_and_recall_is_by_keyword(
    cli, tmp_path, monkeypatch
):
    cli("remember", PNPM)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setattr("pi_memory.text.embedder._download", lambda name: pytest.fail(name))
    assert PNPM in cli(*PROMPT, stdin=payload(prompt="Install the dependencies with pnpm")).out
    assert "has not been downloaded" in hook_log.explain(tmp_path / "home")[0]


def test_a_home_that_cannot_be_made(cli, home):
    home.write_text("a file")
    assert "could not be created" in cli(*PROMPT, stdin=payload()).err


def test_input_that_never_ends(cli):
    with spawn(*PROMPT, PI_MEMORY_TIMEOUT="0.2") as hook:
        assert hook.wait(120) == 0
    assert "its input had not ended" in diagnosis(cli)


def test_a_host_that_has_gone_gets_exit_0_and_no_process_is_left(memory):
    memory.remember(BRITISH, pin=True)
    with spawn(*PROMPT) as hook:
        hook.stdout.close()
        hook.stdin.write(payload())
        hook.stdin.close()
        assert hook.wait(120) == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(hook.pid, 0)


def test_a_tool_call_that_no_record_speaks_of_loads_nothing_heavy(claude, memory):
    memory.remember(PNPM)
    claude.starts()
    with spawn("hook", "claude-code", "PostToolUse", flags=["-X", "importtime"]) as hook:
        call = payload(**claude.common(), tool_input={"command": "cargo build"})
        out, imports = hook.communicate(call, 120)
    assert (out, "pi_memory.store.precheck" in imports) == ("", True)
    assert [it for it in ("sqlalchemy", "numpy", "onnxruntime", "rich") if it in imports] == []


def test_the_log_stays_small_and_quotes_no_other_librarys_message(home):
    for number in range(2000):
        hook_log.note(home, "codex Stop", f"Cause {number} {'x' * 100}")
    assert (home / hook_log.FILE).stat().st_size < 70_000
    assert "Cause 1999" in hook_log.explain(home)[0]
    assert "words" not in hook_log.cause_of(ValueError("the user's words"))
