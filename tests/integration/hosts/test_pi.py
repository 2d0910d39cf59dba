"""The real pi, with the extension that `setup pi` installs, against a scripted model."""

import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from itertools import pairwise

import pytest

from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.slash import slash_commands
from pi_memory.text.wrapper import GUIDANCE, REMINDER
from tests.integration.hosts import install
from tests.integration.hosts.leftovers import assert_none_left, processes
from tests.integration.hosts.model import text_of
from tests.integration.hosts.pi import PATIENCE, Pi, connect
from tests.integration.hosts.programs import has_the_tools
from tests.integration.hosts.terminal import ENTER, Terminal
from tests.support.agents import ASIDE, BRITISH, CORRECTION, MIGRATIONS, PNPM, TASK, WORDED

pytestmark = pytest.mark.integration


@pytest.fixture(scope="session")
def program():
    return [*install.pi(), "--no-context-files", "--no-skills"]


@pytest.fixture
def env(env, cli, model):
    env |= connect(model)
    cli("setup", "pi")
    return env


@pytest.fixture
def start(program, repo, env):
    """Starts a conversation."""
    with ExitStack() as running:

        def start(**more):
            pi = Pi(program, repo, env | more)
            running.callback(pi.quit)
            return pi

        yield start


def remember(cli, text, *flags):
    return cli.json("remember", text, *flags)["record"]["id"]


def eventually(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def test_a_correction_reaches_the_next_conversation_and_not_its_transcript(start, model):
    first = start()
    first.say(CORRECTION)
    assert "Unreviewed" not in model.seen()
    assert has_the_tools(model.requests[0])
    assert list(processes()) == first.children()
    first.quit()
    assert_none_left()

    second = start()
    second.say("Install lodash as a dependency with npm")
    assert "Unreviewed" in model.seen()
    assert "always use pnpm" in model.seen()
    assert second.status == "memory: 1 candidate to review"
    second.quit()
    saved = second.transcript.read_text()
    assert "Install lodash" in saved
    assert "pnpm" not in saved
    assert "<pi-memory>" not in saved


def test_the_agent_is_reminded_writes_and_is_heard_in_the_next_conversation(start, model, cli):
    first = start()
    first.say("Hello")
    assert (model.seen().count(GUIDANCE), model.seen().count(REMINDER)) == (1, 0)
    model.will_call("memory_write", content=WORDED, quote=ASIDE)
    first.say(ASIDE)
    first.quit()
    assert (model.seen().count(GUIDANCE), model.seen().count(REMINDER)) == (1, 1)
    [candidate] = cli.json("inbox")["candidates"]
    assert (candidate["text"], candidate["quote"], candidate["before"]) == (WORDED, ASIDE, "Done.")

    start().say(TASK)
    assert (ASIDE in model.seen(), WORDED in model.seen()) == (True, False)


def test_each_request_starts_with_the_whole_of_the_last_and_repeats_no_record(start, model, cli):
    remember(cli, BRITISH, "--pin")
    remember(cli, PNPM)
    remember(cli, MIGRATIONS)
    pi = start()
    pi.say("Write a database migration for the orders table")
    model.will_call("bash", command="npm install")
    pi.say("Carry on")
    pi.say("Write one more database migration")
    pi.say("Thanks")

    assert len(model.requests) == 5
    for earlier, later in pairwise(model.requests):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]
    assert [model.seen().count(text) for text in (BRITISH, PNPM, MIGRATIONS)] == [1, 1, 1]


def test_an_agent_writes_a_person_approves_by_dialog_and_the_agent_finds_it(start, model, cli):
    pi = start()
    model.will_call("memory_write", content=MIGRATIONS, target="long_term")
    pi.say("Look around")
    assert "waits for the user's review" in model.seen("tool")
    assert cli.json("list")["records"] == []

    assert "Approved as mem_" in pi.run("/memory-inbox", "Approve")
    assert MIGRATIONS in pi.dialogs[0]["title"]
    assert pi.status is None
    assert [it["approved_by"] for it in cli.json("patch", "list")["patches"]] == ["pi"]

    model.will_call("memory_search", query="schema changes")
    pi.say("Go on")
    assert MIGRATIONS in text_of(model.requests[-1]["messages"][-1])


def test_reports_go_to_the_person_and_never_to_the_model(start, model, cli):
    remember(cli, MIGRATIONS)
    retired = remember(cli, "Database migrations are written by hand in SQL files.")
    cli("deprecate", retired)
    pi = start()
    report = pi.run("/memory-recall-xray how do I write a database migration")
    assert MIGRATIONS in report
    assert retired in report
    assert model.requests == []

    pi.say("Hello")
    pi.quit()
    assert retired not in json.dumps(model.requests) + pi.transcript.read_text()


def test_a_rule_arrives_once_with_the_result_of_the_call_that_it_is_about(start, model, cli, repo):
    (repo / "billing").mkdir()
    (repo / "billing" / "tax.py").write_text("RATE = 19\n")
    pi = start()
    pi.say("Hello")
    remember(cli, PNPM)
    remember(cli, "Amounts are whole cents.", "--path", "billing/**")
    model.will_call("bash", command="npm install")
    model.will_call("bash", command="npm install left-pad")
    model.will_call("read", path="billing/tax.py")
    pi.say("Carry on")

    assert PNPM not in model.seen("user")
    first, again, read = (
        text_of(it) for it in model.requests[-1]["messages"] if it["role"] == "tool"
    )
    assert "added 1 package" in first
    assert PNPM in first
    assert "<pi-memory>" not in again
    assert "whole cents" in read
    pi.quit()
    assert "<pi-memory>" not in pi.transcript.read_text()


