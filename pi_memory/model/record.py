"""A durable statement, and its history."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.model.enums import Kind, Layer, RuleType, Stability, Status, TrustClass
from pi_memory.model.evidence import Citation
from pi_memory.model.scope import Scope
from pi_memory.model.values import map_text

CURRENT = frozenset({Status.ACTIVE, Status.CONTESTED})
PURGED_TEXT = "[purged]"

# The fields of a statement that are lists of short phrases.
LABEL_LISTS = ("tags", "domains", "applies_when", "does_not_apply_when", "known_exceptions")

_PROSE = ("text", "heading", *LABEL_LISTS, "cites", "change_condition", "flag")


class Statement(Struct, frozen=True, kw_only=True):
    """What a candidate and a record have in common: the text, and where and when it holds."""

    text: str
    scope: Scope
    layer: Layer = Layer.L2
    kind: Kind = Kind.INSTRUCTION
    rule_type: RuleType | None = None
    # None marks data from before trust was recorded; the policy decides what that means.
    trust_class: TrustClass | None = None
    confidence: float = 0.5
    pinned: bool = False
    heading: str = ""
    tags: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    applies_when: tuple[str, ...] = ()
    does_not_apply_when: tuple[str, ...] = ()
    known_exceptions: tuple[str, ...] = ()
    cites: tuple[Citation, ...] = ()
    evidence_ids: tuple[str, ...] = ()
    # Its identity in the place that it was imported or pulled from.
    origin: str | None = None

    @property
    def passage(self) -> str:
        """The text as it is indexed: under its heading, with its cues."""
        body = f"{self.heading}: {self.text}" if self.heading else self.text
        return " ".join((body, *self.applies_when))

    def map_prose(self, change: Callable[[str], str]) -> Self:
        """Apply `change` to all that someone wrote, and to none of the ids."""
        written = ((name, getattr(self, name, None)) for name in _PROSE)
        return replace(self, **{name: map_text(value, change) for name, value in written if value})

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
    change_condition: str = ""
    # Decay has been charged for the time up to here.
    decayed_at: datetime | None = None
    # Why a person should look at it; empty when it is not flagged.
    flag: str = ""
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    supersedes: tuple[str, ...] = ()
    superseded_by: tuple[str, ...] = ()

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
