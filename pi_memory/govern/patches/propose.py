"""Builds ops and stores them as a proposed patch. Nothing here changes a record."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import msgspec
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import check_statement
from pi_memory.govern.patches.effects import changed
from pi_memory.model.enums import CandidateStatus, OpKind, OpStatus, PatchStatus
from pi_memory.model.errors import Refused
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import Record, Statement
from pi_memory.model.values import new_id
from pi_memory.policy.rules import highest_risk, risk_of


def new_record(engine: Engine, statement: Statement) -> Record:
    now = engine.now()
    return Record(
        **statement.statement_fields(),
        id=new_id("mem"),
        created_at=now,
        updated_at=now,
        review_at=now + timedelta(days=engine.policy.maintain.review_days),
    )


def op_on(record: Record, kind: OpKind, reason: str = "", **changes: Any) -> Op:
    """An op against the record as it is now. `changes` are fields of the record."""
    return Op(
        kind=kind,
        record_id=record.id,
        expected_version=record.version,
        changes=msgspec.to_builtins(changes),
        reason=reason,
    )


def propose(
    engine: Engine, source: str, summary: str, ops: Iterable[Op], *, undoes: str | None = None
) -> Patch:
    """Store a patch for review. The summary names no text: it is shown after a purge too."""
    ops = list(ops)
    with engine.write():
        targets = engine.store.records.get_many(op.record_id for op in ops if op.record_id)
        for number, op in enumerate(ops):
            target = targets.get(op.record_id or "")
            _check(op, target)
            ops[number] = replace(op, position=number + 1, risk=risk_of(op, target, engine.policy))
        place = engine.place
        patch = Patch(
            id=new_id("patch"),
            profile=place.profile,
            resource=place.resource,
            project=place.project,
            created_at=engine.now(),
            source=source,
            summary=summary,
            risk=highest_risk(ops),
            undoes=undoes,
            ops=tuple(ops),
        )
        engine.store.patches.add(patch)
    return patch


def reject_patch(engine: Engine, patch_id: str) -> Patch:
    """Turn down every op of a patch that is still pending."""
    patches = engine.store.patches
    with engine.write():
        patch = patches.with_ops(patches.find(patch_id))
        pending = [op for op in patch.ops if op.status is OpStatus.PENDING]
        if not pending and patch.status is not PatchStatus.PROPOSED:
            raise Refused(
                f"{patch.id} is {patch.status} and has nothing left to reject. "
                "`pi-memory patch undo` reverts what was applied."
            )
        patches.settle_ops(patch.id, (replace(op, status=OpStatus.REJECTED) for op in pending))
        if patch.status is PatchStatus.PROPOSED:
            patches.replace(patch := replace(patch, status=PatchStatus.REJECTED))
        return patches.with_ops(patch)


def _check(op: Op, target: Record | None) -> None:
    """A secret must not get as far as a stored proposal."""
    if op.record and not op.purge:
        check_statement(op.record)
    if op.changes and target:
        # Text that is already stored must not keep its record from being retired.
        result = changed(target, op)
        check_statement(result if "text" in op.changes else replace(result, text="unchanged"))


def open_patches(engine: Engine) -> list[Patch]:
    """Each with only the ops that are still to be decided."""
    store, found = engine.store, []
    for status in (PatchStatus.PROPOSED, PatchStatus.PARTIALLY_APPLIED):
        for patch in map(store.patches.with_ops, store.patches.all(engine.place, status=status)):
            ops = [op for op in patch.ops if op.status is OpStatus.PENDING]
            named = store.candidates.get_many(op.candidate_id for op in ops if op.candidate_id)
            # An op on a candidate that has been settled since has nothing left to do.
            unsettled = {
                None,
                *(it.id for it in named.values() if it.status is CandidateStatus.NEW),
            }
            if ops := [op for op in ops if op.candidate_id in unsettled]:
                found.append(replace(patch, ops=tuple(ops)))
    return found