def test_killing_the_child_costs_one_recall_and_nothing_else(start, model, cli):
    remember(cli, BRITISH, "--pin")
    remember(cli, MIGRATIONS)
    pi = start()
    pi.say("Hello")
    (child,) = pi.children()

    # Stopped first, so that it dies with a correction and a recall unanswered.
    os.kill(child, signal.SIGSTOP)
    pi.send("prompt", message=f"Write a database migration. {CORRECTION}")
    pi.wait_for("turn_start")
    time.sleep(1)
    os.kill(child, signal.SIGKILL)
    pi.wait_for("agent_settled")
    assert len(model.requests) == 2
    assert model.requests[1]["messages"][:3] == model.requests[0]["messages"]

    model.will_call("memory_search", query="spelling")
    pi.say("Write another database migration")
    assert model.seen("user").count(MIGRATIONS) == 1
    assert BRITISH in model.seen("tool")
    assert ["pnpm" in it["text"] for it in cli.json("inbox")["candidates"]] == [True]


def test_a_child_that_hangs_does_not_hold_up_the_model(start, model):
    pi = start(PI_MEMORY_TIMEOUT="0.2")
    (child,) = pi.children()
    os.kill(child, signal.SIGSTOP)
    pi.say("Hello")
    with suppress(ProcessLookupError):  # by now the extension may have replaced it
        os.kill(child, signal.SIGCONT)
    assert model.seen("user") == "Hello"


def test_the_child_ends_with_pi_however_pi_ends(start):
    for ending in (signal.SIGTERM, signal.SIGKILL):
        pi = start()
        (child,) = pi.children()
        pi.process.send_signal(ending)
        eventually(lambda child=child: not is_running(child))


def test_a_forgotten_record_leaves_the_blocks_that_were_sent(start, model, cli):
    record = remember(cli, MIGRATIONS)
    pi = start()
    pi.say("Write a database migration")
    assert MIGRATIONS in model.seen()
    pi.run(f"/memory-forget {record} --purge", True)
    pi.say("Write another database migration")
    assert "Alembic" not in json.dumps(model.requests[-1])


def test_compaction_brings_back_what_stands_and_may_ask_the_model_for_candidates(start, model, cli):
    remember(cli, BRITISH, "--pin")
    cli("config", "set", "capture.consolidate_on_compaction", "true")
    pi = start()
    pi.say("How do we change the schema?")
    pi.say("I see")
    found = {"statement": MIGRATIONS, "quotes": ["How do we change the schema?"]}
    model.will_say(f"```json\n{json.dumps({'findings': [found]})}\n```")
    pi.send("compact")
    assert "<pi-memory>" not in json.dumps(model.requests[2:])
    (candidate,) = cli.json("inbox")["candidates"]
    assert (candidate["text"], candidate["trust_class"]) == (MIGRATIONS, "agent_inference")

    asked = len(model.requests)
    assert pi.run("/consolidate-memory") == "0 new candidates."
    assert len(model.requests) == asked
    pi.say("Go on")
    assert model.seen().count(BRITISH) == 1


def test_what_was_skipped_is_not_captured_by_a_fork_or_an_import(start, model, cli):
    pi = start()
    pi.run("/memory-next-opt-out")
    pi.say(CORRECTION)
    pi.say("Now the walrus report")
    pi.run("/memory-mode read-only")
    pi.send("clone")
    pi.say("Never commit the zebra folder.")
    assert pi.status == "memory: read-only"
    pi.quit()

    cli("import", "transcript", pi.transcript.parent, "--apply")
    assert cli.json("inbox")["candidates"] == []
    found = json.dumps(cli.json("sessions", "search", "pnpm walrus zebra")["results"])
    assert [word in found for word in ("pnpm", "walrus", "zebra")] == [False, True, False]


def test_every_declared_slash_command_is_offered(start):
    offered = {it["name"] for it in start().send("get_commands")["commands"]}
    assert offered >= {*slash_commands(Catalogue()), "memory-review", "consolidate-memory"}


def test_with_a_damaged_store_pi_works_and_doctor_says_why(start, model, home):
    (home / "memory.db").write_bytes(b"not a database" * 1000)
    pi = start()
    pi.say("Hello")
    assert model.seen("user") == "Hello"
    said = " ".join(pi.run("/memory-doctor").split())
    assert "is damaged" in said
    assert "The extension is current" in said


def test_print_mode_recalls_teaches_nothing_and_exits(program, repo, env, model, cli):
    remember(cli, BRITISH, "--pin")
    done = subprocess.run(
        [*program, "-p", CORRECTION],
        cwd=repo,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "Done.\n", "")
    assert_none_left()
    assert has_the_tools(model.requests[0])
    assert BRITISH in model.seen()
    assert [it["turns"] for it in cli.json("sessions", "list")["results"]] == [2]
    assert cli.json("inbox")["candidates"] == []


def test_in_a_terminal_the_first_request_has_the_tools_and_nothing_outlives_pi(
    program, repo, env, model, cli
):
    remember(cli, BRITISH, "--pin")
    terminal = Terminal([*program, "Hello"], repo, env)
    try:
        terminal.wait_for("Done.")
        assert len(processes()) == 1
        terminal.press("/quit")
        terminal.settle()
        terminal.press(ENTER)
        terminal.until(lambda: terminal.process.poll() is not None)
        assert_none_left()
    finally:
        terminal.close()
    assert has_the_tools(model.requests[0])
    assert BRITISH in model.seen()
