"""The guard and the scope that are offered to a person, and guards that a decision would end."""

from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.matching import exact_match
from pi_memory.judge.guards.offer import add_command, offered
from pi_memory.model.enums import OpKind, Verification
from pi_memory.model.errors import Refused
from pi_memory.model.guard import Guard, with_guard
from pi_memory.model.inbox import Candidate
from pi_memory.model.patch import Op
from pi_memory.model.record import Record
from pi_memory.retain.guards import offer_on_record
from pi_memory.retain.subfolders import paths_offered

_ENDING = (OpKind.SUPERSEDE, OpKind.DEPRECATE, OpKind.CONTEST, OpKind.DELETE)


def offer_on(candidate: Candidate, joined: Record | None = None) -> Guard | None:
    """`joined` is the record that approving it would merge it into."""
    if candidate.retires:
        return None
    return offered(candidate.text, candidate.guard, joined.guards if joined else ())


def offer_in_inbox(engine: Engine, candidate: Candidate) -> Guard | None:
    """By the records that have its very words, which spares a list the model's matching."""
    if candidate.verification is Verification.REJECTED or not offer_on(candidate):
        return None
    same = exact_match(engine, candidate)
    joined = same.record_id if same and same.exact else None
    return offer_on(candidate, engine.store.records.get(joined or ""))


def narrowed(engine: Engine, candidate: Candidate) -> Candidate:
    """With the scope that is offered. A record that holds elsewhere too is then not replaced."""
    if not (paths := paths_offered(engine, candidate)):
        raise Refused(
            f"No narrower scope is offered with {candidate.id}. Approve it as it is, "
            "and give its record one with `pi-memory edit ID --path GLOB`."
        )
    scope, old = (
        replace(candidate.scope, paths=paths),
        engine.store.records.get(candidate.replaces or ""),
    )
    return replace(
        candidate, scope=scope, replaces=old.id if old and scope.covers(old.scope) else None
    )


def guard_command(engine: Engine, record_id: str | None) -> str | None:
    """The `guard add` that takes up a record's offer, if it has one."""
    record = engine.store.records.get(record_id or "")
    guard = record and offer_on_record(engine, record)
    return add_command(record.id, guard) if record and guard else None


def joined_by(op: Op, records: Mapping[str, Record]) -> Record | None:
    """The record that says a candidate's words already, and that its op adds to."""
    joined = op.record_id if op.kind is OpKind.UPDATE else op.replacement_id
    return records.get(joined or "")


def arming(op: Op, guard: Guard, joined: Record | None) -> Op:
    """A candidate's op, which also guards the record that it makes or joins."""
    if op.record:
        return replace(op, record=replace(op.record, guards=with_guard(op.record.guards, guard)))
    guards = with_guard(joined.guards if joined else (), guard)
    return replace(op, changes=op.changes | {"guards": msgspec.to_builtins(guards)})


def ended_by(op: Op, records: Mapping[str, Record]) -> tuple[Guard, ...]:
    target = records.get(op.record_id or "")
    ending = target.guards if target and op.kind in _ENDING else ()
    return tuple(it for it in ending if not (op.record and it in op.record.guards))


def warn_of_ended(engine: Engine, ops: Iterable[Op]) -> None:
    """For ops that have been applied."""
    ops = list(ops)
    records = engine.store.records.get_many(op.record_id for op in ops if op.record_id)
    for op in ops:
        heir = engine.store.records.get(op.record.id if op.record else op.replacement_id or "")
        kept = heir.guards if heir else ()
        for guard in (it for it in ended_by(op, records) if it not in kept):
            again = f" To keep it: {add_command(heir.id, guard)}" if heir else ""
            engine.notify(f"The guard of {op.record_id} has ended: {guard.wording}.{again}")
