"""A durable statement, and its history."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Self

from msgspec import Struct

from pi_memory.model.enums import Kind, Layer, RuleType, Stability, Status, TrustClass
from pi_memory.model.evidence import Citation
from pi_memory.model.guard import Guard
from pi_memory.model.prose import Stated, map_marked
from pi_memory.model.scope import Scope
from pi_memory.model.times import shown

CURRENT = frozenset({Status.ACTIVE, Status.CONTESTED})
PURGED_TEXT = "[purged]"

# The fields of a statement that are lists of short phrases.
LABEL_LISTS = ("tags", "domains", "applies_when", "does_not_apply_when", "known_exceptions")


class Statement(Struct, frozen=True, kw_only=True):
    """What a candidate and a record have in common: the text, and where and when it holds."""

    text: Stated[str]
    scope: Scope
    layer: Layer = Layer.L2
    kind: Kind = Kind.INSTRUCTION
    rule_type: RuleType | None = None
    # None marks data from before trust was recorded; the policy decides what that means.
    trust_class: TrustClass | None = None
    confidence: float = 0.5
    pinned: bool = False
    heading: Stated[str] = ""
    tags: Stated[tuple[str, ...]] = ()
    domains: Stated[tuple[str, ...]] = ()
    applies_when: Stated[tuple[str, ...]] = ()
    does_not_apply_when: Stated[tuple[str, ...]] = ()
    known_exceptions: Stated[tuple[str, ...]] = ()
    cites: Stated[tuple[Citation, ...]] = ()
    evidence_ids: tuple[str, ...] = ()
    # Its identity in the place that it was imported or pulled from.
    origin: str | None = None

    @property
    def is_standing(self) -> bool:
        return self.pinned or self.layer is Layer.L1

    @property
    def passage(self) -> str:
        """The text as it is indexed: under its heading, with its cues."""
        body = f"{self.heading}: {self.text}" if self.heading else self.text
        return " ".join((body, *self.applies_when))

    def worded(self, cautions: Sequence[str] = (), date: datetime | None = None) -> str:
        """As an agent reads it: under its heading, with where and when it holds."""
        exceptions = (*self.does_not_apply_when, *self.known_exceptions)
        remarks = (
            shown(date) if date else "",
            f"for {', '.join(self.scope.paths)}" if self.scope.paths else "",
            f"not when {', '.join(exceptions)}" if exceptions else "",
            *cautions,
        )
        heading = f"{self.heading}: " if self.heading else ""
        said = "; ".join(filter(None, remarks))
        return f"{heading}{self.text} ({said})" if said else f"{heading}{self.text}"

    def map_prose(self, change: Callable[[str], str]) -> Self:
        """Apply `change` to all that someone wrote, and to none of the ids."""
        return map_marked(self, change, "stated")

    def statement_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Statement.__struct_fields__}


class Record(Statement, frozen=True, kw_only=True):
    id: str
    created_at: datetime
    updated_at: datetime
    version: int = 1
    status: Status = Status.ACTIVE
    stability: Stability = Stability.SEMI_STABLE
    review_at: datetime | None = None
    review_days: int | None = None
    change_condition: Stated[str] = ""
    # Decay has been charged for the time up to here.
    decayed_at: datetime | None = None
    # Why a person should look at it; empty when it is not flagged.
    flag: Stated[str] = ""
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()
    guards: Stated[tuple[Guard, ...]] = ()

    def is_armed(self, now: datetime) -> bool:
        """Whether its guards hold. Nothing that waits for review, and no file, has a say."""
        in_time = (self.valid_from or now) <= now <= (self.valid_to or now)
        return bool(self.guards) and self.status is Status.ACTIVE and in_time

    @property
    def is_current(self) -> bool:
        return self.status in CURRENT

    @property
    def is_purged(self) -> bool:
        return self.status is Status.DELETED and self.text == PURGED_TEXT


class Version(Struct, frozen=True, kw_only=True):
    """A record as one op left it. `record` is None once a purge has erased it."""

    record_id: str
    version: int
    patch_id: str
    position: int
    at: datetime
    record: Record | None
