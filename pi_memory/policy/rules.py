"""Governance as pure functions: trust, risk, and what may be applied without a person."""

from collections.abc import Iterable

from pi_memory.model.enums import Layer, Level, MatchKind, OpKind, TrustClass, Verification
from pi_memory.model.inbox import HAS_LOW_TRUST, Candidate
from pi_memory.model.patch import Op
from pi_memory.model.record import Record
from pi_memory.policy.schema import Policy

USER_TRUST = frozenset(
    {
        TrustClass.DIRECT_USER_INSTRUCTION,
        TrustClass.USER_CORRECTION,
        TrustClass.REPEATED_USER_PREFERENCE,
    }
)
# No override can lift these: whoever wrote the text, it was not the user.
LOW_TRUST = frozenset(
    {
        TrustClass.AGENT_INFERENCE,
        TrustClass.SINGLE_SESSION_OBSERVATION,
        TrustClass.REPOSITORY_TEXT,
        TrustClass.GENERATED_CONTENT,
        TrustClass.THIRD_PARTY_DOCUMENTATION,
    }
)
_UNKNOWN_CONFIDENCE = 0.5
_LOW_RISK = frozenset({OpKind.DECAY, OpKind.FLAG_FOR_REVIEW, OpKind.REJECT_CANDIDATE})


def is_low_trust(trust_class: TrustClass | None, policy: Policy) -> bool:
    if trust_class is None:
        return policy.governance.require_trust
    return trust_class in LOW_TRUST or policy.trust[trust_class].weight < 0.5


def confidence_for(trust_class: TrustClass | None, claimed: float | None, policy: Policy) -> float:
    """A writer may claim less confidence than its channel earns, never more."""
    earned = policy.trust[trust_class].confidence if trust_class else _UNKNOWN_CONFIDENCE
    return earned if claimed is None else max(0.0, min(claimed, earned))


def risk_of(op: Op, target: Record | None, policy: Policy) -> Level:
    layers = {record.layer for record in (op.record, target) if record} | {op.changes.get("layer")}
    if Layer.L1 in layers or op.purge or op.kind in (OpKind.SUPERSEDE, OpKind.DELETE):
        return Level.HIGH
    if op.kind is OpKind.ADD and op.record:
        doubtful = op.conflicts_with or is_low_trust(op.record.trust_class, policy)
        return Level.MEDIUM if doubtful or op.record.pinned else Level.LOW
    return Level.LOW if op.kind in _LOW_RISK and not op.conflicts_with else Level.MEDIUM


def why_held(op: Op, candidate: Candidate | None, policy: Policy) -> str | None:
    """Why an op needs a person, or None when policy may apply it."""
    governance = policy.governance
    if op.record is None or op.kind is not OpKind.ADD or candidate is None:
        return "only a new record can be applied automatically"
    trust_class = op.record.trust_class
    holds = {
        "L1 always needs a person": op.record.layer is Layer.L1,
        "a pinned rule always needs a person": op.record.pinned,
        "it resembles or contradicts a record": bool(op.conflicts_with)
        or candidate.match.kind is not MatchKind.NEW,
        HAS_LOW_TRUST: is_low_trust(trust_class, policy),
        "it is not the user's own word": trust_class is not None
        and policy.trust[trust_class].weight < 0.9,
        "it did not pass verification": candidate.verification
        not in (Verification.VERIFIED, Verification.LEGACY_UNVERIFIED),
        "its confidence is too low": op.record.confidence < governance.auto_apply_confidence,
        "governance.auto_apply is off": not governance.auto_apply,
    }
    return next((reason for reason, held in holds.items() if held), None)


def highest_risk(ops: Iterable[Op]) -> Level:
    return max((op.risk for op in ops), key=list(Level).index, default=Level.LOW)
