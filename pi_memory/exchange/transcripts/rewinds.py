"""Notices that a running conversation was taken back to an earlier prompt.

Copilot CLI cuts its file short, and notes that at the new end.
Claude Code writes nothing at a rewind. Only the next prompt's line shows it, by its parent, and
that is written after the prompt's hook. This runs after tool calls too, so it imports little.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.exchange.transcripts.file_end import end_of

# Where a transcript ended, in bytes, and the id of its last message.
Tip = tuple[int, str]

_TAIL_BYTES = 1 << 20
# No more than this is read of what has been written since.
_MOST_BYTES = 1 << 24
_COPILOTS_FILE = "events.jsonl"
# As Claude Code and Copilot CLI write them. Their bare quotes cannot match inside a text.
_INTERRUPTIONS = (b'"text":"[Request interrupted by user', b'"type":"abort"')


class Rewind(NamedTuple):
    # Nothing at all is left of what came before.
    to_start: bool
    # The content of the prompt that followed it, if the transcript has one yet.
    prompt: object = None


def tip_of(transcript: str) -> Tip:
    start, whole = _last_lines(transcript)
    lines = (line for line in reversed(whole.split(b"\n")) if b'"parentUuid"' in line)
    last = next(filter(_is_message, _entries(lines)), {})
    return start + len(whole), str(last.get("uuid", ""))


def interrupted_since(transcript: str, tip: Tip | None) -> bool:
    """Whether the person stopped a call. Those hosts then drop what a hook had added to it."""
    _, whole = _last_lines(transcript, tip[0] if tip else 0)
    return any(mark in whole for mark in _INTERRUPTIONS)


def rewind_since(transcript: str, tip: Tip, *, first_prompt: bool = False) -> Rewind | None:
    """With `first_prompt`, it reads no further than the prompt that was sent at the tip."""
    if Path(transcript).name == _COPILOTS_FILE:
        return None if first_prompt else _copilots_rewind(transcript)
    offset, last = tip
    since_prompt = {last} if last else set()
    for entry in _entries(_lines(transcript, offset)):
        payload = entry.get("payload")
        if isinstance(payload, dict) and payload.get("type") == "thread_rolled_back":
            return Rewind(to_start=True)  # Codex says how many exchanges went, and not which
        if not _is_message(entry):
            continue
        if (content := _prompt_of(entry)) is not None:
            if since_prompt and str(entry["parentUuid"]) not in since_prompt:
                return Rewind(entry["parentUuid"] is None, content)
            if first_prompt:
                return None
            since_prompt = set()
        since_prompt.add(str(entry["uuid"]))
    return None


def carried_over(old: str, new: str, ids: Iterable[str]) -> bool:
    """Codex rewinds into a new file. Whether the part of the old one that it keeps has the ids."""
    header = next(_entries(_lines(new, 0)), {})
    with suppress(OSError, KeyError, TypeError, ValueError), Path(old).open("rb") as file:
        kept = file.read(min(header["payload"]["history_base"]["end_byte_offset"], _MOST_BYTES))
        return all(id_.encode() in kept for id_ in ids)
    return False


def _copilots_rewind(transcript: str) -> Rewind | None:
    """Since the last prompt. A resume counts, as it drops what was added to tool calls."""
    marks = (b'"user.message"', b'"session.resume"', b'"rewind"', b'"session.compaction_complete"')
    lines = reversed(_last_lines(transcript)[1].split(b"\n"))
    found = None
    for entry in _entries(line for line in lines if any(mark in line for mark in marks)):
        kind, data = "" if entry.get("agentId") else entry.get("type"), entry.get("data")
        if kind == "user.message":
            return found and Rewind(to_start=False)
        if kind == "session.compaction_complete":
            break
        if kind == "session.resume" or (
            isinstance(data, dict) and data.get("infoType") == "rewind"
        ):
            found = Rewind(to_start=True)
    return found


def _last_lines(transcript: str, offset: int = 0) -> tuple[int, bytes]:
    """The last of a file, up to its last whole line, and where that part starts."""
    start, end = end_of(Path(transcript), _TAIL_BYTES, offset)
    return start, end[: end.rfind(b"\n") + 1]


def _lines(transcript: str, offset: int) -> Iterator[bytes]:
    with suppress(OSError, ValueError), Path(transcript).open("rb") as file:
        file.seek(offset)
        while file.tell() - offset < _MOST_BYTES and (line := file.readline(_MOST_BYTES)):
            yield line


def _entries(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        with suppress(ValueError, RecursionError):
            if isinstance(entry := json.loads(line), dict):
                yield entry


def _is_message(entry: dict[str, Any]) -> bool:
    return "uuid" in entry and "parentUuid" in entry and not entry.get("isSidechain")


def _prompt_of(entry: dict[str, Any]) -> object:
    message = entry.get("message")
    if entry.get("type") != "user" or entry.get("isMeta") or not isinstance(message, dict):
        return None
    content = message.get("content")
    parts = content if isinstance(content, list) else ()
    is_result = any(isinstance(it, dict) and it.get("type") == "tool_result" for it in parts)
    return None if is_result else content
