"""Admits statements to the inbox. Every route to a candidate ends here."""

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern import matching
from pi_memory.govern.evidence import keep
from pi_memory.govern.verification import verify_candidate
from pi_memory.judge.repeat import repeats
from pi_memory.model.enums import CandidateStatus, Decision, Durability
from pi_memory.model.errors import Forgotten, SecretFound
from pi_memory.model.evidence import Evidence
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import RESEMBLES_REJECTED, Candidate, Match, Receipt, Worth
from pi_memory.model.record import Statement
from pi_memory.model.values import new_id
from pi_memory.model.wording import sentence
from pi_memory.recall.dependencies import Dependencies
from pi_memory.retain.repeats import alike_candidates, is_about, is_nothing_new, said_again
from pi_memory.workspace.citations import Freshness


class Heard(Struct, frozen=True, kw_only=True):
    """What the user was heard to say in a running conversation, and how far it counts."""

    words: str
    # They bear out all of the statement.
    supported: bool = False
    # If not, they can be recalled in its place.
    stand_alone: bool = False
    asks_to_keep: bool = False
    # They take back the record that the statement would replace.
    disputes: bool = False


def admit(
    engine: Engine,
    statement: Statement,
    *,
    source: str,
    evidence: Evidence | None = None,
    heard: Heard | None = None,
    replaces: str | None = None,
    retires: bool = False,
    afresh: bool = False,
    guard: Guard | None = None,
    worth: Worth | None = None,
    durability: Durability = Durability.PROJECT,
    dry_run: bool = False,
) -> Receipt:
    """Make a candidate, unless it holds a secret, was forgotten, was rejected or is known already.

    `evidence` is stored only along with the candidate, or with the repeat that it shows.
    A `guard` is proposed with the candidate, or for the rule that is known.
    With `afresh`, the caller knows that the person has not been asked about it.
    """
    # Why a rule should go is not itself a rule, to be known or compared.
    afresh = afresh or retires
    if refused := _screened(engine, statement) if afresh else refusal(engine, statement, heard):
        return _as_known(engine, refused, statement, heard, evidence, guard)
    found = Match() if retires else matching.match(engine, statement)
    forgotten = not retires and bool(matching.resembles_forgotten(engine, statement))
    alike = alike_candidates(engine, statement, heard.words) if heard and not retires else []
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
        if not afresh and (refused := refusal(engine, statement, heard)):
            return _as_known(engine, refused, statement, heard, evidence, guard)
        if heard and not replaces and (known := _known(engine, statement, heard, found, alike)):
            if known.decision is Decision.REJECT:
                return _as_known(engine, known, statement, heard, evidence, guard)
            known = _with_repeat(engine, known, statement, heard, evidence)
            receipt = replace(receipt, repeats=known.repeats)
        turned_down = any(it.status is CandidateStatus.REJECTED for it, _ in alike)
        held = forgotten or bool(turned_down and heard and not heard.asks_to_keep)
        support = [keep(engine, evidence)] if evidence else []
        support += engine.store.evidence.get_many(statement.evidence_ids).values()
        evidence_ids = tuple(dict.fromkeys(it.id for it in support))
        live = bool(heard and (heard.supported or heard.stand_alone)) and not held
        candidate = Candidate(
            **replace(statement, evidence_ids=evidence_ids).statement_fields(),
            id=new_id("cap"),
            created_at=engine.now(),
            source=source,
            durability=durability,
            live=live,
            own_words=heard.words if heard and not heard.supported else "",
            replaces=replaces,
            retires=retires,
            disputes=bool(heard and heard.disputes),
            guard=guard,
            worth_score=worth.score if worth else None,
            worth_reasons=receipt.reasons,
            match=found,
        )
        verdict, concerns = verify_candidate(candidate, support, engine.policy, forgotten=forgotten)
        concerns = (RESEMBLES_REJECTED, *concerns) if held and not forgotten else concerns
        _store(engine, replace(candidate, verification=verdict, concerns=concerns))
    reasons = (*receipt.reasons, *map(sentence, concerns))
    return replace(receipt, candidate_id=candidate.id, reasons=reasons)


