"""Single values that describe the whole store."""

import os

from pi_memory.store.database import Database

# Set while the bytes of something that was purged may still be on disk.
PURGE_PENDING = "purge_pending"


class Meta:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, key: str) -> str | None:
        value: str | None = self._db.scalar("SELECT value FROM meta WHERE key = ?", (key,))
        return value

    def set(self, key: str, value: str | None) -> None:
        if value is None:
            self._db.rows("DELETE FROM meta WHERE key = ?", (key,))
        else:
            self._db.rows("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))

    def renew(self, key: str) -> str:
        """Set a key to a value that it has never had."""
        self.set(key, value := os.urandom(32).hex())
        return value
