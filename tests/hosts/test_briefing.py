"""When a host is sent the briefing, and what it is spared."""

import json

import pytest

from pi_memory.model.errors import StoreLocked
from pi_memory.operations.delivery import Sender
from pi_memory.retain.conversation import find
from pi_memory.text.wrapper import GUIDANCE, POLICY, WARNINGS
from tests.support.agents import BRITISH, MIGRATIONS, PNPM, ClaudeCode, Codex, Cursor

COMMENTS = "Never add comments that only restate the code."
INSTALL = "Install lodash as a dependency with npm"


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda kind: kind.host)
def with_subagents(request, cli, repo, tmp_path):
    return request.param(cli, repo, tmp_path)


def start_subagent(host, name="agent-1", kind="general-purpose"):
    return host.fire("SubagentStart", agent_id=name, agent_type=kind)


def test_a_taught_rule_comes_at_the_start_once_and_again_after_compaction(agent, memory):
    memory.remember(COMMENTS)
    host = agent()
    assert COMMENTS in host.starts()
    assert host.hears("Remove the comments that restate the code") == ""
    host.compacts()
    again = host.runs("ls") if isinstance(host, Cursor) else host.starts("compact")
    assert (COMMENTS in again, host.sent.count(GUIDANCE)) == (True, 1)
    assert host.hears("Carry on") + host.runs("ls") == ""


def test_without_a_start_after_compaction_the_next_prompt_brings_it(agent, memory):
    memory.remember(COMMENTS)
    memory.remember("Amounts are whole cents.", paths=["billing/**"])
    host = agent()
    host.starts()
    host.compacts()
    block = host.hears("Round the amounts in billing/tax.py")
    assert (COMMENTS in block, "whole cents" in block) == (True, True)
    assert (block.count("<pi-memory>"), host.hears("Carry on")) == (1, "")


def test_a_resumed_conversation_gets_only_what_was_taught_meanwhile(claude, memory):
    memory.remember(COMMENTS)
    claude.starts()
    assert (claude.starts("resume"), claude.sent) == ("", "")
    memory.remember(BRITISH)
    block = claude.starts("resume")
    assert (BRITISH in block, COMMENTS in block) == (True, False)


@pytest.mark.parametrize("change", ["edit", "supersede"])
def test_what_takes_a_briefed_rules_place_comes_with_the_next_prompt(claude, memory, change):
    old = memory.remember(BRITISH).record.id
    memory.remember(COMMENTS)
    claude.starts()
    new = "Answer in American English."
    memory.edit(old, new) if change == "edit" else memory.remember(new, supersede=old)
    block = claude.hears("Carry on")
    assert (new in block, COMMENTS in block, claude.hears("Go on")) == (True, False, "")


def test_a_briefed_rule_that_comes_into_doubt_is_sent_again_once_as_a_warning(claude, memory):
    old = memory.remember("Always use tabs for indentation.").record.id
    claude.starts()
    memory.remember("Never use tabs for indentation.")
    block = claude.hears("Should I indent with tabs?")
    assert block.index("Warnings") < block.index(f"- [{old}]")
    assert claude.hears("So, tabs for indentation?") == ""


def test_an_ignored_conversation_is_briefed_only_once_memory_is_on(with_subagents, memory, cli):
    host = with_subagents
    memory.remember(COMMENTS)
    cli("conversation", "mode", "ignored", "--thread", host.id)
    assert host.starts() + start_subagent(host) + host.hears("Hello") == ""
    cli("conversation", "mode", "read-only", "--thread", host.id)
    assert COMMENTS in host.hears("Carry on")
    assert GUIDANCE not in host.sent


def test_a_mode_without_records_briefs_nobody(with_subagents, memory, cli):
    memory.remember(COMMENTS)
    cli("config", "set", "recall.mode", "policy_only")
    for block in (with_subagents.starts(), start_subagent(with_subagents)):
        assert (POLICY in block, COMMENTS in block) == (True, False)
    assert with_subagents.hears("Carry on") == ""


def test_each_subagent_is_briefed_for_itself(with_subagents, memory, cli, said):
    host = with_subagents
    memory.remember(PNPM)
    host.starts()
    for name in ("agent-1", "agent-2"):
        assert start_subagent(host, name) == host.sent == cli.json("briefing")["text"]
    assert host.runs("npm install", agent_id="agent-1") == ""
    assert PNPM in host.fire("SessionStart", source="compact", agent_id="agent-1")

    memory.remember(MIGRATIONS)
    task = "No, we always write a database migration with npm installed"
    block = host.fire("UserPromptSubmit", prompt=task, agent_id="agent-2")
    assert (MIGRATIONS in block, PNPM in block, said(host.id)) == (True, False, [])
    assert MIGRATIONS in host.hears("Write a database migration")


