"""One store that is kept from call to call, with what it has loaded into memory."""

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
        # Set at each opening, for whoever decides when it may `rest`.
        self.used = threading.Event()
        self._store: Store | None = None
        self._file: tuple[int, int] | None = None
        # Only while it rests. A file that has been written over keeps its inode, but not these.
        self._stamps: list[tuple[str, int]] | None = None
        self._opening = threading.Lock()

    def open(self, path: Path, backups: Path, lock_seconds: float) -> Store:
        """Opened anew if the file has been replaced, upgraded or cut short."""
        from pi_memory.store.store import Store

        with self._opening:
            self.used.set()
            with suppress(OSError, PiMemoryError):
                if self._store and self._goes_on(self._store, path, lock_seconds):
                    # Only a tool searches turns, and it can wait a moment longer.
                    self._store.turns.vectors.unload()
                    return self._store
            self.close()
            self._store = Store(path, backups, lock_seconds)
            self._file = _identity(path)
            return self._store

    def holds(self, store: Store) -> bool:
        return store is self._store

    def rest(self) -> None:
        """Let go of the file. While anyone has it open, the latest changes are only in its log.

        A copy of the file would lack them, and a file put in its place would be mixed with them.
        """
        if self._store and self._stamps is None:
            try:
                self._stamps = self._store.latest_stamps()
                self._store.close()
            except PiMemoryError:
                self.close()

    def close(self) -> None:
        store, self._store, self._stamps = self._store, None, None
        if store:
            store.close()

    def _goes_on(self, store: Store, path: Path, lock_seconds: float) -> bool:
        from pi_memory.store.migrate import REVISIONS, revision_of

        if (store.path, self._file) != (path, _identity(path)) or not path.stat().st_size:
            return False
        stamps, self._stamps = self._stamps, None
        if stamps is not None:
            store.db.lock_seconds = lock_seconds
            store.db.connect()
        store.db.wait_for_locks(lock_seconds)
        return revision_of(store.db) == REVISIONS[-1] and store.has_stamps(stamps or [])


def _identity(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_dev, found.st_ino
