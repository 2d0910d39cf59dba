"""Lists what forgetting bars, and lifts it at a person's word."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.forgetting import tombstones
from pi_memory.model.enums import DeletionMode
from pi_memory.model.errors import Refused
from pi_memory.model.limits import WRITE_CHARS, check_text
from pi_memory.model.tombstone import Tombstone


class ShownTombstone(Struct, frozen=True, kw_only=True):
    id: str
    created_at: datetime
    purged: bool
    # None for a phrase.
    record_id: str | None
    longer_words: int


class Lifted(Struct, frozen=True):
    ids: list[str]
    longer_words: bool


def list_tombstones(engine: Engine, barring: str | None = None) -> list[ShownTombstone]:
    """The purges of the whole store, and the deletions that hold here."""
    here = engine.place.scope
    if barring is None:
        found = [it for it in engine.tombstones.tombstones if it.marks or it.origin]
    else:
        check_text(barring, WRITE_CHARS, "text")
        found = engine.tombstones.blocking(barring, here)
    return [
        ShownTombstone(
            id=it.id,
            created_at=it.created_at,
            purged=it.mode is DeletionMode.PRIVACY_PURGE,
            record_id=it.record_id,
            longer_words=len(it.longer_words),
        )
        for it in found
        if it.mode is DeletionMode.PRIVACY_PURGE or it.scope.meets(here)
    ]


def find_tombstones(
    engine: Engine, prefixes: Sequence[str], *, longer_words: bool
) -> list[Tombstone]:
    found = list(dict.fromkeys(map(engine.store.tombstones.find, prefixes)))
    for tombstone in found:
        if longer_words and not tombstone.longer_words:
            raise Refused(f"{tombstone.id} bars no longer words. See `pi-memory tombstones`.")
    return found


def lift(engine: Engine, found: Sequence[Tombstone], *, longer_words: bool) -> Lifted:
    with engine.write():
        for tombstone in found:
            if longer_words:
                tombstones.lift_marks(engine, tombstone, tombstone.longer_words)
            else:
                tombstones.lift(engine, [tombstone])
    return Lifted([tombstone.id for tombstone in found], longer_words)
