"""The tool calls in transcripts, on every branch: each would have met a guard."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pi_memory.exchange.transcripts.content import time_in
from pi_memory.exchange.transcripts.discovery import transcript_files
from pi_memory.exchange.transcripts.lines import Lines, text_at, value_at, word_at
from pi_memory.exchange.transcripts.tool_use import CALL, parts_in
from pi_memory.exchange.transcripts.transcript import Format, Transcript
from pi_memory.model.errors import BadInput, NotFound


class PastCall(NamedTuple):
    """As the host wrote it, so it may hold secrets. `read_call` takes the first three fields."""

    tool: str
    arguments: object
    # Empty if the transcript does not say.
    folder: str
    time: datetime | None
    conversation: str


def calls_in(transcript: Transcript) -> Iterator[PastCall]:
    """In the file's order."""
    folder = transcript.cwd or ""
    for entry in Lines(transcript.path):
        if word_at(entry, "type") == "turn_context":
            folder = text_at(entry, "payload", "cwd") or folder
        folder = text_at(entry, "cwd") or folder
        for call in (it for it in parts_in(transcript.format, entry) if it.role == CALL):
            time = time_in(entry.get("timestamp"), value_at(entry, "message", "timestamp"))
            yield PastCall(call.tool, call.arguments, folder, time, transcript.conversation)


def newest_calls(transcripts: Iterable[Transcript], most: int) -> list[PastCall]:
    """Newest first, with those of Claude Code's subagents. Older files are not opened.

    A call that a fork copied counts once, and a file that cannot be read is passed over.
    """
    files = [(_changed(it.path), it) for each in transcripts for it in (each, *_subagents(each))]
    newest: list[tuple[float, PastCall]] = []
    for changed, transcript in sorted(files, key=lambda file: -file[0]):
        if len(newest) >= most and (not newest or newest[-1][0] >= changed):
            break
        last: deque[PastCall] = deque(maxlen=most)
        with suppress(BadInput, NotFound):
            last.extend(calls_in(transcript))
        known: dict[datetime | None, list[object]] = {}
        for _, call in newest:
            known.setdefault(call.time, []).append(call.arguments)
        fresh = (it for it in reversed(last) if it.arguments not in known.get(it.time, ()))
        dated = [(it.time.timestamp() if it.time else changed, it) for it in fresh]
        newest = nlargest(most, [*newest, *dated], key=lambda pair: pair[0])
    return [call for _, call in newest]


def _subagents(transcript: Transcript) -> Iterator[Transcript]:
    if transcript.format is Format.CLAUDE_CODE:
        for file in transcript_files(transcript.path.parent / transcript.path.stem / "subagents"):
            yield replace(transcript, path=file, subagent=True)


def _changed(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
