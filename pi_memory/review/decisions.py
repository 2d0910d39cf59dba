"""What each key does to the store. Every decision says what happened and how to take it back."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern import curate, revise
from pi_memory.govern.forgetting.delete import delete
from pi_memory.govern.inquiries import reopen_inquiry, settle_inquiry
from pi_memory.govern.patches.apply import apply_patch, commit
from pi_memory.govern.patches.propose import propose, reject_patch
from pi_memory.govern.patches.undo import undo
from pi_memory.model.enums import InquiryStatus, Level, OpKind, OpStatus
from pi_memory.model.errors import Outdated, Refused, StoreUnavailable
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.retain.amend import amended
from pi_memory.retain.remember import remember
from pi_memory.review.queue import Case, Subject, WaitingItem, examine, preview

CHANNEL = "review"
# Each is matched afresh while the keys wait, so one bulk approval takes no more than this.
BULK_CANDIDATES = 200

Step = Callable[[], object]


class Done(Struct, frozen=True):
    message: str
    # Run in order, these take the decision back.
    undo: tuple[Step, ...] = ()
    # The item or record to return to after an undo.
    about: str | None = None
    # Some of it could not be done, or it leaves something to settle.
    partly: bool = False


class BulkApproval(Struct, frozen=True):
    """What a bulk approval will apply."""

    ops: tuple[Op, ...]
    patches: tuple[Patch, ...]

    @property
    def ids(self) -> set[str | None]:
        return {op.candidate_id for op in self.ops} | {patch.id for patch in self.patches}

    def __len__(self) -> int:
        return len(self.ops) + len(self.patches)


def approve(engine: Engine, candidate: Candidate, shown: Case) -> Done:
    """Refused if the approval would no longer do what the screen showed."""
    now = examine(engine, candidate)
    if now.records != shown.records:
        raise Outdated("The records that it resembles have changed. Look again, then decide.")
    if now.ops[0].kind is OpKind.REJECT_CANDIDATE:
        raise Refused(f"It cannot be approved: {now.ops[0].reason}. Press r to reject it.")
    patch = curate.approve(engine, [candidate], by=CHANNEL)
    op = patch.ops[0]
    if op.conflicts_with:
        message = "Approved. Both are only warnings until you settle their conflict."
    elif op.kind is OpKind.ADD and op.record:
        message = f"Approved as {op.record.id}."
    elif op.kind is OpKind.SUPERSEDE:
        message = f"Superseded {op.record_id}."
    else:
        message = f"Merged into {op.record_id}."
    return Done(message, _inverse(engine, patch), candidate.id, partly=bool(op.conflicts_with))


def supersede(engine: Engine, candidate: Candidate, old: Record) -> Done:
    if engine.store.records.get(old.id) != old:
        raise Outdated(f"{old.id} has changed since it was shown. Look again, then decide.")
    if candidate.scope.shelf != old.scope.shelf and not candidate.scope.covers(old.scope):
        raise Refused(
            f"{old.id} holds in every project, and this only here. Press c to make it global, "
            "or a to keep both."
        )
    replacement = replace(candidate, replaces=old.id)
    return approve(engine, replacement, examine(engine, replacement))


def merge(engine: Engine, candidate: Candidate, record: Record) -> Done:
    patch = curate.merge(engine, candidate, record, by=CHANNEL)
    return Done(f"Merged into {record.id}.", _inverse(engine, patch), candidate.id)


def apply(engine: Engine, patch: Patch, positions: Collection[int]) -> Done:
    result = apply_patch(engine, patch.id, by=CHANNEL, only=positions)
    failed = [op for op in result.ops if op.position in positions and op.problem]
    applied = len(positions) - len(failed)
    message = f"Applied {count(applied, 'op')} of {patch.id}."
    if failed:
        message += f" {len(failed)} could not be: {failed[0].problem}"
    return Done(message, _inverse(engine, result) if applied else (), patch.id, bool(failed))


def reject(engine: Engine, subjects: Sequence[Subject]) -> Done:
    """Reject candidates and patches, and withdraw inquiries: all of them or none."""
    steps: list[Step] = []
    with engine.write():
        if candidates := [it for it in subjects if isinstance(it, Candidate)]:
            steps += _inverse(engine, curate.reject(engine, candidates, by=CHANNEL))
        for subject in subjects:
            if isinstance(subject, Patch):
                reject_patch(engine, subject.id)
                positions = {op.position for op in subject.ops}
                steps.append(partial(_propose_again, engine, subject.id, positions))
            elif isinstance(subject, Inquiry):
                settle_inquiry(engine, subject.id, InquiryStatus.WITHDRAWN)
                steps.append(partial(reopen_inquiry, engine, subject.id))
    first = subjects[0]
    verb = "Withdrew" if all(isinstance(it, Inquiry) for it in subjects) else "Rejected"
    what = first.id if len(subjects) == 1 else count(len(subjects), "item")
    return Done(f"{verb} {what}.", tuple(steps), first.id)


def answer(engine: Engine, inquiry: Inquiry, text: str) -> Done:
    settle_inquiry(engine, inquiry.id, InquiryStatus.ANSWERED, answer=text)
    message = "Both records hold." if inquiry.conflict else f"Answered {inquiry.id}."
    return Done(message, (partial(reopen_inquiry, engine, inquiry.id),), inquiry.id)


def answer_by_record(engine: Engine, inquiry: Inquiry, text: str) -> Done:
    _ = engine.embedding.usable  # a download must not happen while the store is locked
    with engine.write():
        made = remember(engine, text, by=CHANNEL, scope=inquiry.scope)
        settle_inquiry(
            engine, inquiry.id, InquiryStatus.ANSWERED, answer=text, record_id=made.record.id
        )
    steps: list[Step] = [partial(reopen_inquiry, engine, inquiry.id)]
    if made.patch_id:
        steps.append(partial(undo, engine, made.patch_id, by=CHANNEL))
    return Done(f"Remembered as {made.record.id}.", tuple(steps), inquiry.id)


def settle_conflict(engine: Engine, inquiry: Inquiry, loser: Record, winner: Record) -> Done:
    patch = revise.supersede(engine, loser, winner, by=CHANNEL)
    return Done(f"{winner.id} supersedes {loser.id}.", _inverse(engine, patch), inquiry.id)


def edit_record(engine: Engine, record: Record, text: str) -> Done:
    new = amended(engine, record, text=text)
    if new.text == record.text:
        return Done("The text is unchanged.")
    patch = revise.revise(engine, record, OpKind.UPDATE, by=CHANNEL, text=new.text, cites=new.cites)
    return Done(f"Edited {record.id}.", _inverse(engine, patch), record.id)


def delete_record(engine: Engine, record: Record) -> Done:
    patch = delete(engine, [record], by=CHANNEL)
    return Done(f"Deleted {record.id}.", _inverse(engine, patch), record.id)


def gather(engine: Engine, items: Sequence[WaitingItem], *, marked: bool) -> BulkApproval:
    """Those of the items that may be approved in bulk, judged against today's records.

    That is low risk and no concern, or medium risk too where a person marked them. Never high.
    """
    allowed = (Level.LOW, Level.MEDIUM) if marked else (Level.LOW,)
    subjects = [item.subject for item in items if item.risk in allowed]
    candidates = [
        it for it in subjects if isinstance(it, Candidate) and (marked or not it.concerns)
    ]
    ops = tuple(
        op
        for op in preview(engine, candidates[:BULK_CANDIDATES])
        if op.risk in allowed and op.kind is not OpKind.REJECT_CANDIDATE
    )
    # A patch from `curate` would approve, by the back door, candidates that were left out above.
    patches = tuple(
        it for it in subjects if isinstance(it, Patch) and not any(op.candidate_id for op in it.ops)
    )
    return BulkApproval(ops, patches)


def approve_batch(engine: Engine, batch: BulkApproval) -> Done:
    made: list[Patch] = []
    problems: list[str] = []
    with engine.write():
        if batch.ops:
            summary = f"Approve {count(len(batch.ops), 'candidate')}"
            made.append(commit(engine, "approve", summary, batch.ops, by=CHANNEL, strict=False))
            problems += [op.problem for op in made[0].ops if op.problem]
        for patch in batch.patches:
            positions = {op.position for op in patch.ops}
            made.append(apply_patch(engine, patch.id, by=CHANNEL, only=positions))
            problems += [
                op.problem for op in made[-1].ops if op.position in positions and op.problem
            ][:1]
    with suppress(StoreUnavailable):  # the records are in, and their vectors can follow later
        engine.embedding.catch_up(engine.store.records, len(batch.ops))
    message = f"Approved {count(len(batch) - len(problems), 'item')}."
    if problems:
        message += f" {len(problems)} could not be: {problems[0]}"
    steps = (step for it in reversed(made) if it.applied_at for step in _inverse(engine, it))
    return Done(message, tuple(steps), partly=bool(problems))


def take_back(engine: Engine, done: Done) -> Done:
    with engine.write():
        for step in done.undo:
            step()
    return Done(f"Undone: {done.message}", about=done.about)


def _inverse(engine: Engine, patch: Patch) -> tuple[Step, ...]:
    return (partial(undo, engine, patch.id, by=CHANNEL),)


def _propose_again(engine: Engine, patch_id: str, positions: Collection[int]) -> None:
    """The ops are read again, since a purge may have emptied them in the meantime."""
    patches = engine.store.patches
    patch = patches.with_ops(patches.find(patch_id))
    ops = [replace(op, status=OpStatus.PENDING) for op in patch.ops if op.position in positions]
    propose(engine, patch.source, patch.summary, ops)
