"""Works out the ops that make records of candidates."""

from collections.abc import Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.matching import match
from pi_memory.govern.patches.propose import new_record, op_on
from pi_memory.model.enums import MatchKind, OpKind, TrustClass, Verification
from pi_memory.model.inbox import Candidate, Match
from pi_memory.model.patch import Op
from pi_memory.model.record import Record
from pi_memory.model.sharing import came_by_sharing

# Each candidate is compared with this many of those approved just before it.
_BATCH_NEIGHBOURS = 100


def promotions(engine: Engine, candidates: Sequence[Candidate]) -> list[Op]:
    """Each is matched afresh: records have come and gone since it was written."""
    ops: list[Op] = []
    added: list[Record] = []
    touched: dict[str, Record] = {}
    with engine.progress("Matching", len(candidates)) as advance:
        for candidate in candidates:
            # The rules of one instruction file were written to stand together.
            imported = candidate.trust_class is TrustClass.REPOSITORY_TEXT
            found = match(engine, candidate, () if imported else added[-_BATCH_NEIGHBOURS:])
            op = promotion(engine, candidate, found, touched)
            ops.append(op)
            if op.record:
                added.append(op.record)
                touched[op.record.id] = op.record
            advance(1)
    return ops


def promotion(engine: Engine, candidate: Candidate, found: Match, touched: dict[str, Record]) -> Op:
    """`found` is its match, and `touched` the records as the ops before it leave them."""

    def latest(record_id: str | None) -> Record | None:
        return touched.get(record_id or "") or engine.store.records.get(record_id or "")

    if candidate.verification is Verification.REJECTED:
        reason = "; ".join(candidate.concerns)
        return Op(kind=OpKind.REJECT_CANDIDATE, candidate_id=candidate.id, reason=reason)
    same = latest(found.record_id) if found.exact else None
    # What it was to replace may have been retired while it waited.
    old = latest(candidate.replaces)
    if candidate.retires:
        if old and old.is_current:
            return replace(op_on(old, OpKind.DEPRECATE, candidate.text), candidate_id=candidate.id)
        reason = f"{candidate.replaces} has been retired already"
        return Op(kind=OpKind.REJECT_CANDIDATE, candidate_id=candidate.id, reason=reason)
    rival = found.record_id if found.kind is MatchKind.CONFLICT else None
    if old and old.is_current and not candidate.scope.may_replace(old.scope):
        # The record stays a rule in the other projects, and here the two are in conflict.
        rival = old.id
    elif old and old.is_current:
        op = replace(op_on(old, OpKind.SUPERSEDE), candidate_id=candidate.id)
        if same and same.id != old.id:
            return replace(op, replacement_id=same.id, changes=_pin(candidate, same))
        new = new_record(engine, candidate)
        if came_by_sharing(candidate):
            # A teammate's new words end no guard, and no choice of the person's.
            pinned = new.pinned or old.pinned
            new = replace(new, guards=old.guards, pinned=pinned, tags=old.tags)
        return replace(op, record=new)
    if same:
        op = merger(candidate, same)
        evidence_ids = tuple(op.changes["evidence_ids"])
        touched[same.id] = replace(same, version=same.version + 1, evidence_ids=evidence_ids)
        return replace(op, changes=op.changes | _pin(candidate, same))
    return Op(
        kind=OpKind.ADD,
        record=new_record(engine, candidate),
        candidate_id=candidate.id,
        conflicts_with=rival,
        reason="; ".join(candidate.concerns),
    )


def merger(candidate: Candidate, record: Record) -> Op:
    evidence_ids = tuple(dict.fromkeys((*record.evidence_ids, *candidate.evidence_ids)))
    op = op_on(record, OpKind.UPDATE, "It says what this record says.", evidence_ids=evidence_ids)
    return replace(op, candidate_id=candidate.id)


def _pin(candidate: Candidate, record: Record) -> dict[str, bool]:
    return {"pinned": True} if candidate.pinned and not record.pinned else {}
