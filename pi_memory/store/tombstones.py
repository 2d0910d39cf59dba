"""Tombstones, with a token that changes whenever they do."""

from collections.abc import Iterable

from pi_memory.model.tombstone import Tombstone
from pi_memory.store import tables
from pi_memory.store.database import Database
from pi_memory.store.meta import Meta
from pi_memory.store.rows import Rows

_STATE = "tombstone_state"
_KEY = "tombstone_key"


class Tombstones(Rows[Tombstone]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, tables.tombstones, Tombstone, "tombstone", "tombstones")
        self._meta = Meta(db)

    def key(self) -> str:
        """The key of this store's own marks. Call within a write."""
        return self._meta.get(_KEY) or self._meta.renew(_KEY)

    def state(self) -> str | None:
        return self._meta.get(_STATE)

    def add(self, *values: Tombstone) -> None:
        super().add(*values)
        self._meta.renew(_STATE)

    def replace(self, *values: Tombstone) -> None:
        super().replace(*values)
        self._meta.renew(_STATE)

    def remove(self, ids: Iterable[str]) -> None:
        super().remove(ids)
        self._meta.renew(_STATE)
