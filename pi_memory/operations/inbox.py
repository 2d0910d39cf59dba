"""A person's decisions on what waits: approve, merge, reject and curate."""

from collections.abc import Collection, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.inquiries import reopen_inquiry, settle_inquiry
from pi_memory.govern.patches.apply import AUTO, apply_patch, commit
from pi_memory.govern.patches.propose import propose, reject_patch
from pi_memory.govern.promotion import merger, promotions
from pi_memory.model.enums import (
    CandidateStatus,
    InquiryStatus,
    Layer,
    OpKind,
    OpStatus,
    PatchStatus,
)
from pi_memory.model.errors import NotFound, Outdated, Refused
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.operations.cases import Case, Subject, examine
from pi_memory.operations.decided import Decided, Step, decided, inverse_of
from pi_memory.operations.offers import arming, joined_by, narrowed, offer_on, warn_of_ended
from pi_memory.operations.patches import get_patch
from pi_memory.operations.waiting import if_waiting
from pi_memory.policy.rules import why_held
from pi_memory.retain.subfolders import paths_offered

_WHERE = "it may be meant for one folder only"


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


def without_principles(engine: Engine, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that may be approved without being named."""
    if principles := [candidate.id for candidate in candidates if candidate.layer is Layer.L1]:
        engine.notify(f"L1 is approved by id only, so these stay: {' '.join(principles)}")
    if len(principles) == len(candidates):
        raise NotFound("Only L1 candidates are waiting. Approve each by its id.")
    return [candidate for candidate in candidates if candidate.layer is not Layer.L1]


def approve(
    engine: Engine,
    candidates: Sequence[Candidate],
    *,
    by: str,
    supersede: Record | None = None,
    always: bool = False,
    guard: bool = False,
    narrow: bool = False,
) -> Decided:
    """Make records of candidates, in one patch. Pass `amended` copies to approve them so.

    It is refused if the record to `supersede` has changed since the caller read it.
    `always` pins them. `guard` arms the guard that is offered with a single one.
    `narrow` gives each the scope that is offered with it.
    """
    if narrow:
        candidates = [narrowed(engine, candidate) for candidate in candidates]
    if always:
        candidates = [_pinned(candidate) for candidate in candidates]
    if supersede:
        candidates = [_in_place_of(engine, candidate, supersede) for candidate in candidates]
    ops = promotions(engine, candidates)
    if guard:
        (candidate,) = candidates
        ops = [_with_offer(engine, ops[0], candidate)]
    return approve_ops(engine, ops, by=by, alone=len(candidates) == 1)


def approve_shown(
    engine: Engine,
    shown: Case,
    *,
    by: str,
    always: bool = False,
    guard: bool = False,
    narrow: bool = False,
) -> Decided:
    """Approve the candidate of a case, unless the records in it have changed since."""
    if not if_waiting(engine, shown.subject.id):
        raise Outdated(f"The candidate {shown.subject.id} has been settled since.")
    now = examine(engine, _pinned(shown.subject) if always else shown.subject)
    if now.records != shown.records:
        raise Outdated("The records that it resembles have changed. Look again, then decide.")
    if narrow and isinstance(now.subject, Candidate):
        if now.offered_paths != shown.offered_paths:
            raise Outdated("The scope that is offered has changed. Look again, then decide.")
        now = examine(engine, narrowed(engine, now.subject))
    ops = [_with_offer(engine, now.ops[0], now.subject)] if guard else now.ops
    return approve_ops(engine, ops, by=by, alone=True)


def approve_ops(engine: Engine, ops: Sequence[Op], *, by: str, alone: bool) -> Decided:
    """Unless it is decided `alone`, one that cannot be applied is reported and the rest go on."""
    op, summary = ops[0], f"Approve {count(len(ops), 'candidate')}"
    if alone and op.kind is OpKind.REJECT_CANDIDATE:
        raise Refused(f"{op.candidate_id} cannot be approved: {op.reason}. Reject it.")
    patch = commit(engine, "approve", summary, ops, by=by, strict=alone)
    if not alone:
        message = f"Approved {count(sum(not it.problem for it in patch.ops), 'candidate')}."
    elif op.kind is OpKind.SUPERSEDE:
        message = f"Superseded {op.record_id}."
    elif op.kind is OpKind.DEPRECATE:
        message = f"Retired {op.record_id}."
    else:
        message = f"Approved as {op.record.id}." if op.record else f"Merged into {op.record_id}."
    pinned = all(it.record.pinned if it.record else it.changes.get("pinned") for it in ops)
    warn_of_ended(engine, (it for it in patch.ops if it.status is OpStatus.APPLIED))
    if alone and op.record and op.record.scope.paths:
        message += f" It holds for {', '.join(op.record.scope.paths)}."
    message += " It leads every briefing." * (alone and pinned)
    return decided(engine, patch, message + _guarding(op))


def merge(
    engine: Engine, candidate: Candidate, record: Record, *, by: str, guard: bool = False
) -> Decided:
    """Settle a candidate as more evidence for a record that already says it."""
    if candidate.retires:
        raise Refused(f"{candidate.id} would retire a record. Approve or reject it.")
    op = merger(candidate, record)
    op = _with_offer(engine, op, candidate) if guard else op
    patch = commit(engine, "approve", "Merge 1 candidate", [op], by=by)
    return decided(engine, patch, f"Merged into {record.id}.{_guarding(op)}")


def reject(engine: Engine, subjects: Sequence[Subject], *, by: str, reason: str = "") -> Decided:
    """Reject candidates and patches, and withdraw inquiries: all of them or none."""
    steps: list[Step] = []
    patch_id, reason = None, engine.screen.clean_reason(reason)
    ops = [
        Op(kind=OpKind.REJECT_CANDIDATE, candidate_id=subject.id, reason=reason)
        for subject in subjects
        if isinstance(subject, Candidate)
    ]
    with engine.write():
        if ops:
            patch_id = commit(
                engine, "reject", f"Reject {count(len(ops), 'candidate')}", ops, by=by
            ).id
            steps += inverse_of(engine, patch_id, by)
        for subject in subjects:
            if isinstance(subject, Patch):
                patch_id = reject_patch(engine, subject.id).id
                positions = {op.position for op in subject.ops if op.status is OpStatus.PENDING}
                steps.append(partial(_propose_again, engine, subject.id, positions))
            elif isinstance(subject, Inquiry):
                settle_inquiry(engine, subject.id, InquiryStatus.WITHDRAWN)
                steps.append(partial(reopen_inquiry, engine, subject.id))
    verb = "Withdrew" if all(isinstance(it, Inquiry) for it in subjects) else "Rejected"
    what = subjects[0].id if len(subjects) == 1 else count(len(subjects), "item")
    return Decided(message=f"{verb} {what}.", patch_id=patch_id, inverse=tuple(steps))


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
        why_held(op, it, engine.policy) or _WHERE * bool(paths_offered(engine, it))
        for op, it in zip(patch.ops, candidates, strict=True)
    )
    held = {position: reason for position, reason in enumerate(reasons, 1) if reason}
    if allowed := {op.position for op in patch.ops} - set(held):
        patch = apply_patch(engine, patch.id, by=AUTO, only=allowed)
    return Curation(patch, held)


def _with_offer(engine: Engine, op: Op, subject: Subject) -> Op:
    if op.kind is OpKind.REJECT_CANDIDATE:
        return op
    if not isinstance(subject, Candidate) or not (guard := offer_on(subject)):
        raise Refused(
            f"No guard is offered with {subject.id}. Approve it as it is, "
            "and give its record one with `pi-memory guard add`."
        )
    named = engine.store.records.get_many(filter(None, (op.record_id, op.replacement_id)))
    joined = joined_by(op, named)
    # Its record may have that guard already, or a stricter one.
    return arming(op, guard, joined) if offer_on(subject, joined) else op


def _guarding(op: Op) -> str:
    return " Its guard is on." * bool(op.record.guards if op.record else "guards" in op.changes)


def _pinned(subject: Subject) -> Candidate:
    if not isinstance(subject, Candidate) or subject.retires:
        raise Refused(f"{subject.id} makes no record to pin. Approve or reject it as it is.")
    return replace(subject, pinned=True)


def _in_place_of(engine: Engine, candidate: Candidate, old: Record) -> Candidate:
    if engine.store.records.get(old.id) != old:
        raise Outdated(f"{old.id} has changed since it was shown. Look again, then decide.")
    if candidate.retires:
        raise Refused(f"{candidate.id} would retire a record, and put nothing in its place.")
    if not old.is_current:
        raise Refused(f"{old.id} is {old.status} already. Approve without superseding it.")
    if not candidate.scope.may_replace(old.scope):
        where = "another project" if old.scope.project else "every project"
        raise Refused(
            f"{old.id} holds in {where}, and this does not. "
            "Make the candidate global, or approve it beside that record."
        )
    return replace(candidate, replaces=old.id)


def _propose_again(engine: Engine, patch_id: str, positions: Collection[int]) -> None:
    """The ops are read again, since a purge may have emptied them in the meantime."""
    patch = get_patch(engine, patch_id)
    ops = [replace(op, status=OpStatus.PENDING) for op in patch.ops if op.position in positions]
    propose(engine, patch.source, patch.summary, ops)


def _still_open(engine: Engine, patch: Patch) -> bool:
    return patch.status in (PatchStatus.PROPOSED, PatchStatus.PARTIALLY_APPLIED) and any(
        op.status is OpStatus.PENDING for op in engine.store.patches.with_ops(patch).ops
    )
