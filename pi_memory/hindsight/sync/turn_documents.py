"""A conversation in a bank that keeps no text, and so takes no append: a document for each turn.

Each is named after its stored turn, so that it can be erased or rewritten without being read.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.hindsight.names import session_key
from pi_memory.hindsight.sync.outgoing import rendered
from pi_memory.hindsight.sync.turn_marks import Message, TurnMarker, is_said
from pi_memory.model.sync import CONVERSATION_DOCUMENT, Delivery, Link, SyncJob
from pi_memory.model.turn import StoredTurn
from pi_memory.model.values import new_id


def turn_in(document_id: str) -> str | None:
    """The id of the turn that a document is named after."""
    name = document_id.rpartition(":")[2]
    is_turn = document_id.startswith(CONVERSATION_DOCUMENT) and name.startswith("turn_")
    return name if is_turn else None


def content_for(turn: StoredTurn) -> list[Message]:
    """Its time travels beside it, since a stored turn's may change."""
    return [{"role": turn.role.value, "content": turn.text}]


def split(engine: Engine, append: SyncJob) -> Iterator[SyncJob]:
    """Call within a write. The jobs that take the place of an append."""
    # A tool call has no stored turn, so nothing could erase it there or check it for a purge.
    messages = [*filter(is_said, append.content)] if isinstance(append.content, list) else []
    marker, turns = TurnMarker(engine.store.turns.key()), _unsent(engine, append)
    said = [marker.said(message) for message in messages]
    pairs = marker.pair(marker.marks(turns, turns), said, imported=False)
    for index, message in enumerate(messages):
        job_id, turn = new_id("job"), turns[pairs[index]] if index in pairs else None
        content = content_for(turn) if turn else [message]
        time = {"timestamp": message["timestamp"]} if "timestamp" in message else {}
        yield replace(
            append,
            id=job_id,
            document_id=f"{append.document_id}:{turn.id if turn else job_id}",
            status=Delivery.QUEUED,
            update_mode="replace",
            content=content,
            size=len(rendered(content).encode()),
            options=append.options | time,
            operation_id=None,
            attempts=0,
            retry_at=None,
            error="",
        )


def _unsent(engine: Engine, append: SyncJob) -> list[StoredTurn]:
    """The conversation's turns that have no document in the job's bank."""
    store, prefix = engine.store, f"{append.document_id}:"
    sync = store.sync
    documents: list[Link | SyncJob] = [
        *sync.links.starting(prefix),
        *sync.jobs.waiting_under(prefix),
    ]
    here = (append.server, append.bank)
    sent = {turn_in(it.document_id) for it in documents if (it.server, it.bank) == here}
    return [
        turn
        for summary in store.turns.summaries(engine.place, None)
        if append.document_id == CONVERSATION_DOCUMENT + session_key(summary.conversation)
        for turn in store.turns.of(engine.place, summary.conversation)
        if turn.id not in sent
    ]
