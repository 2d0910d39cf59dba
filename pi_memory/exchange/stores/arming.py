"""What a restoration does to the guards that hold here, which a person has to see first."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from pi_memory.model.enums import Status
from pi_memory.model.guard import Guard
from pi_memory.model.scope import Scope
from pi_memory.store.store import Store


class GuardChange(Struct, frozen=True):
    armed: bool
    record_id: str
    scope: Scope
    text: str
    guard: Guard


class NotAgreed(Exception):
    def __init__(self, changes: list[GuardChange]) -> None:
        self.changes = changes


@contextmanager
def only_as_agreed(store: Store, agreed: list[GuardChange]) -> Iterator[None]:
    """Use within a write, to roll it back. The file's purges and deletions end guards too."""
    before = _in_force(store)
    yield
    after = _in_force(store)
    changes = [GuardChange(False, *it) for key, it in before.items() if key not in after]
    changes += [GuardChange(True, *it) for key, it in after.items() if key not in before]
    if not set(changes) <= set(agreed):
        raise NotAgreed(changes)


def _in_force(store: Store) -> dict[object, tuple[str, Scope, str, Guard]]:
    return {
        (it.id, it.scope, it.valid_from, it.valid_to, guard): (it.id, it.scope, it.text, guard)
        for it in store.records.stream()
        if it.status is Status.ACTIVE
        for guard in it.guards
    }
