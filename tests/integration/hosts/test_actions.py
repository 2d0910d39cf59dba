"""The one hook before a tool call gets an action's records to the model, whatever becomes of it."""

import pytest

from tests.integration.hosts.programs import ClaudeCode
from tests.integration.hosts.terminal import ESCAPE

pytestmark = pytest.mark.integration

RULES = {
    "art": "Draw each icon on a square canvas",
    "po": "Translators get whole sentences",
    "ops": "Page the person on call first",
}


def test_calls_side_by_side_one_that_fails_and_one_that_is_refused(window, host, model, cli, repo):
    for folder, rule in RULES.items():
        cli("remember", rule, "--path", f"{folder}/**")
    (repo / "art").mkdir()
    (repo / "art/logo.svg").write_text("<svg/>")
    with window() as terminal:
        with model.at_once():
            host.will_run(model, "cat art/logo.svg")
            host.will_run(model, "cat po/missing.po")
        if isinstance(host, ClaudeCode):
            host.will_run(model, "touch ops/a.txt")
        else:
            unsafe = {"sandbox_permissions": "require_escalated", "justification": "To write"}
            model.will_call("exec_command", cmd="touch ops/a.txt", login=False, **unsafe)
        terminal.enter("Go on")
        terminal.wait_for("1. Yes")
        terminal.settle()
        terminal.press(ESCAPE)
        terminal.until(lambda: terminal.gained(host.transcripts, "interrupted"))
        assert [model.seen().count(rule) for rule in RULES.values()] == [1, 1, 0]

        # Codex keeps what a hook added to a refused call. Claude Code drops it.
        host.will_run(model, "cat ops/a.txt")
        terminal.say("Try again")
    assert model.seen().count(RULES["ops"]) == 1
