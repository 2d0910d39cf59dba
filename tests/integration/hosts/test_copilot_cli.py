"""GitHub Copilot CLI, with its settings exactly as `setup` leaves them."""

import json
import subprocess
from pathlib import Path

import pytest

from pi_memory.hosts.setup import launch
from tests.integration.hosts.copilot import Copilot
from tests.integration.hosts.model import said_in
from tests.integration.hosts.pi import PATIENCE
from tests.integration.hosts.terminal import ENTER, ESCAPE
from tests.support.agents import ASIDE, CORRECTION

pytestmark = pytest.mark.integration

STYLE = "Stop adding comments"
LOADED = "Write each database migration with Alembic"
ICONS = "Draw each icon on a square canvas"
LOCK = "Keep the lock file small"
ROUNDING = "Invoice totals should be rounded half to even"
ERRAND = "Count the files"


@pytest.fixture
def host():
    host = Copilot()
    host.program = host.install()
    return host


@pytest.fixture
def host_env(host, model, env, repo, cli):
    (repo / "AGENTS.md").write_text(f"# Shop\n\n- {LOADED}.\n")
    cli("remember", LOADED)
    cli("remember", STYLE)
    cli("remember", ICONS, "--path", "art/**")
    cli("setup", "copilot")
    host.trust(repo)
    return env | host.connect(model)


@pytest.fixture
def run(host, host_env, repo):
    def run(*words, piped=""):
        command = [*host.program, "--allow-all-tools", *words]
        options = {"input": piped, "text": True, "capture_output": True, "timeout": PATIENCE}
        done = subprocess.run(command, cwd=repo, env=host_env, **options)
        assert done.returncode == 0, done

    return run


def inbox(cli):
    return {it["text"]: it["trust_class"] for it in cli.json("inbox")["candidates"]}


def guard(cli, text, *trigger):
    cli("guard", "add", cli.json("remember", text)["record"]["id"], *trigger)


def test_a_person_is_heard_and_the_model_is_told_each_thing_once(
    window, host, model, cli, repo, engine
):
    guard(cli, "Releases are my call", "--command", "npm publish", "--level", "ask")
    with window() as terminal:
        terminal.say(CORRECTION)
        assert terminal.shows("pi-memory noted, for your review")
        first = model.requests[0]
        assert [said_in(first).count(it) for it in (STYLE, LOADED, ICONS)] == [1, 1, 0]
        assert host.write in [tool["function"]["name"] for tool in first["tools"]]

        model.will_call(host.write, content=ROUNDING, target="long_term", quote=ASIDE)
        terminal.enter("/memory-recall-xray walrus")
        terminal.wait_for("Included: ")
        terminal.say(ASIDE)
        assert "walrus" not in model.seen() + cli("sessions", "search", "walrus").out
        assert len(inbox(cli)) == 2
        assert "agent_inference" not in inbox(cli).values()

        # It drops what a hook added to a call that the person stops.
        host.will_run(model, "touch art/logo.svg")
        terminal.enter("Go on")
        terminal.wait_for("Do you want to run this command?")
        terminal.settle()
        terminal.press(ESCAPE)
        terminal.wait_for("Operation cancelled")
        terminal.settle()
        model.will_call("view", path=str(repo / "art/logo.svg"))
        host.will_run(model, "npm publish")
        terminal.enter("Try again")
        terminal.wait_for("pi-memory asks before")
        terminal.settle()
        terminal.press(ENTER)
        terminal.wait_for_answer()
        assert [model.seen().count(it) for it in (STYLE, ICONS, "added 1 package")] == [1, 1, 1]

        terminal.compact()
        terminal.say("Carry on")
        assert model.seen().count(STYLE) == 1
        terminal.enter("/rewind")
        for shown in ("Rewind to a previous point", "Conversation only"):
            terminal.wait_for(shown)
            terminal.settle()
            terminal.press(ENTER)
        terminal.wait_for("Rewound the conversation")
        model.will_say("Here we are again.")
        terminal.enter(" once more")
        terminal.until(lambda: terminal.gained(host.transcripts, "Here we are again."))
        assert model.seen().count(STYLE) == 1

    assert len(inbox(cli)) == 2
    (listed,) = cli.json("sessions", "list")["results"]
    turns = [it.text for it in engine.store.turns.of(engine.place, listed["conversation"])]
    assert turns[:4] == [CORRECTION, "Done.", ASIDE, "Done."]
    assert turns[-2:] == ["Carry on once more", "Here we are again."]
    assert [it["name"] for it in cli.json("status")["hosts"] if it["last_heard"]] == ["copilot"]
    assert cli.json("doctor")["ok"]


def test_a_headless_run_and_its_subagent_are_guarded_and_teach_nothing(run, host, model, cli, repo):
    guard(cli, "Never force a push", "--command", "git push --force", "--level", "block")
    guard(cli, "Log with the logger", "--adds", "console.log", "--level", "block")
    cli("remember", LOCK, "--path", "package-lock.json")
    # It would run these too if it read Claude Code's own settings, and does read a project's.
    cli("setup", "claude-code")
    (repo / ".claude").mkdir()
    (repo / ".claude/settings.json").write_text((Path.home() / ".claude/settings.json").read_text())
    (repo / "a.js").write_text("start()\n")
    with model.at_once():
        host.will_run(model, "cat art/missing.svg")
        model.will_call("view", path=str(repo / "package-lock.json"))
    model.will_call("create", path=str(repo / "b.js"), file_text="console.log(1)")
    model.will_call("edit", path=str(repo / "a.js"), old_str="start", new_str="console.log")
    host.will_delegate(model, ERRAND, "explore")
    with model.on_errand(ERRAND):
        host.will_run(model, "git push --force")
    run("-p", CORRECTION)

    assert [model.seen().count(it) for it in (STYLE, ICONS, LOCK)] == [1, 1, 1]
    assert ((repo / "a.js").read_text(), (repo / "b.js").exists()) == ("start()\n", False)
    *_, subagent = (it for it in model.requests if ERRAND in said_in(it, "user"))
    assert [said_in(subagent).count(it) for it in (STYLE, LOADED)] == [1, 1]
    assert "Never force a push" in said_in(subagent, "tool")

    model.will_say("Tabs it is.")
    run("--continue", piped="No, we always indent with tabs in this repo, never spaces.")
    assert (model.seen().count(STYLE), inbox(cli)) == (1, {})
    assert [(it["source"], it["turns"]) for it in cli.json("sessions", "list")["results"]] == [
        ("copilot", 4)
    ]


def test_calls_go_through_once_our_program_is_gone(run, host, model):
    for file in (Path.home() / host.hooks, Path.home() / ".copilot/mcp-config.json"):
        file.write_text(file.read_text().replace(str(Path(launch.program()[0]).parent), "/gone"))
    assert "PreToolUse" in json.loads((Path.home() / host.hooks).read_text())["hooks"]
    host.will_run(model, "npm install")
    run("-p", "Install")
    assert ("added 1 package" in model.seen("tool"), STYLE in model.seen()) == (True, False)
