"""One store that stays open from call to call, with what it has loaded into memory."""

from __future__ import annotations

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pi_memory.model.errors import PiMemoryError

if TYPE_CHECKING:
    from pi_memory.store.store import Store


class KeptStore:
    def __init__(self) -> None:
        self._store: Store | None = None
        self._file: tuple[int, int] | None = None
        self._opening = threading.Lock()

    def open(self, path: Path, backups: Path, lock_seconds: float) -> Store:
        """Opened anew if the file has been replaced, upgraded or cut short."""
        from pi_memory.store.migrate import REVISIONS, revision_of
        from pi_memory.store.store import Store

        with self._opening:
            with suppress(OSError, PiMemoryError):
                if self._store and (self._store.path, self._file) == (path, _identity(path)):
                    self._store.db.wait_for_locks(lock_seconds)
                    if path.stat().st_size and revision_of(self._store.db) == REVISIONS[-1]:
                        # Only a tool searches turns, and it can wait a moment longer.
                        self._store.turns.vectors.unload()
                        return self._store
            self.close()
            self._store = Store(path, backups, lock_seconds)
            self._file = _identity(path)
            return self._store

    def holds(self, store: Store) -> bool:
        return store is self._store

    def close(self) -> None:
        store, self._store = self._store, None
        if store:
            store.close()


def _identity(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_dev, found.st_ino
