"""What a conversation's controls skip is never captured later."""

import pytest

from tests.support.agents import BRITISH, CORRECTION, MIGRATIONS, PNPM
from tests.support.pi import Extension


@pytest.mark.parametrize(
    ("off", "on", "recalls"),
    [
        ("mode read-only", "mode normal", True),
        ("mode ignored", "mode normal", False),
        ("retain off", "retain on", True),
    ],
)
def test_what_is_said_in_a_pause_stays_out(claude, cli, memory, said, inbox, off, on, recalls):
    memory.remember(MIGRATIONS)
    memory.remember("Amounts are whole cents.", paths=["billing/**"])
    claude.hears("Before")
    assert cli.json("conversation", *off.split())["captures"] is False
    assert (MIGRATIONS in claude.hears(f"Write a database migration. {CORRECTION}")) is recalls
    assert ("whole cents" in claude.edits("billing/tax.py")) is recalls
    cli("conversation", *on.split())
    claude.hears("After")
    claude.ends()
    cli("import", "transcript", claude.transcript, "--apply")
    assert (said(claude.id), inbox()) == (["Before", "After"], [])


def test_next_opt_out_skips_one_exchange_and_clears_itself(agent, cli, said, inbox):
    host = agent()
    host.starts()
    assert cli.json("conversation", "next-opt-out")["next_opt_out"] is True
    host.hears(CORRECTION)
    host.answers("Understood.")
    host.hears("Next")
    host.answers("Done.")
    host.ends()
    assert (said(host.id), inbox()) == (["Next", "Done."], [])
    assert cli.json("conversation")["captures"] is True


def test_what_was_said_with_capture_disabled_stays_out(claude, cli, said):
    cli("config", "set", "capture.enabled", "false")
    claude.hears(CORRECTION)
    claude.answers("Understood.")
    cli("config", "set", "capture.enabled", "true")
    claude.hears("After")
    claude.ends()
    assert said(claude.id) == ["After"]


def test_the_environment_sets_the_mode_from_the_first_word(claude, memory, monkeypatch, said):
    memory.remember(BRITISH, pin=True)
    monkeypatch.setenv("PI_MEMORY_MODE", "Ignored")
    assert [claude.starts(), claude.hears(CORRECTION), claude.ends()] == ["", "", ""]
    assert said(claude.id) == []


def test_controls_reach_one_conversation_only(agent, cli, inbox):
    quiet, other = agent(), agent()
    quiet.starts()
    other.starts()
    cli("conversation", "mode", "ignored", "--thread", quiet.id)
    other.hears(CORRECTION)
    assert len(inbox()) == 1


def test_tags_go_on_what_is_captured(claude, cli, engine):
    claude.starts()
    for words in ("add spike", "add billing", "remove spike"):
        cli("conversation", "tag", *words.split())
    claude.hears(CORRECTION)
    assert "billing" in (tags := engine.store.candidates.pending(engine.place)[0].tags)
    assert "spike" not in tags


def test_with_no_conversation_a_control_says_so(cli):
    assert "No conversation has run" in cli("conversation", "mode", "ignored", code=1).err


def test_a_control_says_when_no_agent_is_running_its_conversation(claude, cli):
    claude.starts()
    assert "No agent is running it" not in cli("conversation", "mode", "ignored").out
    assert cli.json("conversation", "mode", "ignored", "--thread", "typo")["running"] is False
    claude.ends()
    assert "No agent is running it" in cli("conversation", "--thread", claude.id).out


def test_the_last_recall_is_kept_and_quotes_nothing_forgotten(claude, cli, memory):
    claude.starts()
    assert "no recall yet" in cli("conversation", "last-recall", code=1).err
    record = memory.remember(PNPM).record
    claude.runs("npm install")
    snapshot = cli.json("conversation", "last-recall")
    assert snapshot["trigger"] == "action"
    assert snapshot["records"] == [
        {"id": record.id, "reason": "it speaks of the command", "text": PNPM}
    ]
    memory.forget(record.id)
    assert "pnpm" not in cli("conversation", "last-recall").out + cli("xray").out
    cli("config", "set", "capture.last_recall", "false")
    assert "capture.last_recall" in cli("conversation", "last-recall", code=1).err


@pytest.mark.parametrize(("mode", "announces"), [("normal", True), ("ignored", False)])
def test_a_fork_in_pi_announces_the_inbox_only_if_its_parent_would(pi, cli, mode, announces):
    parent, fork = Extension(), Extension()
    parent.bridge.on_start("parent", "parent.jsonl", None, again=False)
    parent.say(CORRECTION)
    cli("conversation", "mode", mode, "--thread", "parent")
    fork.bridge.on_start("fork", "fork.jsonl", "parent.jsonl", again=False)
    assert ("announce" in dict(fork.told)) is announces
