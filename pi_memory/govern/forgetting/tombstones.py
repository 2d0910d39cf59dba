"""Writes and lifts tombstones."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import DeletionMode, DeletionReason
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.model.tombstone import Mark, Tombstone
from pi_memory.model.values import new_id
from pi_memory.text.marks import TombstoneIndex, mark, part_marks, phrase_marks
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
    whole = tuple(it for it in [mark(text, key)] if it.words)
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
        marks=whole if record else phrase_marks(text, key),
        part_marks=part_marks((text, *wordings), sources, key) if record else (),
    )


def lift(engine: Engine, tombstones: Iterable[Tombstone]) -> None:
    """The tombstones stay as history, but no longer bar anything."""
    lifted = (replace(tombstone, marks=(), part_marks=(), origin=None) for tombstone in tombstones)
    engine.store.tombstones.replace(*lifted)


def lift_marks(engine: Engine, tombstone: Tombstone, marks: Collection[Mark]) -> None:
    kept = tuple(each for each in tombstone.marks if each not in marks)
    engine.store.tombstones.replace(replace(tombstone, marks=kept))


def overrule(engine: Engine, tombstones: Iterable[Tombstone], texts: Sequence[str]) -> None:
    """Let these texts in. A purged name stays barred if they hold only a word that it was in."""
    for tombstone in dict.fromkeys(tombstones):
        index = TombstoneIndex([tombstone])
        found = {hit.mark for text in texts for hit in index.hits(text)}
        if found and found.issubset(tombstone.longer_words):
            lift_marks(engine, tombstone, found)
        else:
            lift(engine, [tombstone])
