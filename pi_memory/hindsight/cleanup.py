"""Finds recall blocks that were saved into a transcript, and takes them out."""

import json
import re
import shutil
import time
from pathlib import Path
from typing import Any

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.content import texts_in
from pi_memory.exchange.transcripts.lines import Entry, Lines, value_at
from pi_memory.files import read_text, write_file
from pi_memory.model.errors import BadInput, BadUsage, Refused
from pi_memory.retain import conversation
from pi_memory.text.wrapper import strip_recalled

TRANSCRIPT_BYTES = 500_000_000
_OPENING = re.compile(r"\s*<hindsight-memory>")
# The fields by which pi's entries name one another.
_REFERENCES = ("parentId", "firstKeptEntryId", "fromId")


class Cleanup(Struct, frozen=True, kw_only=True):
    path: str
    lines: tuple[int, ...]
    pruned: bool = False
    backup: str | None = None


def clean_up(engine: Engine, path: Path | None, *, prune: bool) -> Cleanup:
    active = _active_transcripts(engine)
    if path is None and (prune or not active):
        raise BadUsage("Name the transcript: `pi-memory hindsight recall-cleanup FILE`.")
    path = path or active[0]
    lines = Lines(path)
    found = dict((lines.number, entry) for entry in lines if _holds_block(entry))  # noqa: C402
    if not (prune and found):
        return Cleanup(path=str(path), lines=tuple(found))
    if path.resolve() in active:
        raise Refused("The host is still writing that transcript. Prune it from another one.")
    text = _without(read_text(path, TRANSCRIPT_BYTES), found)
    backup = path.with_name(f"{path.name}.hindsight-recall-prune.{time.time_ns() // 10**6}.bak")
    try:
        shutil.copy2(path, backup)
    except OSError as error:
        raise BadInput(f"{backup} could not be written: {error.strerror}. Check it.") from None
    write_file(path, text)
    return Cleanup(path=str(path), lines=tuple(found), pruned=True, backup=str(backup))


def _active_transcripts(engine: Engine) -> list[Path]:
    """The engine's own first, and then the one last heard from."""
    here = [conversation.current(engine), *conversation.running(engine)]
    return [Path(it.transcript).resolve() for it in here if it.transcript]


def _holds_block(entry: Entry) -> bool:
    texts = texts_in(value_at(entry, "message", "content") or entry.get("content"))
    return bool(texts and _OPENING.match(texts[0]))


def _without(text: str, found: dict[int, Entry]) -> str:
    """A transcript is a tree, so whatever named a removed entry now names its parent."""
    parents: dict[Any, Any] = {}
    kept = []
    for number, line in enumerate(text.split("\n"), 1):
        entry = found.get(number) or (_entry_in(line) if parents else None)
        if entry is None:
            kept.append(line)
            continue
        named = {name: entry[name] for name in _REFERENCES if isinstance(entry.get(name), str)}
        moved = {name: parents[id_] for name, id_ in named.items() if id_ in parents}
        entry = entry | moved
        if number in found and not _keep_own_words(entry):
            parents[str(entry.get("id"))] = entry.get("parentId")
        else:
            changed = moved or number in found
            kept.append(json.dumps(entry, separators=(",", ":")) if changed else line)
    return "\n".join(kept)


def _keep_own_words(entry: Entry) -> bool:
    """Cut the block from a message that goes on after it. False if nothing else is in it."""
    message = entry.get("message")
    holder = message if isinstance(message, dict) else entry
    if isinstance(holder["content"], str):
        holder["content"] = _after_block(holder["content"])
    else:
        first = next(block for block in holder["content"] if texts_in([block]))
        first["text"] = _after_block(first["text"])
        holder["content"] = [it for it in holder["content"] if it is not first or first["text"]]
    return bool(holder["content"])


def _after_block(text: str) -> str:
    return strip_recalled(text) if "</hindsight-memory>" in text else ""


def _entry_in(line: str) -> Entry | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) else None
