"""Imports the log of a chat outside any coding agent: a gateway's events, or plain chat turns."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from pi_memory.exchange.transcripts import chat
from pi_memory.exchange.transcripts.content import reply_in, time_in
from pi_memory.exchange.transcripts.importer import with_places
from pi_memory.exchange.transcripts.lines import Entry, Lines, value_at
from pi_memory.exchange.transcripts.on_record import OnRecord
from pi_memory.exchange.transcripts.transcript import Format, Transcript
from pi_memory.hindsight import outbound
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.imports.batch import WHOLE_BYTES, Batch, Document, Message, chunks
from pi_memory.hindsight.imports.messages import message_of
from pi_memory.hindsight.names import digest
from pi_memory.text.secrets.scan import redact
from pi_memory.text.secrets.turns import redact_turn

_PREFIX = "pi-chat-import:"
_ROLES = {"user_message": "user", "assistant_reply": "assistant", "process_end": "outcome"}
_KIND = ("type", "event", "event_type", "kind")
_LABELS = {
    "channel": ("channel", "channel_id"),
    "conversation": ("conversation_id", "conversationId", "thread_id", "session"),
}


def chat_log(connection: Connection, path: Path) -> Batch:
    lines, labels, total = Lines(path), dict[str, str](), 0
    # The messages by their line, and the lines that gave none.
    found, others = dict[int, Message](), set[int]()
    for entry in lines:
        total += 1
        if message := _event(entry):
            found[lines.number] = message
            labels = {
                name: it for name, keys in _LABELS.items() if (it := _first(entry, keys))
            } | labels
        else:
            others.add(lines.number)
    if any(map(chat.is_turn, Lines(path))):
        lines = _Plain(path)
        log_file = Transcript(path=path, format=Format.CHAT, conversation=path.stem)
        kept = OnRecord(connection.engine, log_file)
        for turn in with_places(chat.turns(lines, path.stem), Format.CHAT):
            others.discard(lines.number)
            if kept.turn(turn):
                found[lines.number] = message_of(turn)
        others -= {it.line for it in lines.bad}
    messages = outbound.cleaned(connection.engine, (found[line] for line in sorted(found)))
    source = str(path.resolve())
    name = _PREFIX + digest(json.dumps([source, messages[:1], messages[-1:]]), 16)
    # Stays the same as the log grows, unlike the id.
    log = digest(json.dumps([source, messages[:1]]), 16)
    tags = (f"{label}:{_as_tag(value)}" for label, value in labels.items())
    all_tags = ("source:chat", "import:chat", *tags)
    documents = [
        Document(
            id=f"{name}:part-{number + 1}" if number else name,
            content=chunk,
            context=f"A chat, from {path.name}",
            tags=all_tags,
            metadata={"source_file": source, "log": log},
            timestamp=chunk[0].get("timestamp"),
        )
        for number, (_, chunk) in enumerate(chunks(messages, sys.maxsize, WHOLE_BYTES))
    ]
    return Batch(
        documents=documents,
        prefix=_PREFIX,
        replaces=lambda listed: (listed.document_metadata or {}).get("log") == log,
        kept=len(messages),
        dropped=total - len(messages),
        bad_lines=lines.bad_count,
        skipped=[*map(redact, _reasons(lines, others))],
    )


class _Plain(Lines):
    """The lines that may be plain turns. Events are read apart, and others are only counted."""

    def __iter__(self) -> Iterator[Entry]:
        entries = super().__iter__()
        return (
            it for it in entries if not _event(it) and (chat.is_turn(it) or not _first(it, _KIND))
        )


def _reasons(lines: Lines, others: set[int]) -> Iterator[str]:
    yield from (f"Line {it.line} was left out, as {it.reason}." for it in lines.bad)
    if others:
        more = f" and {len(others) - 1:,} more" if len(others) > 1 else ""
        yield f"No words of a user or an assistant are in line {min(others)}{more}."


def _event(entry: Entry) -> Message | None:
    role = _ROLES.get(_first(entry, _KIND).lower())
    if role is None:
        return None
    values = (entry.get(key) for key in ("content", "text", "message", "output", "status"))
    text = next(filter(None, (reply_in(value_at(it, "content") or it) for it in values)), "")
    time = time_in(*(entry.get(key) for key in ("timestamp", "created_at", "time", "ts")))
    stamp = {"timestamp": time.isoformat(timespec="seconds")} if time else {}
    return {"role": role, "content": redact_turn(text)} | stamp


def _first(entry: Entry, keys: tuple[str, ...]) -> str:
    values = (entry.get(key) for key in keys)
    return next((str(it).strip() for it in values if it and isinstance(it, str | int)), "")


def _as_tag(value: str) -> str:
    return re.sub(r"[^\w.-]+", "-", value.lower())[:80]
