"""Only a prompt that a person typed teaches anything."""

import json

import pytest

from pi_memory.model.enums import Target, TrustClass
from pi_memory.operations.agent import write_quoting
from tests.support.agents import CORRECTION, PNPM, ClaudeCode, Codex, Cursor

INSTALL = "Install lodash as a dependency with npm"
SDK = {"CLAUDE_CODE_ENTRYPOINT": "sdk-ts", "CLAUDE_CODE_SESSION_ATTENDED": "0"}


def line(text, **fields):
    return {"type": "user", "sessionId": "s", "message": {"content": text}, **fields}


def header(**payload):
    return {"type": "session_meta", "payload": payload}


def typed(engine, host):
    turns = engine.store.turns.of(engine.place, host.id)
    return [turn.typed for turn in turns if turn.role == "user"]


@pytest.mark.parametrize(
    ("kind", "variables", "by_person"),
    [
        (ClaudeCode, {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}, False),
        (ClaudeCode, {"CLAUDE_CODE_SESSION_ATTENDED": "0"}, False),
        (ClaudeCode, SDK, True),
        # That process, like a `claude -p` below a front end, is sent no stream of prompts.
        (ClaudeCode, SDK | {"CLAUDE_PID": "1"}, False),
        (ClaudeCode, {"PI_SESSION_ID": "outer"}, False),
        (Codex, {"CODEX_THREAD_ID": "outer"}, False),
        (Cursor, {"CLAUDE_CODE_SESSION_ID": "outer"}, False),
    ],
)
def test_the_environment_tells_who_prompts(
    kind, variables, by_person, cli, repo, tmp_path, monkeypatch, engine, inbox
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    (host := kind(cli, repo, tmp_path)).hears(CORRECTION)
    host.answers("Done.")
    assert (typed(engine, host), bool(inbox())) == ([by_person], by_person)


@pytest.mark.parametrize(
    ("originator", "trigger", "by_person"),
    [("codex_exec", None, False), ("codex_exec", "user", True), ("codex_sdk_ts", "exec", True)],
)
def test_codexs_transcript_tells_who_prompts(
    originator, trigger, by_person, cli, repo, tmp_path, engine, inbox
):
    codex = Codex(cli, repo, tmp_path)
    codex.writes(header(id=codex.id, source="exec", originator=originator))
    started = {"type": "task_started", "turn_attribution": {"turn_trigger": trigger}}
    codex.writes({"type": "event_msg", "payload": started})
    codex.talks(CORRECTION)
    assert (typed(engine, codex), bool(inbox())) == ([by_person], by_person)


def test_cursors_background_agent_teaches_nothing(cli, repo, tmp_path, inbox):
    cursor = Cursor(cli, repo, tmp_path)
    cursor.fire("sessionStart", is_background_agent=True)
    cursor.hears(CORRECTION)
    assert inbox() == []


def test_an_import_marks_a_headless_prompt(claude, cli, engine, inbox):
    claude.writes(line(CORRECTION, sessionId=claude.id, entrypoint="sdk-cli"))
    cli("import", "transcript", str(claude.transcript), "--apply")
    assert (typed(engine, claude), inbox()) == ([False], [])


@pytest.mark.parametrize("agent_writes", [False, True])
def test_what_the_transcript_disowns_is_withdrawn(agent_writes, claude, engine, memory):
    claude.fire("UserPromptSubmit", prompt=CORRECTION)
    if agent_writes:
        here, text = engine.at(thread=claude.id), "Always use pnpm, never npm."
        write_quoting(here, text, Target.LONG_TERM, CORRECTION, engine.place.scope)
        assert [it.text for it in engine.store.candidates.pending(engine.place)] == [text]
    assert "pnpm" in memory.context(INSTALL).text

    claude.writes(line(CORRECTION, isMeta=True, promptSource="system"))
    claude.writes(line("A skill's text, which no hook heard.", isMeta=True))
    claude.answers("Done.")

    (candidate,) = engine.store.candidates.pending(engine.place)
    assert candidate.trust_class is TrustClass.SINGLE_SESSION_OBSERVATION
    assert ("pnpm" in memory.context(INSTALL).text, typed(engine, claude)) == (False, [False])


def test_a_scheduled_prompt_is_no_repeat(claude, engine, memory):
    memory.remember(text := "Always install with pnpm, never npm.")
    claude.fire("UserPromptSubmit", prompt=text)
    assert engine.store.reinforcements.count(repeat=True) == 1
    claude.writes(line(text, promptSource="system"))
    claude.answers("Done.")
    assert engine.store.reinforcements.count(repeat=True) == 0


def test_a_scheduled_copy_takes_nothing_from_what_the_person_said(claude, memory):
    claude.talks(CORRECTION)
    claude.fire("UserPromptSubmit", prompt=CORRECTION)
    claude.writes(line(CORRECTION, promptSource="system"))
    claude.answers("Done.")
    assert "pnpm" in memory.context(INSTALL).text


def answered(answer):
    options = [{"label": "Always use npm, never yarn"}, {"label": "Bun"}]
    return {
        "questions": [{"question": "Which?", "options": options}],
        "answers": {"Which?": answer},
    }


@pytest.mark.parametrize(
    ("tool", "answer", "words"),
    [
        ("AskUserQuestion", PNPM, [PNPM]),
        ("AskUserQuestion", f"Always use npm, never yarn, Bun, {PNPM}", [PNPM]),
        ("AskUserQuestion", "Always use npm, never yarn", []),
        ("mcp__forms__ask", PNPM, []),
    ],
)
@pytest.mark.parametrize("hook_hears", [True, False])
def test_the_typed_part_of_an_answer_is_one_turn(tool, answer, words, hook_hears, claude, said):
    call = {"type": "tool_use", "id": "call_1", "name": tool}
    claude.writes(line([call], type="assistant"))
    if hook_hears:
        claude.fire("PostToolUse", tool_name=tool, tool_response=answered(answer))
        assert said(claude.id) == words
    result = {"type": "tool_result", "tool_use_id": "call_1"}
    claude.writes(line([result], toolUseResult=answered(answer)))
    claude.answers("Done.")
    assert said(claude.id) == [*words, "Done."]


def test_a_note_on_codexs_question_is_read_from_its_transcript(cli, repo, tmp_path, said):
    codex = Codex(cli, repo, tmp_path)
    codex.hears("Set it up")
    output = json.dumps({"answers": {"tool": {"answers": ["Bun", f"user_note: {PNPM}"]}}})
    for payload in ({"name": "request_user_input"}, {"output": output}):
        codex.writes({"type": "response_item", "payload": {"call_id": "call_1", **payload}})
    codex.answers("Done.")
    assert said(codex.id) == ["Set it up", PNPM, "Done."]
