"""Lists, reads, applies and undoes patches."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.inquiries import asked_by
from pi_memory.govern.patches import undo as undoing
from pi_memory.govern.patches.apply import apply_patch
from pi_memory.model.enums import OpStatus, PatchStatus
from pi_memory.model.evidence import Evidence
from pi_memory.model.patch import Op, Patch, PatchHeader
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.operations.decided import Decided, decided


class ListedPatch(PatchHeader, frozen=True, kw_only=True):
    op_count: int


class Change(Struct, frozen=True, kw_only=True):
    """An op with all that is needed to judge it."""

    op: Op
    # The record at the version that the op expects.
    before: Record | None = None
    # What takes its place, or the candidate that is turned down.
    text: str | None = None
    rival: str | None = None
    # The open inquiry about that rival, and whether the two are only warnings meanwhile.
    inquiry_id: str | None = None
    warns: bool = False
    evidence: tuple[Evidence, ...] = ()


def changes_of(engine: Engine, patch: Patch) -> list[Change]:
    """`patch` must come with its ops."""
    store, ops = engine.store, patch.ops
    history = store.ledger.history({op.record_id for op in ops if op.record_id})
    states = {(version.record_id, version.version): version.record for version in history}
    named = {id_ for op in ops for id_ in (op.replacement_id, op.conflicts_with) if id_}
    texts = {id_: record.text for id_, record in store.records.get_many(named).items()}
    candidates = store.candidates.get_many(op.candidate_id for op in ops if op.candidate_id)
    texts |= {id_: candidate.text for id_, candidate in candidates.items()}
    evidence = store.evidence.get_many({id_ for op in ops for id_ in _evidence_ids(op)})
    return [
        Change(
            op=op,
            before=states.get((op.record_id or "", op.expected_version or 0)),
            text=op.record.text
            if op.record
            else texts.get(op.replacement_id or op.candidate_id or ""),
            rival=texts.get(op.conflicts_with or ""),
            inquiry_id=asked.id if (asked := asked_by(engine, op)) else None,
            warns=bool(asked and asked.conflict),
            evidence=tuple(evidence[id_] for id_ in _evidence_ids(op) if id_ in evidence),
        )
        for op in ops
    ]


def _evidence_ids(op: Op) -> tuple[str, ...]:
    return op.record.evidence_ids if op.record else tuple(op.changes.get("evidence_ids", ()))


def get_patch(engine: Engine, patch_id: str) -> Patch:
    return engine.store.patches.with_ops(engine.store.patches.find(patch_id))


def list_patches(engine: Engine, status: PatchStatus | None) -> list[ListedPatch]:
    """Those made in this project, newest first."""
    patches, fields = engine.store.patches, PatchHeader.__struct_fields__
    counts = patches.op_counts()
    return [
        ListedPatch(**{it: getattr(patch, it) for it in fields}, op_count=counts.get(patch.id, 0))
        for patch in reversed(patches.all(engine.place))
        if status in (None, patch.status)
    ]


def apply(engine: Engine, patch_id: str, only: Collection[int] = (), *, by: str) -> Decided:
    """Apply the ops at these positions, or all that are pending."""
    patch = apply_patch(engine, patch_id, by=by, only=only or None)
    tried = tuple(op for op in patch.ops if not only or op.position in only)
    applied = count(sum(op.status is OpStatus.APPLIED for op in tried), "op")
    return decided(engine, replace(patch, ops=tried), f"Applied {applied} of {patch.id}.")


def undo(engine: Engine, patch_id: str | None, *, by: str) -> Decided:
    patch = undoing.undo(engine, patch_id, by=by)
    return decided(engine, patch, f"Undid {patch.undoes}.")
