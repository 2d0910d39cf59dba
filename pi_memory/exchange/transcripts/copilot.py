"""Copilot CLI's `events.jsonl`. A subagent's events are in it too, marked with `agentId`."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from pi_memory.exchange.transcripts.answers import copilot_answers
from pi_memory.exchange.transcripts.content import prompt_in, reply_in, time_in
from pi_memory.exchange.transcripts.lines import Entry, Lines, text_at, value_at
from pi_memory.exchange.transcripts.tail import Tail
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.turn import Role, Turn

_HEADLESS = "running in non-interactive mode"
_INTRODUCTION_CHARS = 300
_LOOK_BACK_BYTES = 1 << 20
_LAG_SECONDS = 0.5
_POLL_SECONDS = 0.02
_ADDED_BY_HOOKS = '\n\nTool "ask_user" succeeded. '
_PARENT = re.compile(r"\(([0-9a-f-]{36})\) as ")


def turns(
    entries: Iterable[Entry], conversation: str, attended: bool, unspoken: bool
) -> Iterator[Turn]:
    """`unspoken` adds what a prompt hook heard and nobody typed, as untyped turns."""
    waiting: list[Turn] = []
    for entry, turn in _said(entries, conversation, unspoken):
        if text_at(entry, "type") == "system.message":
            attended = is_attended(text_at(entry, "data", "content"))
        if turn is None or turn.role is Role.ASSISTANT:
            yield from (replace(it, typed=it.typed and attended) for it in waiting)
            waiting.clear()
        if turn and turn.role is Role.USER:
            waiting.append(turn)
        elif turn:
            yield turn
    yield from (replace(it, typed=it.typed and attended) for it in waiting)


def system_prompt(tail: Tail) -> str:
    """The latest. It is written again only when it changes."""
    entries = map(tail.entry, tail.starts(b'"type":"system.message"'))
    return next((text_at(it, "data", "content") for it in entries if not it.get("agentId")), "")


def is_attended(prompt: str) -> bool:
    """Only the system prompt, written after a run's first prompt, says that nobody is there."""
    return _HEADLESS not in prompt[:_INTRODUCTION_CHARS]


def continued_at(path: Path, offset: int) -> int:
    """Where to read on. A rewind cuts the file short, and what it leaves was read or skipped.

    What a prompt hook heard is read again until the line of the prompt itself has followed it.
    """
    with suppress(OSError), path.open("rb") as file:
        offset = min(offset, file.seek(0, os.SEEK_END))
        start = file.seek(max(offset - _LOOK_BACK_BYTES, 0))
        read = file.read(offset - start)
        heard = read.rfind(b'"hookType":"userPromptSubmitted","input"')
        if heard > read.rfind(b'"type":"user.message"'):
            return start + read.rfind(b"\n", 0, heard) + 1
    return offset


def wait_for_end(path: Path) -> None:
    """It writes in batches. A short run is over before its last answer has reached the file."""
    deadline = time.monotonic() + _LAG_SECONDS
    while time.monotonic() < deadline:
        data = Tail(path).data
        earlier = max(
            data.rfind(b'"type":"session.shutdown"'), data.rfind(b'"type":"user.message"')
        )
        if data.rfind(b'"hookType":"sessionEnd"') > earlier:
            return
        time.sleep(_POLL_SECONDS)


def has_history(path: Path) -> bool:
    return any(text_at(entry, "type") == "user.message" for entry in _entries(path))


def parents_of(path: Path) -> list[str]:
    """The nearest first. A fork copies its parent's file, and adds a line that names it."""
    forks = (it for it in _entries(path) if text_at(it, "data", "infoType") == "fork")
    named = (_PARENT.findall(text_at(it, "data", "message")) for it in forks)
    return [id_ for ids in named for id_ in ids][::-1]


def _said(
    entries: Iterable[Entry], conversation: str, unspoken: bool
) -> Iterator[tuple[Entry, Turn | None]]:
    """With no turn where a system prompt or the end of a run parts them."""
    heard, questions = "", dict[str, object]()
    for entry in (it for it in entries if not it.get("agentId")):
        data, role, text = entry.get("data"), Role.USER, ""
        call = text_at(data, "toolCallId")
        match text_at(entry, "type"):
            case "system.message" | "session.shutdown":
                yield entry, None
            case "hook.start" if text_at(data, "hookType") == "userPromptSubmitted":
                heard = prompt_in(text_at(data, "input", "prompt"))
            case "user.message":
                # A schedule or the autopilot names itself. A hook hears a command's expansion.
                text = "" if text_at(data, "source") else prompt_in(text_at(data, "content"))
                if unspoken and heard not in ("", text):
                    yield entry, replace(_turn(entry, conversation, role, heard), typed=False)
                heard = ""
            case "permission.completed":
                text = prompt_in(text_at(data, "result", "feedback"))
            case "tool.execution_start" if text_at(data, "toolName") == "ask_user":
                questions[call] = value_at(data, "arguments")
            case "tool.execution_complete" if call in questions:
                result = text_at(data, "result", "content").partition(_ADDED_BY_HOOKS)[0]
                text = prompt_in(copilot_answers(questions.pop(call), result))
            case "assistant.message":
                role, text = Role.ASSISTANT, reply_in(text_at(data, "content"))
        if text:
            yield entry, _turn(entry, conversation, role, text)


def _turn(entry: Entry, conversation: str, role: Role, text: str) -> Turn:
    id_, said_at = text_at(entry, "id") or None, time_in(entry.get("timestamp"))
    return Turn(conversation=conversation, role=role, text=text, turn_id=id_, time=said_at)


def _entries(path: Path) -> Iterator[Entry]:
    with suppress(BadInput, NotFound):
        yield from Lines(path)
