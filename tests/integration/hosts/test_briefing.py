"""A taught rule reaches each real host once, and nothing that the host has loaded itself."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.integration.hosts import install
from tests.integration.hosts.model import said_in
from tests.integration.hosts.pi import Pi, connect
from tests.integration.hosts.programs import ClaudeCode, Codex
from tests.integration.hosts.terminal import ENTER, ESCAPE

pytestmark = pytest.mark.integration

STYLE = "Stop adding comments"
# Each is in the file of that name, is imported from it, and is what `TASK` is about.
RULES = {
    "CLAUDE.md": "Install packages with pnpm, and commit the lock file",
    "AGENTS.md": "Write each database migration with Alembic",
}
TASK = "Install packages with pnpm, then write a database migration with Alembic"
ERRAND = "Count the files"
RETRIES = "Retry a failed webhook delivery three times"
WEBHOOK = "How often should we retry a failed webhook delivery?"


@pytest.fixture(autouse=True)
def _taught(cli, repo):
    for name, rule in RULES.items():
        (repo / name).write_text(f"# Shop\n\n## Rules\n\n- {rule}.\n")
    cli("import", "instructions", ".", "--apply")
    cli("approve", "--all")
    cli("remember", STYLE)


def counts(request, *texts):
    return [said_in(request).count(text) for text in texts or (STYLE, *RULES.values())]


def recalled(request):
    """The files whose rule came from memory."""
    lines = [line for line in said_in(request).split("\n") if "[mem_" in line]
    return [name for name, rule in RULES.items() if any(rule in line for line in lines)]


def first_with(model, errand):
    """A subagent's first request. Its parent has the errand only as an argument of a call."""
    return next((it for it in model.requests if errand in said_in(it, "user")), None)


def sends(terminal, model, before):
    terminal.press(ENTER)
    terminal.settle()
    return len(model.requests) > before


def escapes_to(terminal, text):
    terminal.press(ESCAPE)
    terminal.settle()
    terminal.settle()
    return terminal.shows(text)


def test_a_conversation_a_compacted_one_and_a_subagent_are_each_told_once(window, host, model):
    [other] = set(RULES) - {host.instructions}
    with window() as terminal:
        terminal.say(TASK)
        assert (counts(model.requests[0]), recalled(model.requests[0])) == ([1, 1, 1], [other])
        terminal.say(TASK)
        assert counts(model.requests[-1]) == [1, 1, 1]

        terminal.compact()
        model.requests.clear()
        terminal.say(TASK)
        assert (counts(model.requests[0]), recalled(model.requests[0])) == ([1, 1, 1], [other])

        host.will_delegate(model, ERRAND)
        terminal.say("Have a subagent look")
        terminal.until(lambda: first_with(model, ERRAND))
        assert counts(first_with(model, ERRAND), STYLE, RULES[host.instructions]) == [1, 1]


def test_pi_is_told_once_before_and_after_compaction_and_saves_none_of_it(cli, model, env, repo):
    env |= connect(model)
    cli("setup", "pi")
    with ExitStack() as running:
        running.callback((pi := Pi(install.pi(), repo, env)).quit)
        pi.say(TASK)
        assert (counts(model.requests[0]), recalled(model.requests[0])) == (
            [1, 1, 1],
            ["CLAUDE.md"],
        )

        # pi keeps the text that it read, so this rule is news to the model.
        with (repo / "AGENTS.md").open("a") as file:
            file.write(f"- {RETRIES}.\n")
        cli("import", "instructions", ".", "--apply")
        cli("approve", "--all")
        pi.say(WEBHOOK)
        assert counts(model.requests[-1], STYLE, RETRIES) == [1, 1]

        pi.send("compact")
        assert STYLE not in json.dumps(model.requests[2:])
        model.requests.clear()
        pi.say(TASK)
        assert (counts(model.requests[0]), recalled(model.requests[0])) == (
            [1, 1, 1],
            ["CLAUDE.md"],
        )
    assert STYLE not in pi.transcript.read_text()


@pytest.mark.parametrize("host", [ClaudeCode], indirect=True)
def test_a_subagent_without_claude_md_gets_a_pinned_rule_of_it(headless, host, model, cli):
    [id_] = [it["id"] for it in cli.json("list")["records"] if RULES["CLAUDE.md"] in it["text"]]
    cli("edit", id_, "--pin")
    host.will_delegate(model, ERRAND, "Explore")
    headless("Have a subagent look")
    assert (counts(model.requests[0]), recalled(model.requests[0])) == ([1, 1, 0], [])
    errand = first_with(model, ERRAND)
    assert (counts(errand), recalled(errand)) == ([1, 1, 0], ["CLAUDE.md"])


@pytest.mark.parametrize("host", [ClaudeCode], indirect=True)
def test_a_fork_in_claude_code_is_told_nothing_twice(window, host, model):
    with window() as terminal:
        host.will_delegate(model, ERRAND, "fork")
        terminal.say(TASK)
        terminal.until(lambda: first_with(model, ERRAND))
    assert counts(first_with(model, ERRAND)) == [1, 1, 1]


@pytest.mark.parametrize("host", [ClaudeCode], indirect=True)
def test_claude_code_is_told_again_what_a_rewind_took(headless, host, model):
    headless("Hello")
    [transcript] = Path.home().glob(host.transcripts)
    entries = map(json.loads, transcript.read_text().splitlines())
    greeting = next(it["uuid"] for it in entries if it["type"] == "assistant")
    headless(TASK, f"--resume={transcript.stem}")
    assert counts(model.requests[-1]) == [1, 1, 1]

    headless(TASK, f"--resume={transcript.stem}", f"--resume-session-at={greeting}")
    assert counts(model.requests[-1], TASK) == [1]
    assert counts(model.requests[-1]) == [1, 1, 1]


@pytest.mark.parametrize("host", [Codex], indirect=True)
def test_codex_is_told_again_what_a_rewind_took_and_a_fork_nothing_twice(window, host, model):
    with window() as terminal:
        terminal.say("Hello")
        terminal.say(TASK)
        assert counts(model.requests[-1]) == [1, 1, 1]

        # This takes back the last exchange, and leaves its prompt to be sent again.
        terminal.settle()
        terminal.until(lambda: escapes_to(terminal, "rewind"))
        terminal.press(ENTER)
        terminal.until(lambda: len(list(Path.home().glob(host.transcripts))) == 2)
        # A key can come before the prompt is back, and Enter on an empty line does nothing.
        before = len(model.requests)
        terminal.until(lambda: sends(terminal, model, before))
        terminal.wait_for_answer()
        assert counts(model.requests[-1], TASK) == [1]
        assert counts(model.requests[-1]) == [1, 1, 1]

        host.will_delegate(model, ERRAND, fork_context=True)
        terminal.say("Have a subagent look")
        terminal.until(lambda: first_with(model, ERRAND))
        assert counts(first_with(model, ERRAND)) == [1, 1, 1]
