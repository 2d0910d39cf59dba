"""Finds the record that a statement repeats or contradicts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.judge.relation.verdict import Neighbour, closest
from pi_memory.model.enums import MatchKind, Status
from pi_memory.model.inbox import Match
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.store.rows import shelf_of
from pi_memory.text.normalise import text_key
from pi_memory.text.terms import terms

if TYPE_CHECKING:
    from pi_memory.text.embedder import Vector

_NEIGHBOURS = 5
_LOOKED_AT = 12


def match(
    engine: Engine, statement: Statement, also: Sequence[Record] = (), besides: str | None = None
) -> Match:
    """Compare with the current records that hold in the same place, and with those in `also`."""
    if (same := exact_match(engine, statement, also)) and same.record_id != besides:
        return same
    near = _near(engine, statement, also)
    current = [(record, it) for record, it in near if record.is_current and record.id != besides]
    found = _closest(engine, statement, [neighbour for _, neighbour in current])
    other = next((record for record, _ in current if record.id == found.record_id), None)
    return _in_context(found, statement, other) if other else found


def exact_match(engine: Engine, statement: Statement, also: Sequence[Record] = ()) -> Match | None:
    key = text_key(statement.text)
    saying = engine.store.records.saying([statement.text])
    same = [
        record
        for record in (*saying, *(record for record in also if text_key(record.text) == key))
        if record.is_current and record.scope.meets(statement.scope)
    ]
    if not same:
        return None
    record = max(same, key=lambda record: record.scope.covers(statement.scope))
    return Match(
        kind=MatchKind.DUPLICATE,
        record_id=record.id,
        text=record.text,
        similarity=1.0,
        sure=True,
        # The same words for a wider scope say something new.
        exact=record.scope.covers(statement.scope),
    )


def compare(engine: Engine, one: Record, other: Record) -> Match:
    """How two records relate, whatever else is stored."""
    if not one.scope.meets(other.scope):
        return Match()
    return _in_context(_closest(engine, one, [Neighbour(other.id, other.text)]), one, other)


def about_one_case(one: Statement, other: Statement) -> bool:
    """False if what stands around their texts may tell them apart, as two headings do."""
    paths, other_paths = set(one.scope.paths), set(other.scope.paths)
    headings = [set(terms(it.heading)) for it in (one, other)]
    exceptions = [{*it.does_not_apply_when, *it.known_exceptions} for it in (one, other)]
    return (
        (not paths or not other_paths or bool(paths & other_paths))
        and (headings[0] <= headings[1] or headings[1] <= headings[0])
        and exceptions[0] == exceptions[1]
    )


def resembles_forgotten(engine: Engine, statement: Statement) -> str | None:
    """The id of a deleted record that the statement seems to reword."""
    deleted = {tombstone.record_id for tombstone in engine.tombstones.tombstones if tombstone.marks}
    if not deleted:
        return None
    near = [
        neighbour
        for record, neighbour in _near(engine, statement, ())
        if record.status is Status.DELETED and record.id in deleted
    ]
    return _closest(engine, statement, near).reworded_id


def _in_context(found: Match, one: Statement, other: Statement) -> Match:
    return replace(found, sure=found.sure and about_one_case(one, other))


def _closest(engine: Engine, statement: Statement, near: list[Neighbour]) -> Match:
    if not near:
        return Match()
    return closest(statement.text, near[:_NEIGHBOURS], engine.embedding.model)


def _near(
    engine: Engine, statement: Statement, also: Sequence[Record]
) -> list[tuple[Record, Neighbour]]:
    records, scope = engine.store.records, statement.scope
    wide = Scope(profile=scope.profile, resource=scope.resource)
    home = Scope(profile=scope.profile, resource=scope.resource, project=engine.place.project)
    shelves = list({shelf_of(scope if scope.project else home), shelf_of(wide)})
    vector = engine.embedding.vector(statement.passage)
    similarities: dict[int, float | None] = {}
    with engine.store.read():
        if vector is None or records.vectors.pending(1, shelves):
            best = records.keywords.best(shelves, terms(statement.text)[:32], _LOOKED_AT)
            similarities |= {seq: None for seq, _ in best}
        if vector is not None:
            similarities |= records.vectors.nearest(shelves, vector, _LOOKED_AT)
        found = records.at(similarities)
    pairs = [(found[seq], similarity) for seq, similarity in similarities.items() if seq in found]
    near = [
        (record, _neighbour(engine, record, vector, similarity))
        for record, similarity in (*pairs, *((record, None) for record in also))
        if record.scope.meets(scope)
    ]
    return sorted(near, key=lambda pair: -(pair[1].similarity or 0))


def _neighbour(
    engine: Engine, record: Record, vector: "Vector | None", similarity: float | None = None
) -> Neighbour:
    if similarity is None and vector is not None:
        other = engine.embedding.vector(record.passage)
        similarity = None if other is None else float(other @ vector)
    return Neighbour(id=record.id, text=record.text, similarity=similarity)
