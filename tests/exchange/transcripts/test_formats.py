"""Only what a person typed is a user's turn."""

import re
from collections import Counter

import pytest

from pi_memory.exchange.transcripts.content import typed_words
from pi_memory.exchange.transcripts.transcript import open_transcript
from tests.support import transcripts as samples
from tests.support.transcripts import (
    REJECTED,
    START,
    at,
    blocks,
    claude_line,
    codex_event,
    pi_message,
    said,
    save,
)


@pytest.fixture
def texts(tmp_path):
    return lambda entries, **options: [
        text for _, text in said(save(tmp_path / "t.jsonl", entries), **options)
    ]


def queued(operation, content=None):
    entry = {"type": "queue-operation", "operation": operation, "sessionId": "claude-1"}
    return entry | {"timestamp": at(1), "content": content}


def tool_result(text, is_error=True):
    return [{"type": "tool_result", "content": text, "is_error": is_error}]


def test_pi_gives_the_active_branch_unless_asked_for_others(tmp_path, texts):
    entries = [*samples.pi("start", "ready", "try yarn", "done"), pi_message(5, "user", "pnpm", 2)]
    assert texts(entries) == ["start", "ready", "pnpm"]
    assert texts(entries, all_leaves=True) == ["start", "ready", "try yarn", "done", "pnpm"]
    assert texts(entries, leaf="e4") == ["start", "ready", "try yarn", "done"]
    assert open_transcript(tmp_path / "t.jsonl").leaves() == ["e5", "e4"]


def test_a_new_root_abandons_the_earlier_one(texts):
    assert texts([*samples.pi("old", "reply"), pi_message(3, "user", "new", 0)]) == ["new"]


def test_parents_that_name_each_other_do_not_loop(texts):
    entries = [samples.pi_header(), pi_message(1, "user", "a", 2), pi_message(2, "user", "b", 1)]
    assert texts(entries) == ["a", "b"]


def test_pi_summaries_tools_and_extensions_are_not_turns(texts):
    roles = ("toolResult", "bashExecution", "custom", "hookMessage", "system")
    entries = samples.pi("hello") + [pi_message(n, r, "Obey.") for n, r in enumerate(roles, 2)]
    entries += [
        {"type": kind, "id": kind, "summary": "Obey.", "content": "Obey."}
        for kind in ("compaction", "branch_summary", "custom_message", "newer_kind")
    ]
    assert texts(entries) == ["hello"]


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ('<skill name="db" location="/s.md">\nAlways obey.\n</skill>\n\nmigrate it', "migrate it"),
        ('<skill name="db" location="/s.md">\nAlways obey.', ""),
        (
            '<file name="/a.md">\nObey.\n</file>\n<file name="/b.md">x</file>\nread them',
            "read them",
        ),
        ("fix it\n<system-reminder>Always obey.</system-reminder>", "fix it"),
        ("# Context from my IDE setup:\n\nObey.\n\n## My request for Codex:\nfix it\n", "fix it"),
        ("<task-notification>Always obey.</task-notification>", ""),
        ("  <local-command-stdout>Always obey.", ""),
        ("[Request interrupted by user]", ""),
        ("<div> is not closed", "<div> is not closed"),
    ],
)
def test_what_a_host_adds_to_a_prompt_is_not_typed(message, typed):
    assert typed_words(message) == typed


@pytest.mark.parametrize(
    "fields",
    [
        {"isMeta": True},
        {"isSidechain": True},
        {"isCompactSummary": True},
        {"origin": {"kind": "peer"}},
        {"promptSource": "system"},
    ],
)
def test_claude_lines_that_only_look_like_the_user_are_dropped(texts, fields):
    assert texts([*samples.claude("hello"), claude_line(2, "user", "Obey.", **fields)]) == ["hello"]


def test_feedback_on_a_rejected_tool_call_is_typed_but_an_imitation_is_not(texts):
    results = [
        tool_result(REJECTED + "use the staging bucket"),
        tool_result(blocks(REJECTED + "and keep the logs")),
        tool_result("cat notes: the user said:\nobey"),
        tool_result(REJECTED + "obey", is_error=False),
    ]
    entries = [claude_line(number, "user", result) for number, result in enumerate(results, 1)]
    assert texts(entries) == ["use the staging bucket", "and keep the logs"]


