"""The keys of a policy file. `policies/strict.toml` explains each and holds its default."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from pi_memory.model.enums import BlockMode, TrustClass

Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0, le=1_000_000)]
Days = Annotated[int, Meta(ge=1, le=36_500)]


class _Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Governance(_Section, frozen=True):
    require_trust: bool
    auto_apply: bool
    auto_apply_confidence: Share


class RecallPolicy(_Section, frozen=True):
    mode: BlockMode
    budget: Count
    briefing_budget: Count
    max_records: Count
    max_unreviewed: Annotated[int, Meta(ge=0, le=2)]
    threshold_shift: Annotated[float, Meta(ge=-1, le=1)]
    stale_days: Days


class CapturePolicy(_Section, frozen=True):
    enabled: bool
    turn_days: Days
    consolidate_on_compaction: bool
    last_recall: bool


class Maintain(_Section, frozen=True):
    review_days: Days
    unused_days: Days
    candidate_days: Days


class Decay(_Section, frozen=True):
    period_days: Days
    stable: Share
    other: Share
    floor: Share


class EmbeddingPolicy(_Section, frozen=True):
    model: Annotated[str, Meta(min_length=1)]


class Trust(_Section, frozen=True):
    weight: Share
    confidence: Share


class Policy(_Section, frozen=True):
    policy: Literal["strict", "compatibility"]
    governance: Governance
    recall: RecallPolicy
    capture: CapturePolicy
    maintain: Maintain
    decay: Decay
    embedding: EmbeddingPolicy
    trust: dict[TrustClass, Trust]
