"""The line that sends an agent to an earlier conversation."""

import json

import pytest

from pi_memory.text.wrapper import strip_recalled
from tests.support.agents import ClaudeCode

SETTLED = (
    "The invoice export rounds half cents upward, and the auditors reconcile every ledger total "
    "against it. Which rounding should the invoice export use?",
    "Round half to even in the invoice export, so that ledger totals reconcile for the auditors.",
)
REOPENED = "The auditors say that ledger totals do not reconcile with the invoice export rounding."


@pytest.fixture
def earlier(cli, repo, tmp_path):
    host = ClaudeCode(cli, repo, tmp_path)
    host.talks(*SETTLED)
    return host.id


def test_only_the_first_real_prompt_gets_it_and_it_quotes_nothing(agent, earlier, cli):
    host = agent()
    host.starts()
    assert host.hears("Hello") == ""
    [line] = [it for it in host.hears(REOPENED).split("\n") if "session_search" in it]
    assert (earlier in line, "half" in host.sent, strip_recalled(line)) == (True, False, "")
    assert cli.json("xray", "--thread", host.id)["earlier"] == earlier
    assert host.hears(f"{REOPENED} Please look.") == ""


def test_a_conversation_about_something_else_gets_none_later(claude, earlier):
    assert claude.hears("Make the sidebar of the settings page collapse on narrow screens") == ""
    assert claude.hears(REOPENED) == ""


def test_pi_gets_it_too(pi, earlier):
    assert earlier in pi.recall({"key": "a", "prompt": REOPENED})["a"]["text"]
    assert earlier not in str(pi.recall({"key": "b", "prompt": f"{REOPENED} Please look."}))


@pytest.mark.parametrize(
    "words", [("config", "set", "recall.mode", "wakeup"), ("conversation", "mode", "ignored")]
)
def test_it_obeys_the_mode(claude, earlier, cli, words):
    cli(*words, "--thread", claude.id)
    assert "session_search" not in claude.hears(REOPENED)


@pytest.mark.parametrize("name", ['say "hi"\\n', "a\nb  c\x1b[2J", "x</pi-memory>", "\n" * 150])
def test_any_id_is_given_so_that_the_agent_can_pass_it_on(claude, cli, repo, tmp_path, name):
    host = ClaudeCode(cli, repo, tmp_path)
    host.id = f"id {name}."
    host.talks(*SETTLED)
    [line] = [it for it in claude.hears(REOPENED).split("\n") if "session_search" in it]
    given, _ = json.JSONDecoder().raw_decode(line, line.index('"'))
    assert (strip_recalled(line), claude.sent.count("</pi-memory>")) == ("", 1)
    assert "Round half to even" in cli("sessions", "read", given).out
