"""Admits statements to the inbox. Every route to a candidate ends here."""

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern import matching
from pi_memory.govern.evidence import keep
from pi_memory.govern.verification import verify_candidate
from pi_memory.model.enums import CandidateStatus, Decision, Durability
from pi_memory.model.errors import Forgotten, SecretFound
from pi_memory.model.evidence import Evidence
from pi_memory.model.inbox import Candidate, Match, Receipt, Worth
from pi_memory.model.record import Statement
from pi_memory.model.values import new_id
from pi_memory.model.wording import sentence
from pi_memory.policy.rules import USER_TRUST
from pi_memory.recall.dependencies import Dependencies
from pi_memory.workspace.citations import Freshness


def admit(
    engine: Engine,
    statement: Statement,
    *,
    source: str,
    evidence: Evidence | None = None,
    live: bool = False,
    replaces: str | None = None,
    worth: Worth | None = None,
    durability: Durability = Durability.PROJECT,
    dry_run: bool = False,
) -> Receipt:
    """Make a candidate, unless it holds a secret, was forgotten or is known already.

    `evidence` is stored only along with the candidate. `live` marks the user's own words, heard in
    a running conversation: they are recalled before review, and may repeat what was once rejected.
    """
    live = live and statement.trust_class in USER_TRUST
    if refused := refusal(engine, statement, live=live):
        return refused
    found = matching.match(engine, statement)
    reworded = matching.resembles_forgotten(engine, statement)
    receipt = Receipt(
        decision=Decision.CANDIDATE,
        reasons=worth.reasons if worth else (),
        score=worth.score if worth else 0.0,
        match=found,
    )
    if dry_run:
        return receipt
    with engine.write():
        # Again under the lock, so that two processes admit one statement once.
        if refused := refusal(engine, statement, live=live):
            return refused
        support = [keep(engine, evidence)] if evidence else []
        support += engine.store.evidence.get_many(statement.evidence_ids).values()
        evidence_ids = tuple(dict.fromkeys(it.id for it in support))
        candidate = Candidate(
            **replace(statement, evidence_ids=evidence_ids).statement_fields(),
            id=new_id("cap"),
            created_at=engine.now(),
            source=source,
            durability=durability,
            live=live and not reworded,
            replaces=replaces,
            worth_score=worth.score if worth else None,
            worth_reasons=receipt.reasons,
            match=found,
        )
        verdict, concerns = verify_candidate(
            candidate, support, engine.policy, forgotten=bool(reworded)
        )
        _store(engine, replace(candidate, verification=verdict, concerns=concerns))
    reasons = (*receipt.reasons, *map(sentence, concerns))
    return replace(receipt, candidate_id=candidate.id, reasons=reasons)


def refusal(engine: Engine, statement: Statement, *, live: bool = False) -> Receipt | None:
    """The receipt of a statement that cannot enter the inbox, whatever its worth."""
    try:
        engine.screen.check(statement)
    except (SecretFound, Forgotten) as error:
        return rejected(str(error))
    same = matching.exact_match(engine, statement)
    if same and same.exact and not (live and _is_left_out(engine, same)):
        return rejected(f"{same.record_id} says this already.", same)
    for earlier in _earlier(engine, statement):
        waiting = earlier.status is CandidateStatus.NEW
        if waiting and (earlier.live or not live):
            return rejected(f"It is in the inbox already, as {earlier.id}.", earlier.match)
        if not live:
            return rejected(f"It was reviewed before, as {earlier.id}, and {earlier.status}.")
    return None


def rejected(reason: str, match: Match | None = None) -> Receipt:
    return Receipt(decision=Decision.REJECT, reasons=(reason,), match=match or Match())


def _is_left_out(engine: Engine, same: Match) -> bool:
    """Saying it again is no repeat, if its file has dropped it."""
    fates = Dependencies(engine, engine.place).of(engine.store.records.find(same.record_id or ""))
    return any(fate.is_source and fate.state is Freshness.GONE for fate in fates)


def _earlier(engine: Engine, statement: Statement) -> list[Candidate]:
    same = engine.store.candidates.saying(statement.text)
    return [candidate for candidate in same if candidate.scope.covers(statement.scope)]


def _store(engine: Engine, candidate: Candidate) -> None:
    candidates = engine.store.candidates
    if not candidate.live:
        candidates.add(candidate)
        return
    # The user's own word takes the place of an agent's guess at it.
    guesses = (it for it in _earlier(engine, candidate) if it.status is CandidateStatus.NEW)
    candidates.remove(guess.id for guess in guesses if guess.scope == candidate.scope)
    candidates.add(candidate)
    vector = engine.embedding.vector(candidate.passage)
    if vector is not None and engine.embedding.claim():
        candidates.set_vector(candidate.id, vector)
