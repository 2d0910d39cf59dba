"""Copilot CLI, by the payloads and the transcript that the real program gives."""

import json

import pytest

from pi_memory.exchange.instructions.loaded import loaded_by
from pi_memory.exchange.transcripts.answers import copilot_answers
from pi_memory.operations.caller import in_calling_conversation
from tests.support.agents import BRITISH, CORRECTION, MIGRATIONS, PNPM
from tests.support.copilot import Copilot

INSTALL = "How do I install the dependencies?"


@pytest.fixture
def copilot(cli, repo):
    return Copilot(cli, repo)


def test_a_start_that_comes_with_a_prompt_leaves_the_briefing_to_it(copilot, cli, repo, memory):
    memory.remember(BRITISH)
    assert copilot.fire("SessionStart", source="new", initial_prompt="Hello") == ""
    assert (BRITISH in copilot.hears("Hello"), copilot.hears("Go on")) == (True, "")
    alone = Copilot(cli, repo)
    assert (BRITISH in alone.fire("SessionStart", source="new"), alone.hears("Hi")) == (True, "")


def test_after_compaction_the_next_call_brings_the_briefing(copilot, memory):
    memory.remember(BRITISH)
    copilot.hears("Hello")
    copilot.fire("PreCompact", trigger="auto")
    assert [BRITISH in copilot.calls("Bash", {"command": "ls"}) for _ in "12"] == [True, False]


def test_each_turn_is_stored_once_and_in_order_though_answers_are_written_late(copilot, said, cli):
    copilot.hears("Hello")
    copilot.saves("permission.completed", result={"feedback": "Not that file"})
    copilot.answers("Shall I use npm?")
    copilot.hears(CORRECTION)
    assert said(copilot.id) == ["Hello", "Not that file", "Shall I use npm?", CORRECTION]
    copilot.answers("Done.")
    copilot.ends()
    cli("import", "transcript", copilot.transcript, "--apply")
    assert said(copilot.id)[3:] == [CORRECTION, "Done."]


@pytest.mark.parametrize("line", [{"content": "/review"}, {"source": "agent-1"}])
def test_a_prompt_that_the_transcript_disowns_loses_the_users_trust(copilot, cli, line):
    copilot.hears("Hello")
    copilot.answers("Hi.")
    copilot.hears(CORRECTION, **line)
    copilot.answers("Done.")
    trust = [it["trust_class"] for it in cli.json("inbox")["candidates"]]
    assert trust == ["single_session_observation"]


def test_a_scheduled_prompt_and_a_host_that_the_agent_starts_teach_nothing(
    copilot, claude, inbox, monkeypatch
):
    copilot.hears(f"[Scheduled prompt #1]\n{CORRECTION}", source="schedule-1")
    copilot.answers("Done.")
    monkeypatch.setenv("COPILOT_AGENT_SESSION_ID", copilot.id)
    claude.hears(CORRECTION)
    assert inbox() == []


def test_a_fork_stays_off_the_record(copilot, cli, said):
    copilot.hears("Hello")
    cli("conversation", "mode", "read-only")
    copilot.hears("Between us")
    fork = copilot.forked()
    fork.hears(CORRECTION)
    fork.answers("Done.")
    fork.ends()
    assert said(fork.id) == []


def test_a_rewind_brings_back_what_it_took_and_nothing_that_was_skipped(copilot, cli, memory, said):
    memory.remember(BRITISH)
    empty = copilot.transcript.read_text()
    cli("config", "set", "capture.enabled", "false")
    copilot.hears("Between us")
    copilot.answers("Done.")
    cli("config", "set", "capture.enabled", "true")
    first = copilot.transcript.read_text().rpartition('{"type":"assistant')[0]
    memory.remember(PNPM)
    assert PNPM in copilot.hears(INSTALL)
    copilot.answers("At length. " * 200)
    copilot.hears("Go on")

    for kept, expected in ((first, [True, False]), (empty, [True, True])):
        copilot.transcript.write_text(kept)
        copilot.saves("session.info", infoType="rewind")
        block = copilot.hears(INSTALL)
        assert [PNPM in block, BRITISH in block] == expected
    copilot.answers("Again.")
    copilot.ends()
    assert ("Between us" in said(copilot.id), said(copilot.id)[-1]) == (False, "Again.")


