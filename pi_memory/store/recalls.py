"""When each record was last in a block, for `maintain` to find those that never are."""

from collections.abc import Iterable
from datetime import datetime

from pi_memory.store.database import Database
from pi_memory.store.tables import recalls, stamp


class Recalls:
    def __init__(self, db: Database) -> None:
        self._db = db

    def note(self, record_ids: Iterable[str], at: datetime) -> None:
        self._db.rows(
            "INSERT INTO recalls VALUES (?, ?, 1) "
            "ON CONFLICT (record_id) DO UPDATE SET last_at = excluded.last_at, times = times + 1",
            [(record_id, stamp(at)) for record_id in record_ids],
        )

    def last(self) -> dict[str, datetime]:
        return {row.record_id: row.last_at for row in self._db.rows(recalls.select())}
