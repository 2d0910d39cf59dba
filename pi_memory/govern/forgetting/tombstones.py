"""Writes and lifts tombstones."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import DeletionMode, DeletionReason
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import new_id
from pi_memory.text.marks import mark, part_marks
from pi_memory.text.normalise import NORMALISER


def deletion_tombstone(engine: Engine, record: Record, reason: DeletionReason) -> Tombstone:
    key = engine.store.tombstones.key()
    return Tombstone(
        id=new_id("tomb"),
        scope=record.scope,
        created_at=engine.now(),
        mode=DeletionMode.AUDIT_PRESERVING,
        reason=reason,
        record_id=record.id,
        origin=record.origin,
        key=key,
        normaliser=NORMALISER,
        marks=(mark(record.text, key),),
    )


def purge_tombstone(
    engine: Engine,
    text: str,
    reason: DeletionReason,
    *,
    record: Record | None = None,
    wordings: Sequence[str] = (),
    sources: Sequence[str] = (),
) -> Tombstone:
    """For a record, with its earlier wordings and the turns that it came from, or for a phrase."""
    key = engine.store.tombstones.key()
    profile, resource, project = (record.scope if record else engine.place.scope).shelf
    return Tombstone(
        id=new_id("tomb"),
        scope=Scope(profile=profile, resource=resource, project=project),
        created_at=engine.now(),
        mode=DeletionMode.PRIVACY_PURGE,
        reason=reason,
        record_id=record.id if record else None,
        origin=record.origin if record else None,
        key=key,
        normaliser=NORMALISER,
        marks=tuple(whole for whole in [mark(text, key)] if whole.words),
        part_marks=part_marks((text, *wordings), sources, key) if record else (),
    )


def with_spellings(tombstone: Tombstone, spellings: Iterable[str]) -> Tombstone:
    """A hash matches whole words only, so a phrase needs one for each word that it was part of."""
    marks = (*tombstone.marks, *(mark(text, tombstone.key) for text in sorted(spellings)))
    return replace(tombstone, marks=tuple(dict.fromkeys(it for it in marks if it.words)))


def overrule(engine: Engine, tombstones: Iterable[Tombstone]) -> None:
    """The tombstones stay as history, but no longer block anything."""
    lifted = (replace(tombstone, marks=(), part_marks=(), origin=None) for tombstone in tombstones)
    engine.store.tombstones.replace(*lifted)
