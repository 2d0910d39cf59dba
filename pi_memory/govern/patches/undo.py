"""Reverts a patch by applying its inverse."""

from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.inquiries import reopen_conflicts, settle_resolved
from pi_memory.govern.patches.apply import commit
from pi_memory.model.enums import CandidateStatus, OpKind, OpStatus, Status
from pi_memory.model.errors import NotFound, Outdated, Refused
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import Record, Version
from pi_memory.text.normalise import text_key

# The source of the patch that a join makes.
LINK = "project link"


def undo(engine: Engine, patch_id: str | None, *, by: str) -> Patch:
    """Revert a patch, or the latest one here. It is all reverted, or refused with the reason."""
    store = engine.store
    with engine.write(embeds=True):
        patch = store.patches.with_ops(
            store.patches.find(patch_id) if patch_id else latest_in_force(engine)
        )
        applied = [op for op in patch.ops if op.status is OpStatus.APPLIED]
        if any(op.purge for op in applied) or (patch.source == "forget" and not patch.ops):
            raise Refused(f"{patch.id} is a purge, and a purge is final.")
        if not applied and (later := store.patches.all(undoes=patch.id)):
            raise Refused(f"{patch.id} was undone by {later[-1].id}. Undo that to bring it back.")
        if not applied:
            raise Refused(f"{patch.id} was never applied. `pi-memory patch reject` turns it down.")
        ops = _inverse(engine, patch, applied)
        restated = _restated(engine, ops)
        _check_return(engine, patch, restated, {op.record_id for op in ops})
        inverse = commit(engine, "undo", f"Undo {patch.id}", ops, by=by, undoes=patch.id)
        settle_resolved(engine, {record.id for record in restated}, inverse.id)
        store.patches.settle_ops(patch.id, (replace(op, status=OpStatus.UNDONE) for op in applied))
        reopen_conflicts(engine, patch.id)
    return inverse


def latest_in_force(engine: Engine) -> Patch:
    """The last change that is still in force. A redo is one, and an undo is not."""
    patches = engine.store.patches.all(engine.place)
    undone = {patch.undoes for patch in patches}
    undoing: set[str] = set()
    for patch in patches:
        if patch.undoes and patch.undoes not in undoing:
            undoing.add(patch.id)
    past = undone | undoing
    standing = [it for it in patches if it.applied_at and it.id not in past]
    if not standing:
        raise NotFound("No patch here is left to undo. See `pi-memory patch list`.")
    return max(reversed(standing), key=lambda patch: patch.applied_at or patch.created_at)


def _inverse(engine: Engine, patch: Patch, applied: list[Op]) -> list[Op]:
    made: dict[str, list[Version]] = defaultdict(list)
    positions = {op.position for op in applied}
    for version in engine.store.ledger.made_by(patch.id):
        if version.position in positions:
            made[version.record_id].append(version)
    states = {(it.record_id, it.version): it.record for it in engine.store.ledger.history(made)}
    current = engine.store.records.get_many(made)
    ops = []
    for record_id, versions in made.items():
        first, last, now = versions[0], versions[-1], current[record_id]
        before = states.get((record_id, first.version - 1))
        if last.record is None or (first.version > 1 and before is None):
            raise Refused(f"{record_id} has been purged since, and a purge is final.")
        if not _same(last.record, now):
            raise Outdated(
                f"{record_id} has changed since {patch.id}. Undo the later patch first: "
                f"`pi-memory history {record_id}` names it."
            )
        ops.append(_back_to(before, now, patch))
    return ops + _candidates_back(engine, applied)


def _back_to(before: Record | None, now: Record, patch: Patch) -> Op:
    op = Op(kind=OpKind.REVERT, record_id=now.id, expected_version=now.version)
    redoes_deletion = patch.undoes and before and before.status is Status.DELETED
    if redoes_deletion:
        return replace(op, kind=OpKind.DELETE)
    # Nothing leaves the ledger, so undoing an add retires the record. It gets no tombstone.
    return replace(op, record=before or replace(now, status=Status.DEPRECATED, supersedes=()))


def _restated(engine: Engine, ops: list[Op]) -> list[Record]:
    """The records that the ops bring back, reword or move, as they will then be."""
    coming = [op.record for op in ops if op.record]
    now = engine.store.records.get_many(record.id for record in coming)
    return [it for it in coming if it.is_current and _claim(it) != _claim(now[it.id])]


def _claim(record: Record) -> object:
    return (record.is_current, record.text, record.scope)


def _check_return(
    engine: Engine, patch: Patch, restated: list[Record], reverted: Collection[str | None]
) -> None:
    """A record must not return to a project that is gone, or beside a copy made in its absence."""
    store = engine.store
    if patch.source == LINK and any(
        store.projects.get(project or "") is None
        for project in {it.scope.project for it in restated}
    ):
        raise Refused(
            f"{patch.id} joined two projects, and its records have none to return to. "
            "First run `pi-memory project link --new` in the checkout that joined."
        )
    copies = {
        (text_key(other.text), other.scope): other.id
        for other in store.records.saying(record.text for record in restated)
        if other.is_current and other.id not in reverted and patch.applied_at
        if other.updated_at >= patch.applied_at
    }
    for record in restated:
        if copy := copies.get((text_key(record.text), record.scope)):
            raise Outdated(
                f"{copy} now says what {record.id} did. Keep that one, or deprecate it first."
            )


def _candidates_back(engine: Engine, applied: list[Op]) -> list[Op]:
    """Return candidates to the inbox, or settle again those that an undo had returned."""
    known = engine.store.candidates.get_many(op.candidate_id or "" for op in applied)
    ops = []
    for op in applied:
        if candidate := known.get(op.candidate_id or ""):
            settled = CandidateStatus.PATCHED if candidate.record_id else CandidateStatus.REJECTED
            returned = op.kind is OpKind.REVERT and op.changes["status"] == CandidateStatus.NEW
            changes = {"status": (settled if returned else CandidateStatus.NEW).value}
            ops.append(Op(kind=OpKind.REVERT, candidate_id=candidate.id, changes=changes))
    return ops


def _same(one: Record, other: Record) -> bool:
    return replace(one, version=other.version, updated_at=other.updated_at) == other