def refusal(engine: Engine, statement: Statement, heard: Heard | None = None) -> Receipt | None:
    """The receipt of a statement that cannot enter the inbox, whatever its worth."""
    if refused := _screened(engine, statement):
        return refused
    same = matching.exact_match(engine, statement)
    if same and same.exact and not (heard and _is_left_out(engine, same)):
        return replace(
            rejected(f"{same.record_id} says this already.", same), repeats=same.record_id
        )
    for earlier in _earlier(engine, statement):
        if earlier.status is CandidateStatus.NEW:
            if earlier.live or not heard or not (heard.supported or heard.stand_alone):
                return _waiting_as(earlier)
        elif not heard or (earlier.status is CandidateStatus.REJECTED and not heard.asks_to_keep):
            return rejected(f"It was reviewed before, as {earlier.id}, and {earlier.status}.")
    return None


def rejected(reason: str, match: Match | None = None) -> Receipt:
    return Receipt(decision=Decision.REJECT, reasons=(reason,), match=match or Match())


def _screened(engine: Engine, statement: Statement) -> Receipt | None:
    try:
        engine.screen.check(statement)
    except (SecretFound, Forgotten) as error:
        return rejected(str(error))
    return None


def _waiting_as(earlier: Candidate) -> Receipt:
    receipt = rejected(f"It is in the inbox already, as {earlier.id}.", earlier.match)
    return replace(receipt, repeats=earlier.id)


def _known(
    engine: Engine,
    statement: Statement,
    heard: Heard,
    found: Match,
    alike: list[tuple[Candidate, bool]],
) -> Receipt | None:
    """In other words. One that may add something is counted, and goes to review all the same."""
    record, model = engine.store.records.get(found.record_id or ""), engine.embedding.model
    holds = record and record.is_current and not _is_left_out(engine, found)
    if record and holds and repeats(statement.text, record.text, found.similarity, model):
        nothing_new = is_nothing_new(statement.text, heard.words, record.text)
        absorbed = nothing_new and record.scope.covers(statement.scope)
        decision = Decision.REJECT if absorbed else Decision.CANDIDATE
        reasons = (f"{record.id} says this already.",)
        return Receipt(decision=decision, reasons=reasons, match=found, repeats=record.id)
    for other, nothing_new in alike:
        if nothing_new and other.status is CandidateStatus.REJECTED and not heard.asks_to_keep:
            return rejected(f"It was reviewed before, as {other.id}, and rejected.")
        if nothing_new and other.status is CandidateStatus.NEW and other.live:
            return _waiting_as(other)
    return None


def _as_known(
    engine: Engine,
    receipt: Receipt,
    statement: Statement,
    heard: Heard | None,
    evidence: Evidence | None,
    guard: Guard | None,
) -> Receipt:
    """No candidate is made, but the rule that is known may gain a repeat and a proposal."""
    counted = _with_repeat(engine, receipt, statement, heard, evidence)
    if not (guard and receipt.repeats):
        return counted
    # A prompt's hook admits candidates too, and has no use for the shell reader.
    from pi_memory.retain.guards import propose_guard

    return replace(counted, guard_note=propose_guard(engine, receipt.repeats, guard))


def _with_repeat(
    engine: Engine,
    receipt: Receipt,
    statement: Statement,
    heard: Heard | None,
    evidence: Evidence | None,
) -> Receipt:
    """Only the user repeats a rule, and only with words that are about it."""
    counted = (
        receipt.repeats
        and heard
        and evidence
        and (heard.supported or is_about(engine, heard.words, statement.text))
        and said_again(engine, receipt.repeats, evidence, statement.text)
    )
    return receipt if counted else replace(receipt, repeats=None)


def _is_left_out(engine: Engine, same: Match) -> bool:
    """Saying it again is no repeat, if its file has dropped it."""
    fates = Dependencies(engine, engine.place).of(engine.store.records.find(same.record_id or ""))
    return any(fate.is_source and fate.state is Freshness.GONE for fate in fates)


def _earlier(engine: Engine, statement: Statement) -> list[Candidate]:
    same = engine.store.candidates.saying(statement.text)
    return [it for it in same if it.scope.covers(statement.scope) and not it.retires]


def _store(engine: Engine, candidate: Candidate) -> None:
    candidates = engine.store.candidates
    if not candidate.live:
        candidates.add(candidate)
        return
    # The user's own word takes the place of an agent's guess at it.
    earlier = [] if candidate.retires else _earlier(engine, candidate)
    waiting = (it for it in earlier if it.status is CandidateStatus.NEW)
    guesses = [it for it in waiting if it.scope == candidate.scope]
    candidates.remove(guess.id for guess in guesses)
    guard = next((it.guard for it in (candidate, *guesses) if it.guard), None)
    candidates.add(replace(candidate, guard=guard))
    vector = engine.embedding.vector(candidate.passage)
    if vector is not None and engine.embedding.claim():
        candidates.set_vector(candidate.id, vector)
