import json
import os

import pytest

from pi_memory.calls.tool_call import read_call
from pi_memory.exchange.transcripts.tool_calls import calls_in, newest_calls
from pi_memory.exchange.transcripts.transcript import open_transcript
from pi_memory.model.times import parse_time
from tests.support.transcripts import at, claude_line, codex_header, pi_header, save


def claude_call(second, command, **fields):
    block = {"type": "tool_use", "name": "Bash", "input": {"command": command}}
    return claude_line(second, "assistant", [block], **fields)


def pi_call(second, command):
    block = {"type": "toolCall", "name": "bash", "arguments": {"command": command}}
    message = {"role": "assistant", "content": [block]}
    return {"type": "message", "timestamp": at(second), "message": message}


def codex_call(**payload):
    moved = {"type": "turn_context", "payload": {"cwd": "/srv/web"}}
    return [
        codex_header(),
        moved,
        {"type": "response_item", "timestamp": at(2), "payload": payload},
    ]


def opened(path, entries, changed=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    save(path, entries)
    if changed:
        os.utime(path, (parse_time(at(changed)).timestamp(),) * 2)
    return open_transcript(path)


def commands(calls):
    return [call.arguments["command"] for call in calls]


@pytest.mark.parametrize(
    "entries",
    [
        [pi_header(cwd="/srv/web"), pi_call(2, "ls")],
        [claude_line(1, "user", "Look"), claude_call(2, "ls", cwd="/srv/web")],
        codex_call(type="function_call", name="exec_command", arguments=json.dumps({"cmd": "ls"})),
        codex_call(type="custom_tool_call", name="shell", input='{"command": ["ls"]}'),
        codex_call(type="local_shell_call", action={"type": "exec", "command": ["ls"]}),
    ],
)
def test_a_call_comes_with_its_time_and_folder(tmp_path, entries):
    [past] = calls_in(opened(tmp_path / "a.jsonl", entries))
    assert (past.time, past.folder) == (parse_time(at(2)), "/srv/web")
    assert [it.name for it in read_call(*past[:3]).programs] == ["ls"]


def test_the_newest_calls_span_files_forks_and_subagents(tmp_path):
    first = opened(tmp_path / "a.jsonl", [pi_header(), pi_call(1, "a"), pi_call(4, "d")], 4)
    fork = opened(tmp_path / "b.jsonl", [pi_header("pi-2"), pi_call(1, "a"), pi_call(2, "b")], 2)
    claude = opened(tmp_path / "c.jsonl", [claude_call(5, "e")], 5)
    opened(tmp_path / "c" / "subagents" / "agent-1.jsonl", [claude_call(3, "c")], 3)
    gone = opened(tmp_path / "d.jsonl", [pi_header()])
    gone.path.unlink()
    assert commands(newest_calls([first, fork, claude, gone], 10)) == list("edcba")
    assert commands(newest_calls([first, fork, claude], 2)) == list("ed")
    assert newest_calls([first], 0) == []


def test_a_file_older_than_enough_calls_is_not_read(tmp_path):
    new = opened(tmp_path / "a.jsonl", [pi_header(), pi_call(5, "new")], 5)
    old = opened(tmp_path / "b.jsonl", [pi_header(), pi_call(9, "would come first")], 1)
    assert commands(newest_calls([old, new], 1)) == ["new"]
