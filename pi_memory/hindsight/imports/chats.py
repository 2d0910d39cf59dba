"""Imports the log of a chat outside any coding agent: a gateway's events, or plain chat turns."""

import json
import re
import sys
from pathlib import Path

from pi_memory.exchange.transcripts import chat
from pi_memory.exchange.transcripts.content import reply_in, time_in
from pi_memory.exchange.transcripts.importer import with_places
from pi_memory.exchange.transcripts.lines import Entry, Lines, value_at
from pi_memory.exchange.transcripts.on_record import OnRecord
from pi_memory.exchange.transcripts.transcript import Format, Transcript
from pi_memory.hindsight import outbound
from pi_memory.hindsight.connection import Connection, digest
from pi_memory.hindsight.imports.batch import WHOLE_BYTES, Batch, Document, Message, chunks
from pi_memory.hindsight.retaining import message_of
from pi_memory.text.secrets.turns import redact_turn

_PREFIX = "pi-chat-import:"
_ROLES = {"user_message": "user", "assistant_reply": "assistant", "process_end": "outcome"}
_LABELS = {
    "channel": ("channel", "channel_id"),
    "conversation": ("conversation_id", "conversationId", "thread_id", "session"),
}


def chat_log(connection: Connection, path: Path) -> Batch:
    lines, labels, found, total = Lines(path), dict[str, str](), [], 0
    for entry in lines:
        total += 1
        if message := _event(entry):
            found.append(message)
            labels = {
                name: it for name, keys in _LABELS.items() if (it := _first(entry, keys))
            } | labels
    if not found and any(map(chat.is_turn, Lines(path))):
        lines = Lines(path)
        log_file = Transcript(path=path, format=Format.CHAT, conversation=path.stem)
        turns = with_places(chat.turns(lines, path.stem), Format.CHAT)
        found = [*map(message_of, filter(OnRecord(connection.engine, log_file).turn, turns))]
    messages = outbound.cleaned(connection.engine, found)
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
    )


def _event(entry: Entry) -> Message | None:
    role = _ROLES.get(_first(entry, ("type", "event", "event_type", "kind")).lower())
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
