"""Takes erased turns out of the queue, and out of their conversation's documents on the server.

Unlike a purge, an erasure bans no words: the same ones stay wherever else they were said.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.names import session_key
from pi_memory.hindsight.sync.held import as_deletion, job_for, read_back, rewritten
from pi_memory.hindsight.sync.outgoing import PARENT_TAG, parent_tag, rendered
from pi_memory.hindsight.sync.turn_documents import turn_in
from pi_memory.hindsight.sync.turn_marks import Message, TurnMark, TurnMarker, is_said
from pi_memory.hindsight.sync.unreadable import NO_MESSAGES
from pi_memory.model.errors import BadInput
from pi_memory.model.sync import (
    CONVERSATION_DOCUMENT,
    IMPORT_DOCUMENT,
    Delivery,
    Link,
    Source,
    SyncJob,
)
from pi_memory.model.turn import StoredTurn
from pi_memory.model.values import map_text
from pi_memory.store.store import Store
from pi_memory.store.sync.jobs import document_key

_MARKS = "marks"


def forget_turns(engine: Engine, turns: Sequence[StoredTurn]) -> None:
    """Call within the write that empties these turns. It opens no socket."""
    store, place, now = engine.store, engine.place, engine.now()
    by_conversation = defaultdict(list)
    for turn in turns:
        by_conversation[turn.conversation].append(turn)
    marker, kin = TurnMarker(store.turns.key()), _kin(store) if turns else {}
    for conversation, erased in by_conversation.items():
        key, ids = session_key(conversation), {turn.id for turn in erased}
        own = list(_documents(store, CONVERSATION_DOCUMENT + key, f"{IMPORT_DOCUMENT}{key}:"))
        others = (f"{IMPORT_DOCUMENT}{it}:" for it in kin.get(key, set()) - {key})
        copies = list(_documents(store, *others))
        if not (own or copies):
            continue
        every = list(store.turns.of(place, conversation))
        marks, whole = marker.marks(erased, every), all(turn.id in ids for turn in every)
        for document in own:
            if not (turn_id := turn_in(document.id)):
                _erase_from(store, marker, marks, document, now, whole=whole)
            elif turn_id in ids:
                _delete(store, document, now)
        # A fork goes its own way too, so only a message of the very same second is a copy.
        exact = [replace(mark, heard=None) for mark in marks]
        for document in copies:
            _erase_from(store, marker, exact, document, now)


class _Document(NamedTuple):
    id: str
    # None if nothing of it was ever sent.
    link: Link | None
    jobs: list[SyncJob]


def _documents(store: Store, *prefixes: str) -> Iterator[_Document]:
    for prefix in prefixes:
        links = {document_key(link): link for link in store.sync.links.starting(prefix)}
        waiting = defaultdict(list)
        for job in store.sync.jobs.waiting_under(prefix):
            waiting[document_key(job)].append(job)
        for key in dict.fromkeys((*links, *waiting)):
            yield _Document(key[0], links.get(key), waiting[key])


def _kin(store: Store) -> dict[str, set[str]]:
    """For each conversation, those that share a history with it, as far as their imports say."""
    sync, kin = store.sync, dict[str, set[str]]()
    forks = {(link.document_id, link.remote) for link in sync.links.starting(IMPORT_DOCUMENT)}
    forks |= {
        (job.document_id, parent_tag(job)) for job in sync.jobs.waiting_under(IMPORT_DOCUMENT)
    }
    for document_id, tag in forks:
        if tag.startswith(PARENT_TAG):
            pair = (document_id.split(":")[1], tag.removeprefix(PARENT_TAG))
            family = {member for key in pair for member in kin.get(key, {key})}
            kin |= dict.fromkeys(family, family)
    return kin


def _delete(store: Store, document: _Document, now: datetime) -> None:
    _empty(store, document.jobs)
    if document.link:
        store.sync.jobs.enqueue(job_for(document.link, Source.DELETION, now))


def _empty(store: Store, jobs: Sequence[SyncJob]) -> None:
    store.sync.jobs.remove(job.id for job in jobs if not job.operation_id)
    store.sync.jobs.replace(*(replace(job, content=[]) for job in jobs if job.operation_id))


def _holds_no_turn(job: SyncJob) -> bool:
    return isinstance(job.content, list) and not any(map(is_said, job.content))


def _erase_from(
    store: Store,
    marker: TurnMarker,
    marks: list[TurnMark],
    document: _Document,
    now: datetime,
    *,
    whole: bool = False,
) -> None:
    """With the `whole` conversation go the tool calls that were appended without a turn."""
    left = _withdraw(store, marker, marks, document.jobs, was_sent=bool(document.link))
    appended = whole and document.id.startswith(CONVERSATION_DOCUMENT)
    if appended:
        _empty(store, [job for job in document.jobs if _holds_no_turn(job)])
    if document.link and (appended or any(mark.erased for mark in left)):
        job = job_for(document.link, Source.ERASURE, now)
        store.sync.jobs.add(_with_marks(replace(job, update_mode="erase"), left))


def _withdraw(
    store: Store,
    marker: TurnMarker,
    marks: list[TurnMark],
    jobs: Sequence[SyncJob],
    *,
    was_sent: bool,
) -> list[TurnMark]:
    """Take the turns out of one document's jobs. Returns the marks that the server still needs."""
    placed: set[int] = set()
    settled: set[int] = set()
    for job in reversed(jobs):
        if not isinstance(job.content, list):
            continue
        appends = job.update_mode == "append"
        # A turn is appended once.
        numbers = [n for n in range(len(marks)) if not (appends and n in placed)]
        rest, found = _without(marker, [marks[n] for n in numbers], job, job.content, from_end=True)
        placed |= {numbers[n] for n in found if appends}
        erased = {numbers[n] for n in found if marks[numbers[n]].erased}
        if not erased:
            continue
        if job.status is Delivery.QUEUED and not job.attempts:
            settled |= erased
        changed = replace(job, content=rest, size=len(rendered(rest).encode()))
        if was_sent and not appends and not job.operation_id:
            # It now has to get through, to take the place of a copy that holds the turns.
            store.sync.jobs.replace(
                replace(changed, source=Source.PURGE) if rest else as_deletion(job)
            )
        elif rest or job.operation_id:
            # One in flight stays even if empty, so that the erasure waits for it.
            store.sync.jobs.replace(changed)
        else:
            store.sync.jobs.remove([job.id])
    return [mark for number, mark in enumerate(marks) if number not in settled]


