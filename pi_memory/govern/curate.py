"""Turns candidates into patches."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.matching import match
from pi_memory.govern.patches.apply import AUTO, apply_patch, commit
from pi_memory.govern.patches.propose import new_record, op_on, propose, reject_patch
from pi_memory.govern.screen import clean_reason
from pi_memory.model.enums import (
    CandidateStatus,
    MatchKind,
    OpKind,
    OpStatus,
    PatchStatus,
    TrustClass,
    Verification,
)
from pi_memory.model.errors import Refused
from pi_memory.model.inbox import Candidate, Match
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.policy.rules import why_held

# Each candidate is compared with this many of those approved just before it.
_BATCH_NEIGHBOURS = 100


class Curation(Struct, frozen=True):
    patch: Patch | None
    # Why policy left an op for a person, by its position.
    held: dict[int, str]


def pending(engine: Engine, candidate_ids: Sequence[str]) -> list[Candidate]:
    found = {it.id: it for it in map(engine.store.candidates.find, candidate_ids)}
    for candidate in found.values():
        if candidate.status is not CandidateStatus.NEW:
            raise Refused(f"{candidate.id} is {candidate.status} already. See `pi-memory inbox`.")
    return list(found.values())


def approve(engine: Engine, candidates: Sequence[Candidate], *, by: str) -> Patch:
    """Make records of candidates, in one patch. Pass an altered copy to approve it with changes."""
    summary = f"Approve {count(len(candidates), 'candidate')}"
    ops = promotions(engine, candidates)
    return commit(engine, "approve", summary, ops, by=by, strict=len(ops) == 1)


def merge(engine: Engine, candidate: Candidate, record: Record, *, by: str) -> Patch:
    """Settle a candidate as more evidence for a record that already says it."""
    return commit(engine, "approve", "Merge 1 candidate", [_merger(candidate, record)], by=by)


def reject(engine: Engine, candidates: Sequence[Candidate], *, by: str, reason: str = "") -> Patch:
    reason = clean_reason(engine, reason)
    ops = [Op(kind=OpKind.REJECT_CANDIDATE, candidate_id=it.id, reason=reason) for it in candidates]
    return commit(engine, "reject", f"Reject {count(len(ops), 'candidate')}", ops, by=by)


def curate(engine: Engine, *, auto: bool = False) -> Curation:
    """Propose the whole inbox as one patch, in place of an earlier such proposal."""
    candidates = engine.store.candidates.pending(engine.place)
    if not candidates:
        return Curation(None, {})
    ops = promotions(engine, candidates)
    with engine.write():
        for old in engine.store.patches.all(engine.place, source="curate"):
            if _still_open(engine, old):
                reject_patch(engine, old.id)
        patch = propose(engine, "curate", f"Curate {count(len(ops), 'candidate')}", ops)
    if not auto:
        return Curation(patch, {})
    reasons = (
        why_held(op, it, engine.policy) for op, it in zip(patch.ops, candidates, strict=True)
    )
    held = {position: reason for position, reason in enumerate(reasons, 1) if reason}
    if allowed := {op.position for op in patch.ops} - set(held):
        patch = apply_patch(engine, patch.id, by=AUTO, only=allowed)
    return Curation(patch, held)


def _still_open(engine: Engine, patch: Patch) -> bool:
    return patch.status in (PatchStatus.PROPOSED, PatchStatus.PARTIALLY_APPLIED) and any(
        op.status is OpStatus.PENDING for op in engine.store.patches.with_ops(patch).ops
    )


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
            op = _promotion(engine, candidate, found, touched)
            ops.append(op)
            if op.record:
                added.append(op.record)
                touched[op.record.id] = op.record
            advance(1)
    return ops


def _promotion(
    engine: Engine, candidate: Candidate, found: Match, touched: dict[str, Record]
) -> Op:
    def latest(record_id: str | None) -> Record | None:
        return touched.get(record_id or "") or engine.store.records.get(record_id or "")

    if candidate.verification is Verification.REJECTED:
        reason = "; ".join(candidate.concerns)
        return Op(kind=OpKind.REJECT_CANDIDATE, candidate_id=candidate.id, reason=reason)
    same = latest(found.record_id) if found.exact else None
    # What it was to replace may have been retired while it waited.
    if (old := latest(candidate.replaces)) and old.is_current:
        op = replace(op_on(old, OpKind.SUPERSEDE), candidate_id=candidate.id)
        if same and same.id != old.id:
            return replace(op, replacement_id=same.id)
        return replace(op, record=new_record(engine, candidate))
    if same:
        op = _merger(candidate, same)
        evidence_ids = tuple(op.changes["evidence_ids"])
        touched[same.id] = replace(same, version=same.version + 1, evidence_ids=evidence_ids)
        return op
    return Op(
        kind=OpKind.ADD,
        record=new_record(engine, candidate),
        candidate_id=candidate.id,
        conflicts_with=found.record_id if found.kind is MatchKind.CONFLICT else None,
        reason="; ".join(candidate.concerns),
    )


def _merger(candidate: Candidate, record: Record) -> Op:
    evidence_ids = tuple(dict.fromkeys((*record.evidence_ids, *candidate.evidence_ids)))
    op = op_on(record, OpKind.UPDATE, "It says what this record says.", evidence_ids=evidence_ids)
    return replace(op, candidate_id=candidate.id)
