"""Approves many items with one word, within the limits on risk."""

from collections.abc import Sequence

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.promotion import promotions
from pi_memory.model.enums import Level, OpKind
from pi_memory.model.inbox import Candidate
from pi_memory.model.patch import Op, Patch
from pi_memory.operations.cases import Subject, risk_of_candidate, with_risks
from pi_memory.operations.decided import Decided
from pi_memory.operations.inbox import approve_ops
from pi_memory.operations.offers import ended_by
from pi_memory.operations.patches import apply
from pi_memory.policy.rules import highest_risk
from pi_memory.retain.subfolders import paths_offered

# Each is matched afresh while the person waits, so one bulk approval takes no more than this.
BULK_CANDIDATES = 200


class BulkApproval(Struct, frozen=True):
    ops: list[Op]
    patches: list[Patch]

    @property
    def ids(self) -> set[str | None]:
        return {op.candidate_id for op in self.ops} | {patch.id for patch in self.patches}


def gather(engine: Engine, subjects: Sequence[Subject], *, marked: bool) -> BulkApproval:
    """Those that may be approved in bulk, judged against today's records.

    That is low risk and no concern, or medium risk too where a person marked them. Never high.
    """
    allowed = (Level.LOW, Level.MEDIUM) if marked else (Level.LOW,)
    candidates = [
        subject
        for subject in subjects
        if isinstance(subject, Candidate)
        and (marked or not (subject.concerns or paths_offered(engine, subject)))
        if risk_of_candidate(engine, subject) in allowed
    ]
    ops = with_risks(engine, promotions(engine, candidates[:BULK_CANDIDATES]))
    # A patch from `curate` would approve, by the back door, candidates that were left out above.
    patches = [
        subject
        for subject in subjects
        if isinstance(subject, Patch) and highest_risk(subject.ops) in allowed
        if not any(op.candidate_id for op in subject.ops)
        if not _touches_a_guard(engine, subject)
    ]
    wanted = [op for op in ops if op.risk in allowed and op.kind is not OpKind.REJECT_CANDIDATE]
    return BulkApproval(wanted, patches)


def _touches_a_guard(engine: Engine, patch: Patch) -> bool:
    """A guard begins and ends only before a person's eyes."""
    records = engine.store.records.get_many(op.record_id for op in patch.ops if op.record_id)
    return any(
        "guards" in op.changes or (op.record and op.record.guards) or ended_by(op, records)
        for op in patch.ops
    )


def approve_bulk(engine: Engine, bulk: BulkApproval, *, by: str) -> Decided:
    with engine.write(embeds=True):
        done = [approve_ops(engine, bulk.ops, by=by, alone=False)] if bulk.ops else []
        done += (apply(engine, it.id, [op.position for op in it.ops], by=by) for it in bulk.patches)
    return Decided(
        message=" ".join(each.message for each in done),
        partly=any(each.partly for each in done),
        inverse=tuple(step for each in reversed(done) for step in each.inverse),
    )
