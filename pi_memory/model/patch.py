"""The only way that a record changes."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from pi_memory.model.enums import DeletionReason, Level, OpKind, OpStatus, PatchStatus
from pi_memory.model.prose import Prose
from pi_memory.model.record import Record


class Op(Struct, frozen=True, kw_only=True):
    """One change. `record_id` at `expected_version` is what it changes; `record` is what it adds.

    A supersede either adds `record` or names an existing `replacement_id`.
    """

    kind: OpKind
    # Counted from 1, and set when the patch is proposed.
    position: int = 0
    record_id: str | None = None
    expected_version: int | None = None
    record: Record | None = None
    replacement_id: str | None = None
    changes: dict[str, Any] = {}
    candidate_id: str | None = None
    # The record that the added one seems to contradict. Applying the op opens an inquiry,
    # which makes warnings of the two only if their conflict is sure.
    conflicts_with: str | None = None
    # Erase the record's earlier versions too. This cannot be undone.
    purge: bool = False
    # A person's explicit word that a tombstone no longer holds.
    overrule: bool = False
    deletion_reason: DeletionReason | None = None
    reason: Prose[str] = ""
    risk: Level = Level.LOW
    status: OpStatus = OpStatus.PENDING
    # Why it was not applied.
    problem: str = ""


class PatchHeader(Struct, frozen=True, kw_only=True):
    id: str
    profile: str
    resource: str
    project: str | None
    created_at: datetime
    # The operation that proposed it, such as "remember", "curate" or "maintain".
    source: str
    summary: Prose[str]
    status: PatchStatus = PatchStatus.PROPOSED
    risk: Level = Level.LOW
    applied_at: datetime | None = None
    # The channel that approved it, such as "cli", "review" or "auto".
    approved_by: str | None = None
    undoes: str | None = None


class Patch(PatchHeader, frozen=True, kw_only=True):
    ops: tuple[Op, ...] = ()
