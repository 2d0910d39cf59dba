"""What every decision returns: what happened, and how to take it back."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.inquiries import asked_by
from pi_memory.govern.patches.undo import undo
from pi_memory.model.enums import OpStatus
from pi_memory.model.patch import Patch

Step = Callable[[], object]


class Decided(Struct, frozen=True, kw_only=True):
    # For the person. It names ids and quotes nothing.
    message: str
    patch_id: str | None = None
    # The record that was made or changed, or the first of several.
    record_id: str | None = None
    # Some of it could not be done, or it leaves something to settle.
    partly: bool = False
    # Run in order, these take the decision back.
    inverse: tuple[Step, ...] = ()


def decided(engine: Engine, patch: Patch, message: str) -> Decided:
    """For a decision that a patch carried out, in whole or in part."""
    applied = [op for op in patch.ops if op.status is OpStatus.APPLIED]
    problems = [op.problem for op in patch.ops if op.problem]
    asked = [it for op in applied if (it := asked_by(engine, op))]
    if conflicts := any(inquiry.conflict for inquiry in asked):
        message += " Both are only warnings until you settle their conflict."
    elif asked:
        message += f" {asked[0].id} asks whether it replaces a record. Both stay rules meanwhile."
    if problems:
        message += f" {len(problems):,} could not be: {problems[0]}"
    made = (op.record.id if op.record else op.replacement_id or op.record_id for op in applied)
    return Decided(
        message=message,
        patch_id=patch.id,
        record_id=next(made, None),
        partly=conflicts or bool(problems),
        inverse=inverse_of(engine, patch.id, patch.approved_by or "") if applied else (),
    )


def inverse_of(engine: Engine, patch_id: str, by: str) -> tuple[Step, ...]:
    return (partial(undo, engine, patch_id, by=by),)


def take_back(engine: Engine, done: Decided) -> Decided:
    with engine.write(embeds=True):
        for step in done.inverse:
            step()
    return Decided(message=f"Undone: {done.message}")
