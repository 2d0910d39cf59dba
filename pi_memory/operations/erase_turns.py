"""Erases turns for good, from the store and from its own backups."""

from collections.abc import Sequence
from contextlib import closing, suppress

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.engine.home import BACKUPS
from pi_memory.govern.forgetting.purge import finish_purge
from pi_memory.model.errors import StoreDamaged, StoreTooNew
from pi_memory.operations.sessions import find_turns
from pi_memory.retain.capture.turns import expire as expire
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.store import Store


class ForgottenTurns(Struct, frozen=True, kw_only=True):
    turns: int
    # Pieces of evidence that quote them. Those go when their candidate or record is purged.
    quoted: int
    # False while vectors wait for a process that can load sqlite-vec.
    finished: bool


def forget_turns(engine: Engine, ids: Sequence[str]) -> ForgottenTurns:
    """Their ids remain, so neither capture nor an import stores them here again."""
    with engine.store.exclusively():
        # Backups first: while the store has the turns, a failed attempt can be repeated.
        for path in sorted((engine.home / BACKUPS).glob("*.db")):
            # `finish_purge` deletes a backup that does not open.
            with suppress(StoreDamaged, StoreTooNew), closing(Store(path)) as backup:
                _forget_in(backup, ids)
        forgotten = _forget_in(engine.store, ids)
    quoted = engine.store.turns.cited(ids)
    return ForgottenTurns(turns=forgotten, quoted=quoted, finished=finish_purge(engine))


def _forget_in(store: Store, ids: Sequence[str]) -> int:
    with store.write():
        if forgotten := store.turns.forget(ids):
            store.meta.renew(PURGE_PENDING)
    return forgotten


def turn_ids(engine: Engine, prefixes: Sequence[str]) -> list[str]:
    """The turns that these name: whole conversations, or single turns."""
    ids = []
    for prefix in prefixes:
        conversation, turn = find_turns(engine, prefix)
        ids += [
            it.id for it in ([turn] if turn else engine.store.turns.of(engine.place, conversation))
        ]
    return list(dict.fromkeys(ids))
