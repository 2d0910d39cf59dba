"""The real Claude Code and Codex, as `setup` leaves them, against a scripted model."""

import json
import time

import pytest

from pi_memory.text.wrapper import GUIDANCE, REMINDER
from tests.integration.hosts.programs import ClaudeCode, Codex
from tests.support.agents import ASIDE, BRITISH, CORRECTION, MIGRATIONS, PNPM, TASK, WORDED

pytestmark = pytest.mark.integration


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
    window, converse, host, model, cli
):
    with window() as terminal:
        terminal.say("Hello")
        assert (model.seen().count(GUIDANCE), model.seen().count(REMINDER)) == (1, 0)
        model.will_call(host.write, content=WORDED, quote=ASIDE)
        terminal.say(ASIDE)
    assert (model.seen().count(GUIDANCE), model.seen().count(REMINDER)) == (1, 1)
    [candidate] = cli.json("inbox")["candidates"]
    assert (candidate["text"], candidate["quote"], candidate["before"]) == (WORDED, ASIDE, "Done.")

    converse(TASK)
    assert (ASIDE in model.seen(), WORDED in model.seen()) == (True, False)


def test_a_rule_arrives_with_an_action_and_the_tools_answer(converse, host, model, cli):
    cli("remember", PNPM)
    cli("remember", MIGRATIONS)
    cli("config", "set", "recall.briefing_budget", 0)
    host.will_run(model, "npm install")
    model.will_call(host.search, query="schema changes", limit=1)
    converse("Carry on")

    requests = [json.dumps(request) for request in model.requests]
    assert [it.count(PNPM) for it in requests] == [0, 1, 1]
    assert [it.count(MIGRATIONS) for it in requests] == [0, 0, 1]


def test_a_headless_run_gets_memory_and_teaches_nothing(headless, host, model, cli):
    cli("remember", BRITISH, "--pin")
    headless(CORRECTION)
    assert BRITISH in model.seen()
    assert (GUIDANCE in model.seen(), REMINDER in model.seen()) == (False, False)
    headless(CORRECTION, host.unsaved)

    assert len(cli.json("sessions", "list")["results"]) == 2
    assert cli.json("inbox")["candidates"] == []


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
