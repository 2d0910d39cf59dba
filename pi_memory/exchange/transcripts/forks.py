"""Which conversations a transcript was forked from, so that their controls hold in it too."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts import copilot
from pi_memory.exchange.transcripts.discovery import host_folders
from pi_memory.exchange.transcripts.lines import Lines, text_at, word_at
from pi_memory.exchange.transcripts.transcript import Format, Transcript, open_transcript
from pi_memory.model.conversation import Conversation
from pi_memory.model.errors import BadInput, NotFound

_OPENING_LINES = 200


def ancestors(engine: Engine, transcript: Transcript) -> list[Conversation]:
    """The stored ones, the nearest first. Every host but Claude Code names a parent."""
    if transcript.format is Format.CLAUDE_CODE:
        return _sharing_history(engine, transcript)
    if transcript.format is Format.COPILOT:
        parents = map(engine.store.conversations.get, copilot.parents_of(transcript.path))
        return [it for it in parents if it]
    found: dict[str, Conversation | None] = {transcript.conversation: None}
    child: Transcript | None = transcript
    while child and child.forked_from and child.forked_from not in found:
        stored = found[child.forked_from] = engine.store.conversations.get(child.forked_from)
        child = _parent_file(engine, child, stored)
    return [conversation for conversation in found.values() if conversation]


def opening_of(path: Path) -> str | None:
    """The id of a Claude Code conversation's first message."""
    return next(_message_ids(path, _OPENING_LINES), None)


def _parent_file(
    engine: Engine, child: Transcript, stored: Conversation | None
) -> Transcript | None:
    """Both hosts end a file's name with the conversation's id."""
    named = [Path(it) for it in (stored and stored.transcript, child.parent_file) if it]
    folders = [child.path.parent, *host_folders(engine.checkout.root)]
    ending = f"{child.forked_from}.jsonl"
    nearby = (it for folder in folders for it in folder.rglob("*.jsonl*") if ending in it.name)
    for path in (it for paths in (named, nearby) for it in paths):
        with suppress(BadInput, NotFound):
            return open_transcript(path)
    return None


def _sharing_history(engine: Engine, transcript: Transcript) -> list[Conversation]:
    """A fork copies its parent's messages with their ids. The parent shares most and adds least."""
    conversations, opening = engine.store.conversations, opening_of(transcript.path)
    if opening is None:
        return []
    # One that was paused before its file was ever read has no opening stored.
    unread = (it for it in conversations.with_pauses() if it.opening is None and it.transcript)
    kin = conversations.all(opening=opening)
    kin += (it for it in unread if opening_of(Path(it.transcript or "")) == opening)
    kin = [it for it in kin if it.id != transcript.conversation]
    if len(kin) < 2 or not any(it.pauses for it in kin):
        return kin
    own = set(_message_ids(transcript.path))

    def distance(other: Conversation) -> tuple[int, int]:
        theirs = set(_message_ids(Path(other.transcript or "")))
        # With its file gone there is no telling, and in doubt it is the parent.
        return (len(own - theirs), len(theirs - own)) if theirs else (0, 0)

    distances = {it.id: distance(it) for it in kin}
    nearest = [it for it in kin if distances[it.id] == min(distances.values())]
    return sorted(nearest, key=lambda it: it.strictness, reverse=True)


def _message_ids(path: Path, lines: int | None = None) -> Iterator[str]:
    with suppress(BadInput, NotFound):
        said = (it for it in islice(Lines(path), lines) if word_at(it, "type") == "user")
        yield from (id_ for entry in said if (id_ := text_at(entry, "uuid")))