@pytest.mark.parametrize(
    ("tool", "arguments", "decision"),
    [
        ("Write", {"path": "db/a.py", "file_text": "x"}, "deny"),
        ("Edit", {"path": "db/a.py", "old_str": "a", "new_str": "b"}, "deny"),
        ("Edit", "*** Begin Patch\n*** Add File: db/a.py\n+x\n*** End Patch", "deny"),
        ("Edit", {"command": "insert", "path": "db/a.py", "new_str": "b"}, "deny"),
        ("Edit", {"command": "view", "path": "db/a.py"}, None),
        ("Read", {"path": "db/a.py"}, None),
    ],
)
def test_its_file_tools_meet_guards(copilot, cli, memory, tool, arguments, decision):
    rule = memory.remember(MIGRATIONS).record.id
    cli("guard", "add", rule, "--edit", "db/**", "--level", "block")
    copilot.calls(tool, arguments)
    assert copilot.output.get("hookSpecificOutput", {}).get("permissionDecision") == decision


def test_a_notice_is_a_line_of_progress_before_the_answer(copilot, cli, repo, monkeypatch):
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(repo))
    payload = json.dumps({**copilot.common(), "prompt": CORRECTION})
    assert cli("hook", "claude-code", "UserPromptSubmit", stdin=payload).out == ""
    lines = cli("hook", "copilot", "UserPromptSubmit", stdin=payload).out.splitlines()
    notice, answer = map(json.loads, lines)
    assert (notice["type"], "noted" in notice["message"]) == ("progress", True)
    assert "memory_write" in answer["additionalContext"]


def test_a_tool_call_belongs_to_the_conversation_that_started_the_server(
    claude, copilot, cli, repo, engine, monkeypatch
):
    for each in (claude, copilot, Copilot(cli, repo)):
        each.hears("Hello")
    monkeypatch.setenv("COPILOT_AGENT_SESSION_ID", copilot.id)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", claude.id)
    assert in_calling_conversation(engine, None).thread == copilot.id


def test_of_a_form_only_what_was_typed_is_the_users(copilot, inbox):
    fields = {"runner": {"enum": ["always jest"]}, "why": {"default": "never mocha"}, "more": {}}
    form = {"message": "Which?", "requestedSchema": {"properties": fields}}
    given = f"User responded: runner=always jest, why=never mocha, more={CORRECTION}"
    assert copilot_answers(form, given) == CORRECTION
    copilot.hears("Hello")
    result = {"result_type": "success", "text_result_for_llm": given}
    copilot.fire("PostToolUse", tool_name="AskUserQuestion", tool_input=form, tool_result=result)
    assert len(inbox()) == 1


def test_it_loads_several_hosts_files_and_its_system_prompt_has_the_last_word(make_repo, copilot):
    loaded = ["AGENTS.md", "GEMINI.md", "a/CLAUDE.md", ".github/copilot-instructions.md"]
    loaded += [".claude/rules/all.md", ".github/instructions/all.instructions.md"]
    files = {name: f"The rule of {name}." for name in (*loaded, "CLAUDE.local.md", "a/b/AGENTS.md")}
    files[".github/instructions/py.instructions.md"] = "---\napplyTo: '**/*.py'\n---\nA rule."
    root = make_repo("site", files)

    def names(**more):
        found = loaded_by("copilot", root / "a", transcript=str(copilot.transcript), **more)
        return {it.path.removeprefix(f"{root}/") for it in found}

    assert (names(), names(subagent_type="explore")) == (set(loaded), set())
    copilot.saves("system.message", content=f"You are an agent. {files['GEMINI.md']}")
    assert names() == {"GEMINI.md"}


def test_a_run_that_the_transcript_shows_to_be_headless_loses_the_users_trust(copilot, cli):
    copilot.hears("Hello")
    copilot.saves("system.message", content="You are running in non-interactive mode and so on.")
    copilot.answers("Done.")
    copilot.ends()
    copilot.hears(CORRECTION)
    copilot.ends()
    trust = [it["trust_class"] for it in cli.json("inbox")["candidates"]]
    assert trust == ["single_session_observation"]


def test_a_guard_is_tried_on_its_past_calls(copilot, cli, memory):
    copilot.saves("tool.execution_start", toolName="bash", arguments={"command": "npm install"})
    copilot.saves("tool.execution_start", toolName="create", arguments={"path": "yarn.lock"})
    rule = memory.remember(PNPM).record.id
    cli("guard", "add", rule, "--command", "npm")
    tested = cli.json("guard", "test", rule)
    assert (tested["calls"], len(tested["hits"])) == (2, 1)