def carry_out(connection: Connection, job: SyncJob) -> None:
    """Read an erasure's document, and make the job the rewrite or deletion that it calls for."""
    engine = connection.engine
    jobs = engine.store.sync.jobs
    document = read_back(connection, job)
    if document and document.facts:
        raise BadInput(NO_MESSAGES)
    if document and isinstance(document.content, str):
        raise BadInput(
            "It is no longer a list of messages, so erased turns cannot be picked out. "
            "Delete it with `pi-memory hindsight tool delete_document`."
        )
    with engine.write():
        if not jobs.get(job.id):
            return
        if not document or not isinstance(document.content, list):
            jobs.remove([job.id])
            return
        marker, rest = TurnMarker(engine.store.turns.key()), document.content
        # Later erasures too, or their turns would be back in the queue until it is their turn.
        for erasure in jobs.waiting_under(job.document_id):
            if erasure.source is Source.ERASURE and document_key(erasure) == document_key(job):
                marks = msgspec.convert(erasure.options[_MARKS], list[TurnMark])
                rest, found = _without(marker, marks, job, rest)
                left = [mark for n, mark in enumerate(marks) if not (mark.erased and n in found)]
                jobs.replace(_with_marks(erasure, left))
        if not any(map(is_said, rest)):
            jobs.replace(as_deletion(job))
        elif rest == document.content:
            jobs.remove([job.id])
        else:
            scrubbed = map_text(replace(document, content=rest), engine.tombstones.scrub)
            jobs.replace(rewritten(job, scrubbed))


def _without(
    marker: TurnMarker,
    marks: Sequence[TurnMark],
    job: SyncJob,
    messages: list[Message],
    *,
    from_end: bool = False,
) -> tuple[list[Message], set[int]]:
    """The messages that stay, and which marks were found. Tool calls go with the last turn."""
    imported = job.document_id.startswith(IMPORT_DOCUMENT)
    said = [marker.said(message) for message in messages]
    pairs = marker.pair(marks, said, imported=imported, from_end=from_end)
    gone = {index for index, number in pairs.items() if marks[number].erased}
    rest = [message for index, message in enumerate(messages) if index not in gone]
    return rest if not gone or any(map(is_said, rest)) else [], set(pairs.values())


def _with_marks(job: SyncJob, marks: Sequence[TurnMark]) -> SyncJob:
    return replace(job, options={_MARKS: msgspec.to_builtins(marks)})
