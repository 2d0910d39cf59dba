"""What an agent may write, and what it may see of memory."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from pi_memory.engine import Engine
from pi_memory.model.enums import Status, Target
from pi_memory.model.errors import NotFound
from pi_memory.model.inbox import Candidate, Receipt
from pi_memory.model.notes import Note
from pi_memory.model.recall import Request
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.recall.filters import Filters
from pi_memory.retain import conversation
from pi_memory.retain.capture.quote import witness
from pi_memory.retain.write import assess as assess
from pi_memory.retain.write import write as write

Scoped = TypeVar("Scoped", Note, Candidate)

_EVERYWHERE = re.compile(
    r"\b(?:everywhere|globally|(?:all|any|every|each)(?: \w+){0,2} (?:project|repo|codebase))",
    re.IGNORECASE,
)


def write_quoting(
    engine: Engine,
    text: str,
    target: Target,
    quote: str,
    scope: Scope,
    tags: Iterable[str] = (),
    **options: Any,
) -> Receipt:
    """A tool's write. It has the user's trust only if the engine saw them type the quote."""
    # What the user said in one project lends no trust to a rule for all of them.
    reaches = scope.project or _EVERYWHERE.search(quote)
    if reaches and quote and target is Target.LONG_TERM and (seen := witness(engine, text, quote)):
        options |= {"trust_class": seen.trust_class, "quote": seen.words, "turn": seen.turn}
    tags = tuple(dict.fromkeys((*tags, *conversation.current(engine).tags)))
    return write(engine, text, target, scope=scope, source="memory_write", tags=tags, **options)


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
    for record in records:
        if drop := filters.drop(record):
            dropped[record.id] = drop.reason
        else:
            worded[record.id] = record.worded(filters.cautions(record), record.updated_at)
    return worded, dropped
