"""What each op does to records, as pure functions."""

from collections.abc import Mapping
from datetime import datetime

import msgspec
from msgspec.structs import replace

from pi_memory.model.enums import OpKind, Status
from pi_memory.model.errors import BadInput, Outdated, Refused
from pi_memory.model.patch import Op
from pi_memory.model.record import PURGED_TEXT, Record
from pi_memory.model.scope import Scope

_STATUS_AFTER = {
    OpKind.DEPRECATE: Status.DEPRECATED,
    OpKind.CONTEST: Status.CONTESTED,
    OpKind.UNCONTEST: Status.ACTIVE,
    OpKind.DELETE: Status.DELETED,
}
_NOT_DELETED = frozenset(Status) - {Status.DELETED}
_STATUS_BEFORE = {
    OpKind.CONTEST: frozenset({Status.ACTIVE}),
    OpKind.UNCONTEST: frozenset({Status.CONTESTED}),
    OpKind.DELETE: _NOT_DELETED,
    OpKind.REVERT: frozenset(Status),
}
_SET_BY_THE_ENGINE = frozenset(
    {"id", "version", "status", "created_at", "updated_at", "supersedes", "superseded_by"}
)


def effect(op: Op, records: Mapping[str, Record], now: datetime) -> list[Record]:
    """The records as the op leaves them. Raises Refused if it cannot be applied to these."""
    if op.kind is OpKind.REJECT_CANDIDATE or (op.kind is OpKind.REVERT and not op.record_id):
        return []
    if op.kind is OpKind.ADD:
        return [_added(op, records)]
    target = _target(op, records)
    if op.kind is OpKind.SUPERSEDE:
        return _superseded(target, op, records, now)
    if op.kind is OpKind.DELETE and op.purge:
        result = purged(target)
    else:
        # A revert, and a purge that trims a record, carry the whole of its next state.
        result = op.record or changed(target, op)
        result = replace(result, status=_STATUS_AFTER.get(op.kind, result.status))
    return [replace(result, version=target.version + 1, updated_at=now)]


def changed(record: Record, op: Op) -> Record:
    """The record with the op's changes."""
    fields = msgspec.to_builtins(record)
    for name, value in op.changes.items():
        if name not in fields or name in _SET_BY_THE_ENGINE:
            raise BadInput(f"An op cannot change a record's {name!r}. Leave that field out.")
        fields[name] = value
    try:
        return msgspec.convert(fields, Record)
    except msgspec.ValidationError as error:
        raise BadInput(f"That change is not valid: {error}. Correct the value.") from None


def _added(op: Op, records: Mapping[str, Record]) -> Record:
    if op.record is None:
        raise Refused("The op holds no record to add.")
    if op.record.id in records:
        raise Outdated(f"{op.record.id} exists already.")
    return replace(op.record, version=1)


def _target(op: Op, records: Mapping[str, Record]) -> Record:
    target = records.get(op.record_id or "")
    if target is None or target.is_purged:
        raise Outdated(f"{op.record_id} no longer exists.")
    if target.version != op.expected_version:
        raise Outdated(
            f"{target.id} was changed by someone else: it is at version {target.version}, not "
            f"{op.expected_version}. Look at `pi-memory history {target.id}` and try again."
        )
    allowed = _STATUS_BEFORE.get(op.kind)
    moves = op.kind is OpKind.UPDATE and set(op.changes) == {"scope"}
    if not (op.purge or moves or (target.status in allowed if allowed else target.is_current)):
        done = target.status is _STATUS_AFTER.get(op.kind)
        why = " already" if done else f", so `{op.kind}` does not apply to it"
        raise Refused(f"{target.id} is {target.status}{why}. See `pi-memory history {target.id}`.")
    return target


def _superseded(old: Record, op: Op, records: Mapping[str, Record], now: datetime) -> list[Record]:
    if op.replacement_id is None:
        new = _added(op, records)
    else:
        existing = records.get(op.replacement_id)
        if existing is None or not existing.is_current or existing.id == old.id:
            raise Refused(f"{op.replacement_id} cannot replace {old.id}. Name a current record.")
        new = replace(changed(existing, op), version=existing.version + 1, updated_at=now)
    retired = replace(
        old,
        status=Status.SUPERSEDED,
        superseded_by=(*old.superseded_by, new.id),
        version=old.version + 1,
        updated_at=now,
    )
    return [retired, replace(new, supersedes=(*new.supersedes, old.id))]


def purged(record: Record) -> Record:
    """All that is left of it."""
    profile, resource, project = record.scope.shelf
    return Record(
        id=record.id,
        text=PURGED_TEXT,
        scope=Scope(profile=profile, resource=resource, project=project),
        layer=record.layer,
        confidence=0,
        created_at=record.created_at,
        updated_at=record.updated_at,
        status=Status.DELETED,
        supersedes=record.supersedes,
        superseded_by=record.superseded_by,
    )
