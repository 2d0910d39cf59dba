"""In each real host a guarded call does not run, and the model is told the rule."""

import json
import subprocess
from contextlib import ExitStack
from itertools import pairwise

import pytest

from tests.integration.hosts import install
from tests.integration.hosts.model import said_in
from tests.integration.hosts.pi import PATIENCE, Pi, connect
from tests.integration.hosts.programs import ClaudeCode, Codex
from tests.integration.hosts.terminal import ENTER, ESCAPE

pytestmark = pytest.mark.integration

RULES = {
    "block": ("Leave the attic alone.", "--command", "touch block"),
    "remind": ("Water the ferns on Mondays.", "--command", "touch remind"),
    "ask": ("Only the owner opens the cellar.", "--command", "touch ask"),
}
EDITS = ("Generated files come from the bundler.", "--edit", "*.gen")
ERRAND = "Count the files"
# What the model is told at each level, and what only the person is.
BLOCKED, REMINDED, UNASKED = "breaks the user's rule", "make the call again", "cannot be asked"
LIFT, ASKS = "guard remove", "pi-memory asks before"


@pytest.fixture(autouse=True)
def _guarded(cli):
    for level, (rule, *trigger) in (*RULES.items(), ("block", EDITS)):
        cli("guard", "add", cli.json("remember", rule)["record"]["id"], *trigger, "--level", level)


def touch(level, mark):
    """It leaves `mark` behind if it runs."""
    return f"touch {level} {mark}.ran"


def ran(repo):
    return {path.stem for path in (*repo.glob("*.ran"), *repo.glob("*.gen"))}


def will_try_each_level(run, who):
    for level, mark in (("block", "b"), ("remind", "first"), ("remind", "retry"), ("ask", "a")):
        run(touch(level, f"{who}-{mark}"))


def stops(request):
    """The lead and the rule of each stop that a request tells of. The briefing has rules too."""
    rules = (*(rule for rule, *_ in RULES.values()), EDITS[0])
    lines = said_in(request).replace("\\n", "\n").split("\n")
    return [
        (lead, rule)
        for line, following in pairwise(lines)
        for lead in (BLOCKED, REMINDED, UNASKED)
        for rule in rules
        if lead in line and rule in following
    ]


EACH_LEVEL = [
    (BLOCKED, RULES["block"][0]),
    (REMINDED, RULES["remind"][0]),
    (UNASKED, RULES["ask"][0]),
]
AN_EDIT = (BLOCKED, EDITS[0])


def latest(model, *, errand):
    found = [it for it in model.requests if (ERRAND in said_in(it, "user")) == errand]
    return found[-1] if found else {"input": []}


def patch(name):
    return f"*** Begin Patch\n*** Add File: {name}.gen\n+built\n*** End Patch\n"


def test_pi_stops_commands_and_edits_and_asks_only_a_person(cli, model, env, repo):
    def run(command):
        model.will_call("bash", command=command)

    env |= connect(model)
    cli("setup", "pi")
    (repo / "old.gen").write_text("built")
    will_try_each_level(run, "pi")
    model.will_call("write", path="new.gen", content="built")
    model.will_call("edit", path="old.gen", edits=[{"oldText": "built", "newText": "by hand"}])
    script = [*install.pi(), "-p", "Carry on"]
    subprocess.run(
        script, cwd=repo, env=env, stdin=subprocess.DEVNULL, timeout=PATIENCE, check=True
    )
    assert (ran(repo), (repo / "old.gen").read_text()) == ({"old", "pi-retry"}, "built")
    assert stops(model.requests[-1]) == [*EACH_LEVEL, AN_EDIT, AN_EDIT]

    with ExitStack() as running:
        running.callback((pi := Pi(install.pi(), repo, env)).quit)
        for level, mark in (("ask", "no"), ("ask", "yes"), ("block", "b")):
            run(touch(level, mark))
        pi.say("Carry on", False, True)
    assert ran(repo) == {"old", "pi-retry", "yes"}
    assert [RULES["ask"][0] in it["message"] for it in pi.dialogs] == [True, True]
    assert RULES["ask"][0] in model.seen("tool")
    assert (LIFT in pi.shown[-1], LIFT in json.dumps(model.requests)) == (True, False)


