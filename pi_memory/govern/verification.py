"""Whether a candidate's evidence bears it out."""

from collections.abc import Sequence

from pi_memory.model.enums import Durability, MatchKind, Polarity, Redaction, Verification
from pi_memory.model.evidence import Evidence
from pi_memory.model.inbox import HAS_LOW_TRUST, RESEMBLES_FORGOTTEN, Candidate
from pi_memory.policy.rules import is_low_trust
from pi_memory.policy.schema import Policy
from pi_memory.text.terms import terms

_SUPPORTED_SHARE = 0.35
_SHORT_LIVED = frozenset({Durability.TEMPORARY, Durability.SESSION, Durability.TASK})


def verify_candidate(
    candidate: Candidate, evidence: Sequence[Evidence], policy: Policy, *, forgotten: bool = False
) -> tuple[Verification, tuple[str, ...]]:
    """The verdict, and each concern that a person should weigh."""
    if evidence and all(item.redaction is Redaction.DELETED for item in evidence):
        return Verification.REJECTED, ("its evidence was deleted",)
    legacy = candidate.trust_class is None and not policy.governance.require_trust
    checks = {
        RESEMBLES_FORGOTTEN: forgotten,
        "it has no evidence": not evidence and not legacy,
        "its evidence does not support it": bool(evidence)
        and not _supported(candidate.text, evidence),
        "some evidence contradicts it": any(it.polarity is Polarity.CONTRADICTS for it in evidence),
        "only a tool's output supports it": bool(evidence) and all(it.analysis for it in evidence),
        HAS_LOW_TRUST: is_low_trust(candidate.trust_class, policy),
        "it may not last": candidate.durability in _SHORT_LIVED,
        f"it would {'retire' if candidate.retires else 'replace'} a record": bool(
            candidate.replaces
        ),
        "it may repeat a record": candidate.match.kind is MatchKind.DUPLICATE,
        "it may contradict a record": candidate.match.kind is MatchKind.CONFLICT,
    }
    if concerns := tuple(concern for concern, failed in checks.items() if failed):
        return Verification.REVIEW_REQUIRED, concerns
    return Verification.LEGACY_UNVERIFIED if legacy else Verification.VERIFIED, ()


def _supported(text: str, evidence: Sequence[Evidence]) -> bool:
    claimed = set(terms(text))
    shown = {term for item in evidence for term in terms(item.excerpt)}
    return len(claimed & shown) >= _SUPPORTED_SHARE * len(claimed)
