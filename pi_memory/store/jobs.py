"""The jobs tables."""

from pi_memory.store.database import Database


class Jobs:
    def __init__(self, db: Database) -> None:
        self._db = db
