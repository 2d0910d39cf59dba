"""What remains of something forgotten."""

from datetime import datetime

from msgspec import Struct

from pi_memory.model.enums import DeletionMode, DeletionReason
from pi_memory.model.scope import Scope


class Mark(Struct, frozen=True, omit_defaults=True):
    """The keyed hash of a run of `words` normalised words, or of that many pieces."""

    digest: str
    words: int
    # A few bits that tell where to try the hash. Marks from schema 0005 have none.
    hint: str | None = None
    in_pieces: bool = False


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

    @property
    def is_of_phrase(self) -> bool:
        return self.mode is DeletionMode.PRIVACY_PURGE and self.record_id is None

    @property
    def longer_words(self) -> tuple[Mark, ...]:
        """Up to schema 0005, a purged phrase also barred each word that it was found inside."""
        return tuple(it for it in self.marks[1:] if it.hint is None) if self.is_of_phrase else ()
