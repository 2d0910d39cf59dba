"""Takes back the trust that a prompt got before its transcript showed that nobody typed it."""

from collections.abc import Collection

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import TrustClass, Verification
from pi_memory.policy.rules import confidence_for

_TRUST = TrustClass.SINGLE_SESSION_OBSERVATION
_USERS = (TrustClass.USER_CORRECTION, TrustClass.DIRECT_USER_INSTRUCTION)


def withdraw(engine: Engine, turn_ids: Collection[str]) -> None:
    """Call within a write. The candidates stay in the inbox, for a person to decide."""
    store = engine.store
    cited = {it.id: it for turn in turn_ids for it in store.evidence.all(turn=turn)}
    if not cited:
        return
    store.evidence.replace(*(replace(it, trust_class=_TRUST) for it in cited.values()))
    counted = (it for id_ in cited for it in store.reinforcements.all(evidence_id=id_))
    store.reinforcements.remove([it.id for it in counted])
    for candidate in store.candidates.pending(engine.place):
        if cited.keys().isdisjoint(candidate.evidence_ids):
            continue
        # One that the person had said before stands on that.
        first = store.evidence.get(candidate.evidence_ids[0])
        if first and first.trust_class in _USERS:
            continue
        store.candidates.amend(
            replace(
                candidate,
                live=False,
                disputes=False,
                trust_class=_TRUST,
                confidence=confidence_for(_TRUST, candidate.confidence, engine.policy),
                verification=Verification.REVIEW_REQUIRED,
            )
        )