def test_a_forked_subagent_is_not_told_what_it_has_inherited(with_subagents, memory, tmp_path):
    host, fork = with_subagents, {"agent_id": "agent-1", "agent_type": "fork"}
    memory.remember(COMMENTS)
    briefing = host.starts()
    if isinstance(host, Codex):
        (own := tmp_path / "fork.jsonl").write_text(json.dumps({"copied": briefing}))
        fork |= {"agent_type": "default", "transcript_path": str(own)}
    memory.remember(BRITISH)
    block = host.fire("SubagentStart", **fork)
    assert (BRITISH in block, COMMENTS in block) == (True, False)
    assert (
        host.fire("UserPromptSubmit", prompt="Remove comments that restate the code", **fork) == ""
    )
    assert COMMENTS in host.fire("SessionStart", source="compact", **fork)


def test_a_subagents_file_does_not_become_the_conversations(cli, repo, tmp_path, memory, engine):
    memory.remember(COMMENTS)
    (codex := Codex(cli, repo, tmp_path)).starts()
    own = str(tmp_path / "subagent.jsonl")
    assert COMMENTS in codex.fire("SubagentStart", agent_id="agent-1", transcript_path=own)
    assert find(engine, codex.id).transcript == str(codex.transcript)


def test_cursor_is_spared_a_rule_that_it_has_attached(cli, repo, tmp_path, memory):
    (repo / "CLAUDE.md").write_text(PNPM)
    cli("import", "instructions", "CLAUDE.md", "--apply")
    cli("approve", "--all")
    (cursor := Cursor(cli, repo, tmp_path)).starts()
    attached = [{"type": "rule", "file_path": "CLAUDE.md"}, {"type": "rule"}, None]
    assert cursor.fire("beforeSubmitPrompt", prompt=INSTALL, attachments=attached) == ""
    assert PNPM in cursor.hears(INSTALL)


def test_what_a_host_has_loaded_goes_only_to_the_others(cli, repo, tmp_path, memory):
    (repo / "CLAUDE.md").write_text(f"# Rules\n\n- {PNPM}\n- {COMMENTS}\n")
    cli("import", "instructions", "CLAUDE.md", "--apply")
    cli("approve", "--all")
    comments = memory.remember(COMMENTS).record.id
    codex, claude = Codex(cli, repo, tmp_path), ClaudeCode(cli, repo, tmp_path)
    assert (COMMENTS in codex.starts(), PNPM in codex.hears(INSTALL)) == (True, True)
    assert claude.starts() + claude.hears(INSTALL) == ""

    for query in ((), (INSTALL, "--thread", claude.id), (INSTALL, "--host", "claude-code")):
        assert cli.json("xray", *query)["omission_reasons"] == {"in_host_file": 2}
    why = cli.json("xray", "--briefing", "--host", "claude-code", "--why", comments)["why"]
    assert why["detail"] == "The host has loaded CLAUDE.md, which says this."
    # This kind of subagent is not given the file.
    assert (start_subagent(claude), COMMENTS in start_subagent(claude, "2", "Explore")) == (
        "",
        True,
    )


class Branching(ClaudeCode):
    """With each line's parent, as the real program writes it."""

    leaf = None

    def saves(self, role, text):
        uuid = f"{role}-{self.transcript.stat().st_size if self.transcript.exists() else 0}"
        line = {"type": role, "message": {"role": role, "content": text}, "sessionId": self.id}
        self.writes(line | {"uuid": uuid, "parentUuid": self.leaf})
        self.leaf = uuid


@pytest.fixture
def rewindable(cli, repo, tmp_path, memory):
    """A conversation that was sent a rule with its second prompt, and the leaf before that."""
    memory.remember(COMMENTS)
    host = Branching(cli, repo, tmp_path)
    host.starts()
    memory.remember(PNPM)
    host.talks("Hello")
    before = host.leaf
    assert PNPM in host.hears(INSTALL)
    host.answers("Done.")
    return host, before


def test_without_a_rewind_nothing_is_sent_again(rewindable):
    host, _ = rewindable
    assert host.hears(INSTALL) + host.runs("ls") + host.runs("npm install") == ""


@pytest.mark.parametrize("then", ["an action", "a prompt", "a resume"])
def test_after_a_rewind_a_rule_counts_as_unsent_and_the_briefing_stays(rewindable, then):
    host, host.leaf = rewindable
    if then == "a resume":
        assert PNPM in host.starts("resume")
    else:
        host.hears(INSTALL)
        assert PNPM in (host.runs("ls") if then == "an action" else host.hears(INSTALL))
    assert COMMENTS not in host.sent
    assert host.runs("npm install") == ""


def test_a_rewind_past_the_start_brings_the_briefing_again(rewindable):
    host, _ = rewindable
    host.leaf = None
    host.hears("Hello again")
    assert COMMENTS in host.hears("Carry on")


