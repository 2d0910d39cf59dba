"""Guards on their way in and out. One is taken whole or left out, and never armed from here."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pi_memory.calls.making import check_guard
from pi_memory.engine.screen import Screen, refuse_secret
from pi_memory.model.enums import OpStatus
from pi_memory.model.errors import BadInput, Refused, TooLarge
from pi_memory.model.guard import MOST_GUARDS, Guard, with_guard
from pi_memory.model.record import Record
from pi_memory.model.values import map_text, without_none
from pi_memory.store.store import Store
from pi_memory.text.secrets.scan import redact

T = TypeVar("T")
Refuse = Callable[[str], object]
# Takes the id of a record or candidate and its guards, and gives those that stay.
Keep = Callable[[str, Any], Sequence[Guard]]

AS_AT_SOURCE = "Its guards follow those at its source."

# The fields through which a row leads to a guard.
_HOLDERS = ("records", "candidates", "patches", "history", "record", "ops", "changes")
_PARTS = Guard.__struct_fields__
_IMPORT = "import"


def read_guards(
    found: object, screen: Screen, refuse: Refuse, parse: Callable[[Any], object] = lambda it: it
) -> tuple[Guard, ...]:
    """The guards of a file or a server that can be stored. `refuse` is told of each other one."""
    guards: tuple[Guard, ...] = ()
    for each in found if isinstance(found, list | tuple) else [found] * bool(found):
        try:
            more = with_guard(guards, _checked(parse(each), screen))
            if len(more) > MOST_GUARDS:
                raise TooLarge(f"A record takes at most {MOST_GUARDS} guards.")
            guards = more
        except (BadInput, Refused) as error:
            refuse(f"A guard was left out. {error}")
    return guards


def _checked(found: object, screen: Screen) -> Guard:
    # A part that this version passed over might be the one that narrows the guard.
    if isinstance(found, dict) and not set(found := without_none(found)) <= {*_PARTS}:
        raise BadInput(f"It has a part other than {', '.join(_PARTS)}. Correct it, or upgrade.")
    try:
        guard = found if isinstance(found, Guard) else msgspec.convert(found, Guard)
    except msgspec.ValidationError as error:
        raise BadInput(f"{redact(str(error))[:200]}. Correct it, or upgrade.") from None
    map_text(guard, refuse_secret)
    if guard.holds(screen.holds_purged):
        raise Refused("It holds words that you purged.")
    check_guard(guard)
    return guard


def reporting(screen: Screen, problems: list[str]) -> Keep:
    """For `keeping`. A guard is in each version of its record, and is reported once."""
    told: set[str] = set()

    def refuse(owner: str, problem: str) -> None:
        if (line := f"{redact(owner)[:80]}: {problem}") not in told:
            told.add(line)
            problems.append(line)

    return lambda owner, found: read_guards(found, screen, partial(refuse, owner))


def keeping(value: T, keep: Keep) -> T:
    """A bundle or a row, as a value or as JSON, with only the guards that `keep` gives back."""
    return cast(T, _keeping(value, keep, ""))


def _keeping(value: Any, keep: Keep, owner: str) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_keeping(it, keep, owner) for it in value)
    if not isinstance(value, dict | Struct):
        return value

    def get(name: str) -> Any:
        return value.get(name) if isinstance(value, dict) else getattr(value, name, None)

    owner = str(get("id") or get("record_id") or owner)
    new = {name: _keeping(it, keep, owner) for name in _HOLDERS if (it := get(name))}
    if (guards := get("guards")) or (isinstance(value, dict) and "guards" in value):
        new["guards"] = tuple(keep(owner, guards))
    if (guard := get("guard")) is not None:
        new["guard"] = next(iter(keep(owner, [guard])), None)
    if isinstance(value, Struct):
        return replace(value, **new) if new else value
    return value | {
        name: it if name in _HOLDERS else msgspec.json.decode(msgspec.json.encode(it))
        for name, it in new.items()
    }


class Following:
    """Works out what to propose for the guards of records that an import finds here already."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._offered = {
            (op.record_id, msgspec.convert(op.changes["guards"], tuple[Guard, ...])): op
            for _, op in store.patches.unapplied_ops()
            if "guards" in op.changes and op.status is not OpStatus.OUTDATED
        }

    def wanted(
        self, local: Record, theirs: Sequence[Guard], *, newer: bool, lost: Collection[Guard] = ()
    ) -> tuple[Guard, ...] | None:
        """None if there is nothing new to propose. A guard that was made here stays.

        Only a `newer` source takes one off, or brings one back. `lost` are its earlier guards.
        """
        if not local.is_current or set(theirs) == set(local.guards):
            return None
        had, imported = self._past(local)
        gone = {*imported, *lost} - {*theirs} if newer else set()
        guards = tuple(it for it in local.guards if it not in gone)
        for guard in theirs:
            if (newer or guard not in had) and len(
                more := with_guard(guards, guard)
            ) <= MOST_GUARDS:
                guards = more
        earlier = self._offered.get((local.id, guards))
        overtaken = earlier and earlier.expected_version != local.version
        is_new = earlier is None or (earlier.status is OpStatus.PENDING and overtaken)
        return guards if is_new and guards != local.guards else None

    def _past(self, record: Record) -> tuple[set[Guard], set[Guard]]:
        """Every guard that it has had, and those of them that an import brought."""
        store, had = self._store, set[Guard]()
        candidates = store.candidates.all(record_id=record.id)
        imported = {it.guard for it in candidates if it.guard and it.source.startswith(_IMPORT)}
        for version in store.ledger.history([record.id]):
            new = set(version.record.guards if version.record else ()) - had
            had |= new
            if new and store.patches.find(version.patch_id).source.startswith(_IMPORT):
                imported |= new
        return had, imported
