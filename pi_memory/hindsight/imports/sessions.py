"""Imports a host's transcripts, a branch at a time."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts import pi
from pi_memory.exchange.transcripts.discovery import host_folders, transcript_files
from pi_memory.exchange.transcripts.importer import Places
from pi_memory.exchange.transcripts.lines import Lines
from pi_memory.exchange.transcripts.on_record import OnRecord
from pi_memory.exchange.transcripts.selection import is_ours
from pi_memory.exchange.transcripts.tool_use import with_tool_use
from pi_memory.exchange.transcripts.transcript import Format, Transcript, open_transcript
from pi_memory.hindsight import outbound
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.imports.batch import WHOLE_BYTES, Batch, Document, Message, chunks
from pi_memory.hindsight.imports.messages import Messages, message_of
from pi_memory.hindsight.names import session_key
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.turn import Turn
from pi_memory.retain import conversation

# The leaf of a transcript that has no tree.
_ONLY = "main"


class _Entry(Struct, frozen=True):
    messages: list[Message]
    size: int = 0


class _Session(Struct, frozen=True, kw_only=True):
    # By line number.
    entries: dict[int, _Entry]
    # The lines of each branch to import, by its leaf.
    branches: dict[str, list[int]]
    lines_by_id: dict[str, int] = {}
    bad_lines: int = 0


def current_transcript(engine: Engine) -> Path:
    transcript = conversation.current(conversation.latest(engine)).transcript
    if not transcript:
        raise NotFound("This conversation has no transcript on disk. Name the file to import.")
    return Path(transcript)


def project_sessions(connection: Connection, *, all_leaves: bool) -> Iterator[Batch]:
    """Every host's transcripts that were made in this repository or one of its worktrees."""
    engine = connection.engine
    own = conversation.current(engine).transcript
    beside = [Path(own).parent] if own else []

    for path in transcript_files(*host_folders(engine.checkout.root), *beside):
        try:
            transcript = open_transcript(path)
        except (BadInput, NotFound):
            continue
        if not transcript.subagent and is_ours(engine, transcript.cwd, transcript.remote):
            yield session(connection, transcript, all_leaves=all_leaves)


def session(connection: Connection, transcript: Transcript, *, all_leaves: bool) -> Batch:
    all_leaves = all_leaves or connection.settings.branches == "all-leaves"
    read = _read_pi if transcript.format is Format.PI else _read_turns
    found = read(connection, transcript, all_leaves, OnRecord(connection.engine, transcript))
    live = conversation.find(connection.engine, transcript.conversation)
    prefix = f"pi-import:{session_key(transcript.conversation)}:leaf:"
    curated = connection.settings.import_mode == "curated"
    seen: set[int] = set()
    documents: list[Document] = []
    for leaf, lines in found.branches.items():
        # What branches share is told once, or the server would take it for repeated evidence.
        own = [line for line in lines if not (curated and line in seen)]
        seen.update(lines)
        messages = [message for line in own for message in found.entries[line].messages]
        tags = (*_tags(transcript, leaf), *(live.tags if live else ()))
        documents += _documents(connection, transcript, prefix + leaf, messages, tags)
    covered = {quote(id_, safe="") for id_, line in found.lines_by_id.items() if line in seen}
    covered |= set(found.branches)
    dropped = [found.entries[line] for line in seen if not found.entries[line].messages]
    return Batch(
        documents=documents,
        prefix=prefix,
        replaces=lambda listed: listed.id.removeprefix(prefix).split(":")[0] in covered,
        kept=len(seen) - len(dropped),
        dropped=len(dropped),
        dropped_bytes=sum(entry.size for entry in dropped),
        bad_lines=found.bad_lines,
    )


def _read_pi(
    connection: Connection, transcript: Transcript, all_leaves: bool, kept: OnRecord
) -> _Session:
    tree, lines = pi.tree_of(Lines(transcript.path)), Lines(transcript.path)
    leaves = tree.leaves()[: None if all_leaves else 1]
    branches = {quote(leaf, safe=""): sorted(tree.branch(leaf)) for leaf in leaves}
    wanted = {line for branch in branches.values() for line in branch}
    messages = Messages(connection.engine, connection.settings)
    entries, start = {}, 0
    for entry in lines:
        if not pi.is_header(entry) and (lines.number in wanted or not leaves):
            said = list(pi.turns([entry], transcript.conversation))
            may_go = all(map(kept.turn, said)) if said else kept.tool_use(pi.time_of(entry))
            entries[lines.number] = _Entry(
                messages.of(entry) if may_go else [], lines.offset - start
            )
        start = lines.offset
    return _Session(
        entries=entries,
        branches=branches or {_ONLY: list(entries)},
        lines_by_id=tree.lines,
        bad_lines=lines.bad_count,
    )


def _read_turns(
    connection: Connection, transcript: Transcript, all_leaves: bool, kept: OnRecord
) -> _Session:
    """The other hosts' formats give only what was said, and what the tools did."""
    engine, reading = connection.engine, transcript.read(all_leaves=all_leaves)
    messages, places, entries = Messages(engine, connection.settings), Places(transcript.format), {}
    for number, step in enumerate(with_tool_use(transcript.format, reading)):
        if isinstance(step, Turn):
            said, size = [message_of(step)] if kept.turn(places.of(step)) else [], len(step.text)
        else:
            use = messages.wanted(step) if kept.tool_use(step.time) else None
            said, size = [messages.of_tool(use)] if use else [], len(step.part.text)
        entries[number] = _Entry(outbound.cleaned(engine, said), size)
    branches = {_ONLY: list(entries)}
    return _Session(entries=entries, branches=branches, bad_lines=reading.lines.bad_count)


def _tags(transcript: Transcript, leaf: str) -> Iterator[str]:
    yield f"session:{session_key(transcript.conversation)}"
    yield from (f"branch:{leaf}", "import:historical")
    if parent := transcript.forked_from:
        yield from (f"parent:{session_key(parent)}", "forked:true")


def _documents(
    connection: Connection,
    transcript: Transcript,
    name: str,
    messages: Sequence[Message],
    tags: Sequence[str],
) -> Iterator[Document]:
    settings = connection.settings
    curated = settings.import_mode == "curated"
    turns = settings.turns_per_document if curated else sys.maxsize
    size = min(settings.max_document_bytes, WHOLE_BYTES) if curated else WHOLE_BYTES
    for number, (start, chunk) in enumerate(chunks(messages, turns, size)):
        if curated:
            place = f"chunk-{number}-{start}-{start + len(chunk) - 1}"
            document_id = f"{name}:turns-{turns}-bytes-{size}:curated-turns-v1:{place}"
        else:
            document_id = f"{name}:part-{number + 1}" if number else name
        yield Document(
            id=document_id,
            content=chunk,
            context=f"An earlier conversation between a developer and {transcript.format}",
            tags=(*tags, f"document:{document_id}"),
            metadata={"source_file": str(transcript.path), "import_mode": settings.import_mode},
            timestamp=chunk[0].get("timestamp"),
        )
