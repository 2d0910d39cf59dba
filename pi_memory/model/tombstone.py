"""What remains of something forgotten."""

from datetime import datetime

from msgspec import Struct

from pi_memory.model.enums import DeletionMode, DeletionReason
from pi_memory.model.scope import Scope


class Mark(Struct, frozen=True):
    """The keyed hash of a run of `words` normalised words."""

    digest: str
    words: int


class Tombstone(Struct, frozen=True, kw_only=True):
    id: str
    scope: Scope
    created_at: datetime
    mode: DeletionMode
    reason: DeletionReason = DeletionReason.USER_REQUESTED
    # None when a phrase was purged rather than a record.
    record_id: str | None = None
    origin: str | None = None
    # Marks cannot be recomputed, so each tombstone names the key and normaliser that made them.
    key: str = ""
    normaliser: int = 1
    marks: tuple[Mark, ...] = ()
    # Marks of its single sentences and of the turns that it came from.
    part_marks: tuple[Mark, ...] = ()
