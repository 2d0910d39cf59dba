"""Keeps one open patch for a report, however often the report is run."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import check_statement
from pi_memory.govern.patches.effects import changed
from pi_memory.govern.patches.propose import propose
from pi_memory.model.enums import OpStatus, PatchStatus
from pi_memory.model.errors import BadInput, SecretFound
from pi_memory.model.patch import Op, Patch
from pi_memory.model.wording import count

_REPLACED = "A later run proposed something else."


def keep_proposed(engine: Engine, source: str, verb: str, ops: Sequence[Op]) -> Patch | None:
    """The patch whose pending ops are these, less any that a person has turned down before."""
    patches = engine.store.patches
    with engine.write():
        earlier = [
            patches.with_ops(patch)
            for patch in patches.all(engine.place, source=source)
            if patch.status is not PatchStatus.APPLIED
        ]
        declined = _changes(op for patch in earlier for op in _with(patch, OpStatus.REJECTED))
        ops = [op for op in ops if _change(op) not in declined]
        try:
            return _propose_once(engine, source, verb, ops, earlier)
        except (SecretFound, BadInput):
            # A record from before its secret's shape was known must not cost the others their ops.
            allowed = [op for op in ops if _is_allowed(engine, op)]
            return _propose_once(engine, source, verb, allowed, earlier)


def pending_positions(patch: Patch | None) -> dict[str | None, int]:
    """Where each record's pending op is."""
    return {op.record_id: op.position for op in _with(patch, OpStatus.PENDING)} if patch else {}


def _propose_once(
    engine: Engine, source: str, verb: str, ops: list[Op], earlier: list[Patch]
) -> Patch | None:
    wanted = _changes(ops)
    still_open = [patch for patch in earlier if _with(patch, OpStatus.PENDING)]
    kept = next((it for it in still_open if _changes(_with(it, OpStatus.PENDING)) == wanted), None)
    if kept is None and ops:
        kept = propose(engine, source, f"{verb} {count(len(ops), 'record')}", ops)
    for patch in still_open:
        if patch is not kept:
            _withdraw(engine, patch)
    return kept


def _withdraw(engine: Engine, patch: Patch) -> None:
    """An untouched one is removed. In another, ops are outdated: only a person rejects one."""
    patches, pending = engine.store.patches, _with(patch, OpStatus.PENDING)
    if len(pending) == len(patch.ops):
        patches.remove([patch.id])
        return
    patches.settle_ops(
        patch.id, (replace(op, status=OpStatus.OUTDATED, problem=_REPLACED) for op in pending)
    )
    if patch.status is PatchStatus.PROPOSED:
        patches.replace(replace(patch, status=PatchStatus.REJECTED))


def _is_allowed(engine: Engine, op: Op) -> bool:
    try:
        check_statement(changed(engine.store.records.find(op.record_id or ""), op))
    except (SecretFound, BadInput):
        return False
    return True


def _with(patch: Patch, status: OpStatus) -> list[Op]:
    return [op for op in patch.ops if op.status is status]


def _changes(ops: Iterable[Op]) -> set[bytes]:
    return set(map(_change, ops))


def _change(op: Op) -> bytes:
    target = (op.record_id, op.expected_version, op.replacement_id, op.conflicts_with)
    added = op.record and (op.record.text, op.candidate_id)
    return msgspec.json.encode((op.kind, target, op.changes, added), order="sorted")
