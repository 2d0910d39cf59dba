"""When each record's guard stopped a call. Nothing of the call is kept."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import func, select, true

from pi_memory.model.guard import Level
from pi_memory.store.database import Database
from pi_memory.store.tables import stops


class Stops:
    def __init__(self, db: Database) -> None:
        self._db = db

    def note(self, record_ids: Iterable[str], level: Level, at: datetime) -> None:
        rows = [{"record_id": id_, "at": at, "level": level} for id_ in record_ids]
        self._db.rows(stops.insert(), rows)

    def counts(self, since: datetime | None = None) -> dict[str, int]:
        query = select(stops.c.record_id, func.count()).group_by(stops.c.record_id)
        found = self._db.rows(query.where(stops.c.at >= since if since else true()))
        return {row[0]: row[1] for row in found}
