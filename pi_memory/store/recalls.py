"""When each record was last in a block, and how many conversations it has reached."""

from collections.abc import Container, Iterable
from datetime import datetime

from pi_memory.store.database import Database
from pi_memory.store.tables import recalls, stamp


class Recalls:
    def __init__(self, db: Database) -> None:
        self._db = db

    def note(
        self, record_ids: Iterable[str], at: datetime, first_time: Container[str] = ()
    ) -> None:
        """Those in `first_time` have reached a conversation that had not had them."""
        self._db.rows(
            "INSERT INTO recalls VALUES (?, ?, 1, ?) ON CONFLICT (record_id) DO UPDATE SET "
            "last_at = excluded.last_at, times = times + 1, "
            "conversations = conversations + excluded.conversations",
            [(record_id, stamp(at), record_id in first_time) for record_id in record_ids],
        )

    def conversations(self) -> dict[str, int]:
        found = self._db.rows("SELECT record_id, conversations FROM recalls WHERE conversations")
        return {row[0]: row[1] for row in found}

    def last(self) -> dict[str, datetime]:
        return {row.record_id: row.last_at for row in self._db.rows(recalls.select())}
