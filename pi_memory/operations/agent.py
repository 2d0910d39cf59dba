"""What an agent may write, and what it may see of memory."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import Status, Target
from pi_memory.model.errors import BadInput, Forgotten, NotFound, Refused, SecretFound
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import Candidate, Receipt
from pi_memory.model.notes import Note
from pi_memory.model.recall import Request
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.operations.live_transcript import hear_out
from pi_memory.recall.filters import Filters
from pi_memory.retain import conversation
from pi_memory.retain.capture.quote import Witnessed, witness
from pi_memory.retain.guards import screened
from pi_memory.retain.write import assess as assess
from pi_memory.retain.write import propose_retiring
from pi_memory.retain.write import write as write

Scoped = TypeVar("Scoped", Note, Candidate)

_SOURCE = "memory_write"
_GUARD_WAITS = "The guard waits with it, and stops nothing until the user accepts it."
_GUARD_UNUSED = "The guard was left out, since only a lasting rule can have one."
_UNSEEN = "The quote is not among the words that the user typed here, so it was left out."


def write_quoting(
    engine: Engine,
    text: str,
    target: Target,
    quote: str,
    scope: Scope,
    tags: Iterable[str] = (),
    guard: Guard | None = None,
    **options: Any,
) -> Receipt:
    """A tool's write. Its quote counts only if the engine saw the user type it."""
    seen = _witnessed(engine, quote) if target is Target.LONG_TERM else None
    tags = tuple(dict.fromkeys((*tags, *conversation.current(engine).tags)))
    try:
        guard, note = guard and screened(engine, guard), ""
    except (BadInput, SecretFound, Forgotten) as error:
        guard, note = None, f"The guard was left out. {error} Then write the rule again with it."
    receipt = write(
        engine,
        text,
        target,
        scope=scope,
        source=_SOURCE,
        tags=tags,
        guard=guard,
        seen=seen,
        **options,
    )
    if guard:
        note = receipt.guard_note or (_GUARD_WAITS if receipt.candidate_id else _GUARD_UNUSED)
    receipt = replace(receipt, guard_note=note)
    unseen = quote.strip() and not seen and receipt.candidate_id
    return replace(receipt, reasons=(*receipt.reasons, _UNSEEN)) if unseen else receipt


def retire_quoting(engine: Engine, record: Record, why: str, quote: str) -> Receipt:
    if not record.is_current:
        raise Refused(f"{record.id} is {record.status} already.")
    return propose_retiring(engine, record, why, _witnessed(engine, quote), _SOURCE)


def _witnessed(engine: Engine, quote: str) -> Witnessed | None:
    if not quote.strip():
        return None
    if seen := witness(engine, quote):
        return seen
    # No hook carries the reason for rejecting a tool call.
    hear_out(engine)
    return witness(engine, quote)


def visible_record(engine: Engine, prefix: str, next_step: str) -> Record:
    """An agent is not told that another scope's record, or a forgotten one, exists."""
    place, missing = engine.place, f"No record here has that id. {next_step}"
    try:
        record = engine.store.records.find(prefix)
    except NotFound:
        raise NotFound(missing) from None
    here = record.scope.shelf in (place.scope.shelf, place.global_scope.shelf)
    if not here or record.status is Status.DELETED:
        raise NotFound(missing)
    return record


def in_scope(engine: Engine, found: Iterable[Scoped]) -> list[Scoped]:
    filters = Filters(engine, engine.place, Request())
    return [each for each in found if not filters.out_of_scope(each.scope)]


def as_recalled(engine: Engine, records: Sequence[Record]) -> tuple[dict[str, str], dict[str, str]]:
    """By id: the wording of those that recall may show, and why it leaves out the others."""
    filters, worded, dropped = Filters(engine, engine.place, Request()), {}, {}
    filters.prepare(records)
    ids = {record.id for record in records}
    for record in records:
        if drop := filters.drop(record):
            dropped[record.id] = drop.reason
        else:
            worded[record.id] = record.worded(filters.remarks(record, ids), record.updated_at)
    return worded, dropped
