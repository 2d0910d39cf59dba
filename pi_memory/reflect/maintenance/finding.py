"""What a maintenance check hands back."""

from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from pi_memory.model.enums import OpKind
from pi_memory.model.evidence import Evidence
from pi_memory.model.guard import Guard
from pi_memory.model.record import Record, Statement


class Concern(StrEnum):
    """The most pressing first."""

    CONFLICT = auto()
    POSSIBLE_CONFLICT = auto()
    CORRECTED = auto()
    REPEATED = auto()
    GUARD_FIRES_OFTEN = auto()
    RULE_DROPPED = auto()
    CITATION_GONE = auto()
    CITATION_MOVED = auto()
    CITATION_CHANGED = auto()
    EXPIRED = auto()
    DUPLICATE = auto()
    REVIEW_DUE = auto()
    NEVER_RECALLED = auto()
    OLD_CANDIDATE = auto()
    REINFORCED = auto()


class Replacement(Struct, frozen=True):
    """What would supersede a record, and the candidate that says it, if one waits."""

    statement: Statement
    evidence: Evidence
    candidate_id: str | None


class Finding(Struct, frozen=True, kw_only=True):
    """With no `command`, applying the proposed op is what settles it."""

    concern: Concern
    record: Record
    reason: str
    command: str = ""
    other: Record | None = None
    op: OpKind | None = None
    changes: dict[str, Any] = {}
    replacement: Replacement | None = None
    # The guard that its command adds.
    guard: Guard | None = None
    # False for a guess, which never has an op.
    sure: bool = True
    # The inquiry that asks about the record and the other.
    inquiry_id: str | None = None
