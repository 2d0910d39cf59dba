"""Forgets records but keeps their history, so that `undo` can bring them back."""

from collections.abc import Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.matching import resembles_forgotten
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.model.enums import CandidateStatus, DeletionReason, OpKind, Verification
from pi_memory.model.inbox import RESEMBLES_FORGOTTEN, Candidate
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.text.terms import terms


def delete(
    engine: Engine,
    records: Sequence[Record],
    *,
    by: str,
    reason: DeletionReason = DeletionReason.USER_REQUESTED,
    candidates: Sequence[Candidate] = (),
) -> Patch:
    """Hide records and block their return. `candidates` go too, with any that say the same."""
    ops = [replace(op_on(record, OpKind.DELETE), deletion_reason=reason) for record in records]
    summary = f"Delete {count(len(ops), 'record')}"
    ids = dict.fromkeys(it.id for it in (*candidates, *_waiting_copies(engine, records)))
    ops += [Op(kind=OpKind.REJECT_CANDIDATE, candidate_id=id_, reason="Forgotten.") for id_ in ids]
    patch = commit(engine, "forget", summary, ops, by=by)
    _hold_rewordings(engine, records)
    return patch


def _waiting_copies(engine: Engine, records: Sequence[Record]) -> list[Candidate]:
    return [
        candidate
        for record in records
        for candidate in engine.store.candidates.saying(record.text)
        if candidate.status is CandidateStatus.NEW and candidate.scope.meets(record.scope)
    ]


def _hold_rewordings(engine: Engine, records: Sequence[Record]) -> None:
    """The user's own rewording stays in the inbox, but is no longer recalled before review."""
    candidates = engine.store.candidates
    if not (live := candidates.all(status=CandidateStatus.NEW, live=True)):
        return
    said = {term for record in records for term in terms(record.text)}
    ids = {record.id for record in records}
    held = [
        candidate.id
        for candidate in live
        if not said.isdisjoint(terms(candidate.text))
        if resembles_forgotten(engine, candidate) in ids
    ]
    with engine.write():
        candidates.replace(*map(_held, candidates.get_many(held).values()))


def _held(candidate: Candidate) -> Candidate:
    concerns = (RESEMBLES_FORGOTTEN, *candidate.concerns)
    verification = Verification.REVIEW_REQUIRED
    return replace(candidate, live=False, concerns=concerns, verification=verification)
