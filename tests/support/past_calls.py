"""Transcripts of tool calls, saved where each host keeps its own."""

import json
from pathlib import Path

from tests.support.transcripts import at, claude_line, codex_header, pi_header, save


def claude_calls(cwd, *calls, name="claude-1", start=1, **fields):
    """Each call is a command, or a tool's name and its arguments."""
    uses = (("Bash", {"command": it}) if isinstance(it, str) else it for it in calls)
    blocks = ([{"type": "tool_use", "name": tool, "input": given}] for tool, given in uses)
    return [
        claude_line(second, "assistant", block, cwd=str(cwd), sessionId=name, **fields)
        for second, block in enumerate(blocks, start)
    ]


def in_claude(entries):
    folder = Path.home() / ".claude" / "projects" / "shop"
    return save(folder / f"{entries[0]['sessionId']}.jsonl", entries)


def in_pi(cwd, *commands, name="pi-1", start=1, **header):
    entries = [pi_header(name, str(cwd)) | header]
    for second, command in enumerate(commands, start):
        block = {"type": "toolCall", "name": "bash", "arguments": {"command": command}}
        message = {"role": "assistant", "content": [block]}
        entries.append({"type": "message", "timestamp": at(second), "message": message})
    return save(Path.home() / ".pi" / "agent" / "sessions" / "shop" / f"t_{name}.jsonl", entries)


def in_codex(cwd, *commands, start=1):
    entries = [codex_header(cwd=str(cwd))]
    for second, command in enumerate(commands, start):
        given = json.dumps({"cmd": command})
        payload = {"type": "function_call", "name": "exec_command", "arguments": given}
        entries.append({"type": "response_item", "timestamp": at(second), "payload": payload})
    return save(Path.home() / ".codex" / "sessions" / "rollout-codex-1.jsonl", entries)
