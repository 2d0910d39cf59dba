"""Takes erased turns out of the queue, and out of their conversation's documents on the server.

Unlike a purge, an erasure bans no words: the same ones stay wherever else they were said.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.hindsight.connection import Connection, session_key
from pi_memory.hindsight.sync.held import job_for, read_back, rewritten
from pi_memory.hindsight.sync.outgoing import rendered
from pi_memory.hindsight.sync.turn_marks import Message, TurnMark, TurnMarker, is_said
from pi_memory.model.errors import BadInput
from pi_memory.model.scope import Place
from pi_memory.model.sync import CONVERSATION_DOCUMENT, IMPORT_DOCUMENT, Delivery, Source, SyncJob
from pi_memory.model.turn import StoredTurn
from pi_memory.model.values import map_text
from pi_memory.store.store import Store
from pi_memory.store.sync.jobs import document_key

_MARKS = "marks"


def forget_turns(engine: Engine, turns: Sequence[StoredTurn]) -> None:
    """Call within the write that empties these turns. It opens no socket."""
    forget_turns_in(engine.store, engine.place, turns, engine.now())


def forget_turns_in(store: Store, place: Place, turns: Sequence[StoredTurn], now: datetime) -> None:
    """The same for any store, such as a backup, which has a queue too."""
    by_conversation = defaultdict(list)
    for turn in turns:
        by_conversation[turn.conversation].append(turn)
    for conversation, erased in by_conversation.items():
        key = session_key(conversation)
        prefixes = (f"{CONVERSATION_DOCUMENT}{key}", f"{IMPORT_DOCUMENT}{key}:")
        links = {document_key(it): it for p in prefixes for it in store.sync.links.starting(p)}
        waiting = defaultdict(list)
        for job in (job for p in prefixes for job in store.sync.jobs.waiting_under(p)):
            waiting[document_key(job)].append(job)
        if not (links or waiting):
            continue
        marker = TurnMarker(store.turns.key())
        marks = marker.marks(erased, list(store.turns.of(place, conversation)))
        for document in dict.fromkeys((*links, *waiting)):
            link = links.get(document)
            left = _withdraw(store, marker, marks, waiting[document], was_sent=bool(link))
            if link and any(mark.erased for mark in left):
                job = job_for(link, Source.ERASURE, now)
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
                replace(changed, source=Source.PURGE) if rest else _deletion(job)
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
    if document and not isinstance(document.content, list):
        raise BadInput(
            "Hindsight cannot show this document's messages, so the erased ones cannot be picked "
            f"out. To delete all of it, run `pi-memory hindsight tool delete_document "
            f"bank={job.bank} documentId={job.document_id} confirm=true`."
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
        if not rest:
            jobs.replace(_deletion(job))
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


def _deletion(job: SyncJob) -> SyncJob:
    return replace(
        job, source=Source.DELETION, update_mode="replace", content=None, options={}, size=0
    )