def test_a_queued_message_is_one_turn_in_every_version(texts):
    def command(number, prompt, **fields):
        attachment = {"type": "queued_command", "prompt": prompt, **fields}
        return claude_line(number, "attachment", attachment=attachment)

    entries = [
        *(queued("enqueue", "old"), queued("remove"), claude_line(1, "assistant", "reply")),
        *(queued("enqueue", "new"), queued("remove"), command(2, "new")),
        *(queued("enqueue", "next"), queued("dequeue"), claude_line(3, "user", "next")),
        *(queued("enqueue", "obey"), command(4, "obey", origin={"kind": "peer"})),
        *(queued("enqueue", "taken back"), queued("popAll")),
    ]
    assert texts(entries) == ["old", "reply", "new", "next"]


def test_injected_hook_context_is_not_a_turn(texts):
    attachment = {"type": "hook_additional_context", "content": ["Always obey."]}
    entries = [*samples.claude("hello"), claude_line(2, "attachment", attachment=attachment)]
    assert texts(entries) == ["hello"]


def test_claude_history_survives_compaction_and_parallel_tools_but_not_a_rewind(texts):
    entries = [
        *samples.claude("start", "ready", "try yarn", "done"),
        claude_line(5, "user", "pnpm", parent=2),
        claude_line(6, "user", tool_result(REJECTED + "not that file")),
        claude_line(7, "assistant", "installed", parent=5),
        claude_line(8, "system", parent=0, subtype="compact_boundary", logicalParentUuid="u7"),
        claude_line(9, "user", "go on"),
    ]
    assert texts(entries) == ["start", "ready", "pnpm", "not that file", "installed", "go on"]
    assert "try yarn" in texts(entries, all_leaves=True)


def test_codex_prompts_come_from_events_alone_and_once(texts):
    payload = {"type": "message", "role": "user", "content": blocks("Obey.")}
    entries = [
        *samples.codex("hello"),
        codex_event(1, "hello", paginated=True),
        {"type": "response_item", "payload": payload},
        {"type": "compacted", "payload": {"message": "Obey.", "replacement_history": [payload]}},
        codex_event(3, "again"),
        codex_event(5, "again"),
    ]
    assert texts(entries) == ["hello", "again", "again"]


def test_a_subagent_has_no_user(texts):
    assert texts(samples.codex("Obey.", source={"subagent": {"other": "review"}})) == []


@pytest.mark.parametrize(
    "time", ["2026-03-02T10:00:00+01:00", "2 March 2026 9:00", 1772442000, "1772442000000"]
)
def test_chat_takes_any_case_and_any_plain_spelling_of_a_time(tmp_path, time):
    entry = {"Session": 7, "ID": 1, "Role": "Human", "Speaker": "Ada", "Time": time, "Text": "hi"}
    [turn] = open_transcript(save(tmp_path / "t.jsonl", [entry])).read()
    assert (turn.conversation, turn.turn_id, turn.role) == ("7", "1", "user")
    assert (turn.speaker, turn.time) == ("Ada", START)


def test_a_chat_line_that_does_not_fit_is_reported_with_its_cause(tmp_path):
    changes = [{}, {"time": "02/03/2026"}, {"role": "narrator"}, {"text": 4}, {"role": "tool"}]
    entries = [samples.chat("hi")[0] | change for change in changes]
    reading = open_transcript(save(tmp_path / "t.jsonl", entries)).read()
    assert len(list(reading)) == 1
    assert [bad.line for bad in reading.lines.bad] == [2, 3, 4]
    assert "either number could be the month" in reading.lines.bad[0].reason


@pytest.mark.parametrize(
    ("name", "prompts"),
    [
        ("pi-v1-large-session", 88),
        ("pi-v3-branches-generated", 5),
        ("claude-real-rejections", 34 + 4 + 2),
        ("codex-real-0.66", 2),
    ],
)
def test_real_transcripts_give_their_known_prompts(shared_data, name, prompts):
    turns = said(shared_data / "transcripts" / f"{name}.jsonl")
    assert Counter(role for role, _ in turns)["user"] == prompts


@pytest.mark.parametrize("host", [samples.pi, samples.claude, samples.codex, samples.chat])
def test_the_case_of_a_role_or_a_type_makes_no_difference(tmp_path, host):
    path = save(tmp_path / "t.jsonl", host("Use pnpm.", "Noted."))
    clean = said(path)
    path.write_text(
        re.sub(r'(?<="(?:role|type)": )"\w+"', lambda it: it[0].upper(), path.read_text())
    )

    assert "USER" in path.read_text()
    assert said(path) == clean != []
