"""Where a record's guards differ from its shared rule's, the side that changed last is followed."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from pi_memory.model.guard import MOST_GUARDS, Guard, with_guard
from pi_memory.model.record import Record
from pi_memory.recall.shared.links import Link
from pi_memory.store.store import Store
from pi_memory.text.shared.rule import guard_digest

_NEVER = datetime.min.replace(tzinfo=UTC)


class Wanted(NamedTuple):
    # What to propose for the record, and what to write into the file.
    here: tuple[Guard, ...]
    there: tuple[Guard, ...]


def shareable(guards: Iterable[Guard]) -> tuple[Guard, ...]:
    """A guard on a file in one person's home folder is theirs alone."""
    return tuple(it for it in guards if not (it.edit or it.within or "").startswith("~"))


def wanted(store: Store, link: Link, record: Record, theirs: Sequence[Guard]) -> Wanted:
    """A guard that the person never armed is not one that they took off."""
    here, there = record.guards, tuple(theirs)
    ours = shareable(here)
    differing = [it for it in (*ours, *shareable(theirs)) if (it in ours) != (it in theirs)]
    local = list(_states(store, record)) if differing else []
    seen = [(it.created_at, it.guards) for it in link.sightings if not it.gone]
    for guard in differing:
        name = guard_digest(guard)
        if _changed_at(name, seen) > _changed_at(name, local):
            here = _following(here, guard, guard in theirs)
        else:
            there = _following(there, guard, guard in ours)
    return Wanted(here[:MOST_GUARDS], there)


def _following(guards: Sequence[Guard], guard: Guard, has_it: bool) -> tuple[Guard, ...]:
    return with_guard(guards, guard) if has_it else tuple(it for it in guards if it != guard)


def _changed_at(name: str, states: Iterable[tuple[datetime, Sequence[str]]]) -> datetime:
    had, changed = False, _NEVER
    for at, names in states:
        if (name in names) != had:
            had, changed = not had, at
    return changed


def _states(store: Store, record: Record) -> Iterator[tuple[datetime, list[str]]]:
    """The guards of the record, and of those that it took the place of, through time."""
    line = [record]
    while line[-1].supersedes and line[-1].supersedes[-1] not in (it.id for it in line):
        if (earlier := store.records.get(line[-1].supersedes[-1])) is None:
            break
        line.append(earlier)
    versions = [it for each in reversed(line) for it in store.ledger.history([each.id])]
    patches = store.patches.get_many(it.patch_id for it in versions).values()
    # To undo the arming of a teammate's guard is not to take it from them.
    cancelled: set[str] = set()
    for patch in sorted(patches, key=lambda it: it.created_at, reverse=True):
        if patch.undoes and patch.id not in cancelled:
            cancelled |= {patch.id, patch.undoes}
    for version in versions:
        if version.record and version.patch_id not in cancelled:
            yield version.at, [guard_digest(it) for it in version.record.guards]
