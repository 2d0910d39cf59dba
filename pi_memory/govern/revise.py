"""A person's changes to existing records. Each is one patch, applied at once."""

from typing import Any

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.govern.screen import clean_reason
from pi_memory.model.enums import OpKind
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record


def revise(
    engine: Engine, record: Record, kind: OpKind, *, by: str, reason: str = "", **changes: Any
) -> Patch:
    """Refused as outdated if the record has changed since the caller read it."""
    op = op_on(record, kind, clean_reason(engine, reason), **changes)
    source = "edit" if changes else kind.value
    return commit(engine, source, f"{source.capitalize()} {record.id}", [op], by=by)


def supersede(engine: Engine, old: Record, new: Record, *, by: str) -> Patch:
    op = replace(op_on(old, OpKind.SUPERSEDE), replacement_id=new.id)
    return commit(engine, "supersede", f"Supersede {old.id} by {new.id}", [op], by=by)
