"""A person's changes to a record's guards. Each is one patch, applied at once."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from pi_memory.calls.making import rooted
from pi_memory.engine import Engine
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.model.enums import OpKind, Status
from pi_memory.model.errors import NotFound, Refused
from pi_memory.model.guard import Guard, Level, with_guard
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.model.wording import count
from pi_memory.operations.decided import Decided, decided


class ListedGuard(Struct, frozen=True, kw_only=True):
    record_id: str
    # Among its record's guards, from 1.
    number: int
    text: str
    scope: Scope
    command: str | None
    unless: str | None
    edit: str | None
    adds: str | None
    within: str | None
    level: Level
    wording: str
    # False while its record is contested, or outside its dates.
    armed: bool
    # By all of its record's guards.
    stopped: int


def add_guard(engine: Engine, record: Record, guard: Guard, *, by: str) -> Decided:
    """It takes the place of a guard with the same trigger."""
    guard = rooted(guard, engine.place.root, engine.place.cwd)
    if not record.is_current:
        raise Refused(
            f"{record.id} is {record.status}, so it can guard nothing. "
            "`pi-memory list` shows the records that can."
        )
    if guard in record.guards:
        raise Refused(f"{record.id} has that guard already. See `pi-memory guard list`.")
    if record.status is Status.CONTESTED:
        engine.notify(f"{record.id} is contested, so its guard waits for `pi-memory uncontest`.")
    if guard.command and guard.command.endswith(" *"):
        engine.notify("A lone * fires only on a typed *. To fire on any arguments, leave it out.")
    guards = with_guard(record.guards, guard)
    return _set(engine, record, guards, f"{record.id} will {guard.wording}.", by)


def remove_guard(engine: Engine, record: Record, number: int | None, *, by: str) -> Decided:
    """Without a number, all of them."""
    kept = [it for at, it in enumerate(record.guards, 1) if number not in (None, at)]
    if not (gone := len(record.guards) - len(kept)):
        which = "no guard" if number is None else f"no guard {number}"
        raise NotFound(f"{record.id} has {which}. See `pi-memory guard list`.")
    return _set(engine, record, kept, f"Took {count(gone, 'guard')} off {record.id}.", by)


def guarded_here(engine: Engine) -> list[Record]:
    """The current records that have a guard, of this project or global."""
    return [
        record
        for record in engine.store.records.guarded(engine.place)
        if record.is_current and record.scope.project in (None, engine.place.project)
    ]


def list_guards(engine: Engine) -> list[ListedGuard]:
    store, now = engine.store, engine.now()
    with store.read():
        records, stopped = guarded_here(engine), store.stops.counts()
    return [
        ListedGuard(
            record_id=record.id,
            number=number,
            text=record.text,
            scope=record.scope,
            **asdict(guard),
            wording=guard.wording,
            armed=record.is_armed(now),
            stopped=stopped.get(record.id, 0),
        )
        for record in records
        for number, guard in enumerate(record.guards, 1)
    ]


def _set(engine: Engine, record: Record, guards: Sequence[Guard], message: str, by: str) -> Decided:
    op = op_on(record, OpKind.UPDATE, guards=guards)
    return decided(engine, commit(engine, "guard", f"Guard {record.id}", [op], by=by), message)
