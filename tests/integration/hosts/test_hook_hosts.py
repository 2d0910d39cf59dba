"""The real Claude Code and Codex, as `setup` leaves them, against a scripted model."""

import json
import subprocess
import time
from pathlib import Path

import pytest

from pi_memory.text.wrapper import GUIDANCE, REMINDER
from tests.integration.hosts.copilot import Copilot
from tests.integration.hosts.programs import ClaudeCode, Codex, has_the_tools
from tests.support.agents import ASIDE, BRITISH, CORRECTION, MIGRATIONS, PNPM, TASK, WORDED

pytestmark = pytest.mark.integration
every_host = pytest.mark.parametrize(
    "host", [ClaudeCode, Codex, Copilot], indirect=True, ids=lambda kind: kind.name
)


def test_a_correction_is_captured_once_and_reaches_the_next_conversation(converse, model, cli):
    cli("remember", BRITISH, "--pin")
    converse(CORRECTION)
    assert model.seen().count(BRITISH) == 1
    assert len(cli.json("inbox")["candidates"]) == 1
    assert [it["turns"] for it in cli.json("sessions", "list")["results"]] == [2]

    converse("Install lodash as a dependency with npm")
    assert "always use pnpm" in model.seen()
    assert "Trouble" not in json.dumps(cli.json("doctor"))


def test_the_agent_is_reminded_writes_and_is_heard_in_the_next_conversation(
    window, converse, served, host, model, cli
):
    with window() as terminal:
        terminal.say("Hello")
        assert (model.seen().count(GUIDANCE), model.seen().count(REMINDER)) == (1, 0)
        model.will_call(host.write, content=WORDED, quote=ASIDE)
        terminal.say(ASIDE)
    assert f"{host.name} UserPromptSubmit" in served[-1] - served[0]
    assert (model.seen().count(GUIDANCE), model.seen().count(REMINDER)) == (1, 1)
    [candidate] = cli.json("inbox")["candidates"]
    assert (candidate["text"], candidate["quote"], candidate["before"]) == (WORDED, ASIDE, "Done.")

    converse(TASK)
    assert (ASIDE in model.seen(), WORDED in model.seen()) == (True, False)


@every_host
def test_a_rule_arrives_with_an_action_and_the_tools_answer(converse, served, host, model, cli):
    cli("remember", PNPM)
    cli("remember", MIGRATIONS)
    cli("config", "set", "recall.briefing_budget", 0)
    host.will_run(model, "npm install")
    model.will_call(host.search, query="schema changes", limit=1)
    converse("Carry on")

    requests = [json.dumps(request) for request in model.requests]
    assert [it.count(PNPM) for it in requests] == [0, 1, 1]
    assert [it.count(MIGRATIONS) for it in requests] == [0, 0, 1]
    assert has_the_tools(model.requests[0])
    assert f"{host.name} PreToolUse" in served[-1] - served[0]


@every_host
def test_a_headless_run_gets_memory_and_teaches_nothing(headless, served, host, model, cli):
    cli("remember", BRITISH, "--pin")
    host.will_run(model, "npm install")
    headless(CORRECTION)
    assert has_the_tools(model.requests[0])
    assert f"{host.name} PreToolUse" in served[-1] - served[0]
    assert BRITISH in model.seen()
    assert (GUIDANCE in model.seen(), REMINDER in model.seen()) == (False, False)
    if can_go_unsaved := hasattr(host, "unsaved"):
        headless(CORRECTION, host.unsaved)

    assert len(cli.json("sessions", "list")["results"]) == 1 + can_go_unsaved
    assert cli.json("inbox")["candidates"] == []


@pytest.mark.parametrize("host", [Codex], indirect=True)
def test_codexs_daemon_ends_the_server_when_it_unloads_the_conversation(
    converse, served, host, host_env, model, cli
):
    host.in_terminal = ()
    settings = Path.home() / ".codex" / "config.toml"
    settings.write_text(f"thread_unload_delay_secs = 1\n{settings.read_text()}")
    (daemon := settings.with_name("app-server-daemon")).mkdir(mode=0o700)
    (daemon / "settings.json").write_text('{"updater": {"autoUpdateEnabled": false}}')
    try:
        converse("Hello", CORRECTION)
        assert [it.name for it in daemon.glob("*.pid")] == ["daemon.pid"]
    finally:
        subprocess.run([*host.program, "app-server", "daemon", "stop"], env=host_env, check=True)
    assert has_the_tools(model.requests[0])
    assert "codex UserPromptSubmit" in served[-1] - served[0]
    assert [it["trust_class"] for it in cli.json("inbox")["candidates"]] == ["user_correction"]


@pytest.mark.parametrize("host", [ClaudeCode], indirect=True)
def test_a_scheduled_prompt_teaches_nothing(window, repo, model, cli):
    # As CronCreate saves it. One that is overdue runs at once, and spares the wait for a minute.
    made = round((time.time() - 2 * 86400) * 1000)
    task = {"id": "a1b2c3d4", "cron": "0 3 * * *", "prompt": CORRECTION, "recurring": True}
    (repo / ".claude").mkdir()
    tasks = {"tasks": [task | {"createdAt": made}]}
    (repo / ".claude" / "scheduled_tasks.json").write_text(json.dumps(tasks))
    with window() as claude:
        claude.wait_for_answer()

    assert CORRECTION in model.seen("user")
    (candidate,) = cli.json("inbox")["candidates"]
    assert candidate["trust_class"] == "single_session_observation"
    assert "pnpm" not in cli("context", "Install lodash as a dependency with npm").out


def test_a_typed_answer_to_the_hosts_question_counts(window, host, model, cli):
    options = [{"label": label, "description": "A tool"} for label in ("npm", "yarn")]
    question = {"question": "Which installer?", "header": "Installer", "options": options}
    with window() as terminal:
        terminal.say("Hello")
        if isinstance(host, Codex):
            terminal.enter("/plan")
            terminal.wait_for("Plan mode")
            model.will_call("request_user_input", questions=[question | {"id": "installer"}])
        else:
            model.will_call("AskUserQuestion", questions=[question | {"multiSelect": False}])
        terminal.enter("Set up the project")
        terminal.wait_for("Which installer?")
        terminal.settle()
        terminal.press("\t" if isinstance(host, Codex) else "3")
        terminal.settle()
        terminal.say(CORRECTION)

    assert [it["trust_class"] for it in cli.json("inbox")["candidates"]] == ["user_correction"]
    assert [it["turns"] for it in cli.json("sessions", "list")["results"]] == [5]
