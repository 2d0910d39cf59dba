"""Proposes the whole inbox as one patch, and applies of it what policy allows."""

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.patches.apply import AUTO, apply_patch
from pi_memory.govern.patches.propose import propose, reject_patch
from pi_memory.govern.promotion import promotions
from pi_memory.model.enums import OpStatus, PatchStatus
from pi_memory.model.patch import Patch
from pi_memory.model.wording import count
from pi_memory.policy.rules import why_held


class Curation(Struct, frozen=True):
    patch: Patch | None
    # Why policy left an op for a person, by its position.
    held: dict[int, str]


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
