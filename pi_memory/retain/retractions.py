"""Proposes to retire the rules that a person has taken back."""

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import CandidateStatus, TrustClass, Verification
from pi_memory.model.evidence import Evidence
from pi_memory.model.inbox import TAKEN_BACK, Candidate, Receipt
from pi_memory.model.record import Record, Statement
from pi_memory.policy.rules import USER_TRUST, confidence_for
from pi_memory.retain.inbox import Heard, admit, rejected


def retract(
    engine: Engine,
    meant: Record | Candidate,
    why: str,
    evidence: Evidence,
    *,
    source: str,
    trust: TrustClass,
) -> Receipt:
    """Only the user's own words change recall before review. Call within a write."""
    candidates, by_user = engine.store.candidates, trust in USER_TRUST
    if isinstance(meant, Candidate):
        if by_user and (waiting := candidates.get(meant.id)):
            concerns = (TAKEN_BACK, *waiting.concerns)
            verdict = Verification.REJECTED
            candidates.replace(
                replace(waiting, live=False, concerns=concerns, verification=verdict)
            )
        return rejected(f"{meant.id} is no longer recalled.")
    for earlier in candidates.all(replaces=meant.id, retires=True, status=CandidateStatus.NEW):
        if earlier.disputes or not by_user:
            return rejected(f"{earlier.id} proposes to retire {meant.id} already.")
        candidates.remove([earlier.id])
    statement = Statement(
        text=why,
        # So that whoever reviews it sees how far it reaches.
        scope=meant.scope,
        trust_class=trust,
        confidence=confidence_for(trust, None, engine.policy),
    )
    heard = Heard(words=why, supported=True, disputes=True) if by_user else None
    return admit(
        engine,
        statement,
        source=source,
        evidence=evidence,
        heard=heard,
        replaces=meant.id,
        retires=True,
    )
