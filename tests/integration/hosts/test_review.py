"""Reports and review in the terminals of the real Claude Code and Codex."""

import json

import pytest

from tests.integration.hosts.programs import Codex
from tests.integration.hosts.terminal import ENTER

pytestmark = pytest.mark.integration

RULE = "Always write the changelog in German."
LEFT_OUT = "The walrus cluster is retired."
DOWN, RIGHT = "\x1b[B", "\x1b[C"


def test_a_person_reads_a_report_and_approves_by_dialog_without_the_model(
    host, window, model, memory, engine
):
    sigil = "$" if isinstance(host, Codex) else "/"
    memory.remember(LEFT_OUT, branch="another")
    with window() as terminal:
        model.will_say("I wrote it in English.")
        terminal.say("Add a changelog")
        terminal.say(RULE)
        terminal.enter(f"{sigil}memory-recall-xray the walrus ")
        terminal.wait_for(LEFT_OUT)
        terminal.settle()
        terminal.enter(f"{sigil}memory-review ")
        terminal.wait_for("the agent: I wrote it in English.")
        for key in (DOWN, ENTER) if isinstance(host, Codex) else (RIGHT, DOWN, ENTER, ENTER):
            terminal.settle()
            terminal.press(key)
        terminal.wait_for("Approved as")
        terminal.settle()
        assert len(model.requests) == 2
        model.will_say("Until next time.")
        terminal.enter("Thanks")
        terminal.wait_for("Until next time.")
        terminal.settle()
    assert engine.store.patches.all()[-1].approved_by == f"{host.name} dialog"
    assert RULE in [it.text for it in engine.store.records.all()]
    sent = json.dumps(model.requests)
    assert not any(it in sent for it in ("walrus", "memory-review", "No dialog", "typed_command"))
    assert not any("walrus" in it.text for it in memory.search_sessions("walrus"))


def test_a_headless_run_approves_nothing(host, headless, model, memory):
    memory.write(RULE)
    headless(f"{'$' if isinstance(host, Codex) else '/'}memory-review")
    assert (len(memory.inbox()), model.requests) == (1, [])