@pytest.mark.parametrize("kept", [True, False])
def test_codex_is_briefed_again_if_its_new_file_starts_before_the_briefing(
    cli, repo, tmp_path, memory, kept
):
    memory.remember(COMMENTS)
    host = Codex(cli, repo, tmp_path)
    host.saves("user", "Hello")
    size = host.transcript.stat().st_size
    host.writes({"type": "response_item", "payload": {"content": host.starts()}})
    base = {"end_byte_offset": host.transcript.stat().st_size if kept else size}
    host.transcript = tmp_path / "rewound.jsonl"
    host.writes({"type": "session_meta", "payload": {"id": host.id, "history_base": base}})
    assert (COMMENTS in host.starts("resume")) is not kept


def test_codex_is_briefed_again_after_a_rollback(cli, repo, tmp_path, memory):
    memory.remember(COMMENTS)
    host = Codex(cli, repo, tmp_path)
    host.starts()
    host.talks("Hello")
    host.writes({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}})
    assert (COMMENTS in host.hears("Hello again"), host.hears("Carry on")) == (True, "")


def test_pi_keeps_its_briefing_until_a_line_of_it_no_longer_stands(pi, memory, repo):
    old = memory.remember(BRITISH).record.id
    first = pi.bridge.on_brief(None, [])
    memory.remember(COMMENTS)
    assert BRITISH in first["text"]
    assert pi.bridge.on_brief(json.loads(json.dumps(first)), []) == first

    memory.edit(old, "Answer in American English.")
    second = pi.bridge.on_brief(first, [])["text"]
    assert (BRITISH in second, "American" in second, COMMENTS in second) == (False, True, True)
    (repo / "NOTES.md").write_text(COMMENTS)
    assert (
        COMMENTS
        not in pi.bridge.on_brief(None, [{"path": str(repo / "NOTES.md"), "text": COMMENTS}])[
            "text"
        ]
    )
    assert "in_host_file" in pi.run("memory-recall-xray --briefing")
    pi.run("memory-mode ignored")
    assert pi.bridge.on_brief(first, [])["text"] == ""


TABS, NO_TABS = "Always use tabs for indentation.", "Never use tabs for indentation."


def test_a_briefed_rule_is_a_warning_while_it_is_in_conflict_and_a_rule_afterwards(
    claude, memory, cli
):
    old = memory.remember(TABS).record.id
    claude.starts()
    new = memory.remember(NO_TABS).record.id
    warned = claude.hears("Carry on")
    assert (WARNINGS in warned, TABS in warned, NO_TABS in warned) == (True, True, True)
    assert claude.hears("Fix the indentation: tabs or spaces?") == ""
    cli("supersede", new, old)
    settled = claude.hears("Go on")
    assert (WARNINGS in settled, TABS in settled, NO_TABS in settled) == (False, True, False)


@pytest.mark.parametrize("then", ["reject", "replace"])
def test_a_briefed_rule_that_is_taken_back_elsewhere_is_a_warning_until_review(
    claude, memory, cli, repo, tmp_path, then
):
    rule = memory.remember(PNPM).record.id
    claude.starts()
    Codex(cli, repo, tmp_path).hears("Forget what I said about pnpm.")
    assert claude.hears("Carry on") == ""
    if then == "reject":
        assert WARNINGS in claude.hears(INSTALL)
        memory.reject(memory.inbox()[0].id)
    else:
        memory.remember(BRITISH, supersede=rule)
    block = claude.hears("Go on")
    assert (WARNINGS in block, {"reject": PNPM, "replace": BRITISH}[then] in block) == (False, True)


def test_pis_briefing_follows_a_conflict(pi, memory, cli):
    old = memory.remember(TABS).record.id
    first = pi.bridge.on_brief(None, [])
    new = memory.remember(NO_TABS).record.id
    second = pi.bridge.on_brief(first, [])
    assert [it["tier"] for it in second["entries"]] == ["warning", "warning"]
    memory.remember(COMMENTS)
    assert pi.bridge.on_brief(second, []) == second
    cli("supersede", new, old)
    assert {it["tier"] for it in pi.bridge.on_brief(second, [])["entries"]} == {"taught"}


def test_a_start_that_is_cut_short_leaves_the_briefing_to_the_next_prompt(
    claude, memory, cli, monkeypatch
):
    def interrupted(*_, **__):
        raise StoreLocked("The store is locked.")

    memory.remember(COMMENTS)
    with monkeypatch.context() as patched:
        patched.setattr(Sender, "briefing", interrupted)
        assert cli("hook", claude.host, "SessionStart", stdin=json.dumps(claude.common())).out == ""
    assert (COMMENTS in claude.hears("Hello"), claude.hears("Carry on")) == (True, "")