@pytest.mark.parametrize("host", [ClaudeCode], indirect=True)
def test_headless_claude_code_and_its_subagent_are_stopped(headless, host, model, repo):
    (repo / "old.gen").write_text("built")
    will_try_each_level(lambda command: host.will_run(model, command), "parent")
    model.will_call("Write", file_path=str(repo / "new.gen"), content="built")
    model.will_call("Read", file_path=str(repo / "old.gen"))
    model.will_call("Edit", file_path=str(repo / "old.gen"), old_string="built", new_string="x")
    host.will_delegate(model, ERRAND)
    with model.on_errand(ERRAND):
        will_try_each_level(lambda command: host.will_run(model, command), "child")
    headless("Carry on", "--permission-mode=acceptEdits")
    assert ran(repo) == {"old", "parent-retry", "child-retry"}
    assert (repo / "old.gen").read_text() == "built"
    assert stops(latest(model, errand=False)) == [*EACH_LEVEL, AN_EDIT, AN_EDIT]
    assert stops(latest(model, errand=True)) == EACH_LEVEL
    assert LIFT not in json.dumps(model.requests)


def answer(terminal, key):
    terminal.wait_for(ASKS)
    terminal.wait_for("Do you want to proceed?")
    assert terminal.shows(RULES["ask"][0])
    terminal.settle()
    terminal.press(key)


@pytest.mark.parametrize("host", [ClaudeCode], indirect=True)
def test_claude_code_puts_a_call_to_the_person_though_it_is_allowed(window, host, model, repo):
    host.arguments = ("--permission-mode=default", "--allowedTools=Bash(touch *)")
    with window() as terminal:
        host.will_run(model, touch("block", "b"))
        host.will_run(model, touch("ask", "yes"))
        terminal.enter("Carry on")
        terminal.wait_for(LIFT)
        answer(terminal, ENTER)
        terminal.wait_for_answer()

        host.will_delegate(model, ERRAND)
        with model.on_errand(ERRAND):
            host.will_run(model, touch("ask", "child"))
        terminal.enter("Have a subagent look")
        answer(terminal, ENTER)
        terminal.until(lambda: "child" in ran(repo))
        terminal.until(lambda: "task-notification" in said_in(latest(model, errand=False)))

        terminal.settle()
        host.will_run(model, touch("ask", "no"))
        terminal.enter("Once more")
        answer(terminal, ESCAPE)
        terminal.wait_for("Interrupted")
    assert ran(repo) == {"yes", "child"}
    assert LIFT not in json.dumps(model.requests)


@pytest.mark.parametrize("host", [Codex], indirect=True)
def test_codex_and_its_subagent_are_stopped_and_only_the_person_is_told_more(
    window, host, model, repo
):
    will_try_each_level(lambda command: host.will_run(model, command), "parent")
    host.will_run(model, f"apply_patch <<'END'\n{patch('shell')}END")
    host.will_delegate(model, ERRAND)
    with model.on_errand(ERRAND):
        will_try_each_level(lambda command: host.will_run(model, command), "child")
    with window() as terminal:
        terminal.say("Carry on")
        terminal.wait_for(LIFT)
        terminal.until(lambda: len(stops(latest(model, errand=True))) == len(EACH_LEVEL))
    assert ran(repo) == {"parent-retry", "child-retry"}
    assert stops(latest(model, errand=False)) == [*EACH_LEVEL, AN_EDIT]
    assert stops(latest(model, errand=True)) == EACH_LEVEL
    assert LIFT not in json.dumps(model.requests)


@pytest.mark.parametrize("host", [Codex], indirect=True)
def test_headless_codex_is_stopped_in_its_patch_tool_and_inside_a_script(headless, model, repo):
    """Which tools it offers depends on the model's name. Newer ones call all from scripts."""

    def call(tool, argument):
        model.will_send("exec", f"text(await tools.{tool}({json.dumps(argument)}))")

    will_try_each_level(lambda cmd: call("exec_command", {"cmd": cmd, "login": False}), "script")
    call("apply_patch", patch("new"))
    headless("Carry on", "--model=gpt-6-sol", "--sandbox=workspace-write")
    assert ran(repo) == {"script-retry"}
    assert stops(model.requests[-1]) == [*EACH_LEVEL, AN_EDIT]

    model.will_send("apply_patch", patch("new"))
    headless("Carry on", "--model=gpt-5.5", "--sandbox=workspace-write")
    assert (ran(repo), stops(model.requests[-1])) == ({"script-retry"}, [AN_EDIT])
