"""Changes the tables as a plan says, and decides nothing."""

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.evidence import erased
from pi_memory.govern.forgetting.plan import Plan
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.model.enums import OpKind, OpStatus, Redaction
from pi_memory.model.patch import Op
from pi_memory.model.wording import count
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.scrub import rewrite


def carry_out(engine: Engine, plan: Plan, *, by: str) -> str | None:
    """Call within the write in which it was planned. The bytes stay until `finish_purge`.

    Returns the id of a purge's patch.
    """
    store = engine.store
    # First, while each rowid still names the row that was planned for.
    rewrite(store.db, plan.rewrites)
    store.turns.reindex(row.rowid for row in plan.rewrites if row.table == "turns")
    store.turns.forget(plan.turns)
    store.patches.replace_ops(
        (patch_id, _emptied(op, op.record_id in plan.purged or op.record_id is None))
        for patch_id, op in store.patches.ops_at(plan.ops)
    )
    store.sightings.blank({*plan.purged, *plan.trimmed}, plan.candidates)
    store.candidates.remove(plan.candidates)
    store.candidates.replace(*plan.relabelled)
    store.evidence.remove(plan.evidence)
    redacted = store.evidence.get_many(plan.redacted).values()
    store.evidence.replace(*(erased(evidence, Redaction.REDACTED) for evidence in redacted))
    store.inquiries.remove(plan.inquiries)
    store.reinforcements.remove(plan.reinforcements)
    store.meta.renew(PURGE_PENDING)
    return _purge_records(engine, plan, by) if plan.tombstones else None


def _purge_records(engine: Engine, plan: Plan, by: str) -> str:
    store = engine.store
    store.tombstones.add(*plan.tombstones)
    ops = [replace(op_on(record, OpKind.DELETE), purge=True) for record in plan.purged.values()]
    ops += [
        replace(op_on(record, OpKind.UPDATE), record=record, purge=True)
        for record in plan.trimmed.values()
    ]
    store.candidates.unlink(plan.purged)
    return commit(engine, "forget", f"Purge {count(len(plan.purged), 'record')}", ops, by=by).id


def _emptied(op: Op, whole: bool) -> Op:
    op = replace(op, record=None, changes={}, reason="" if whole else op.reason)
    if op.status is OpStatus.PENDING:
        return replace(op, status=OpStatus.BLOCKED, problem="What it held has been erased.")
    return op
