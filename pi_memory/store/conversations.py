"""The table `conversations`."""

from datetime import datetime

from sqlalchemy import func, literal_column, select

from pi_memory.model.conversation import Conversation
from pi_memory.model.scope import Place
from pi_memory.store.database import Database
from pi_memory.store.rows import Rows
from pi_memory.store.tables import table_of

conversations = table_of("conversations", Conversation)


class Conversations(Rows[Conversation]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, conversations, Conversation, "conversation", "conversation show")

    def save(self, conversation: Conversation) -> None:
        self.db.rows(self.table.insert().prefix_with("OR REPLACE"), self.to_row(conversation))

    def with_pauses(self) -> list[Conversation]:
        return self.select(self.table.c.pauses != literal_column("'[]'"))

    def last_ended(self, host: str, since: datetime, until: datetime) -> Conversation | None:
        """In any project, and only if none has followed it yet."""
        column = self.table.c
        ended = (column.ended, column.host == host, column.successor.is_(None))
        lately = column.updated_at.between(since, until)
        return next(iter(self.select(*ended, lately, limit=1, latest_by="updated_at")), None)

    def last_heard(self, place: Place) -> dict[str, datetime]:
        """By host, in any project."""
        column = self.table.c
        mine = (column.profile == place.profile, column.resource == place.resource)
        query = select(column.host, func.max(column.updated_at)).where(*mine).group_by(column.host)
        return {row[0]: row[1] for row in self.db.rows(query)}

    def heard_since(self, place: Place, since: datetime) -> list[Conversation]:
        return self.select(*self.visible(place), self.table.c.updated_at > since)

    def latest(
        self, place: Place, limit: int | None = None, open_since: datetime | None = None
    ) -> list[Conversation]:
        """This project's conversations, the one last heard from first."""
        column = self.table.c
        where = self.visible(place)
        if open_since:
            heard = (column.host != "") | column.transcript.is_not(None)
            where += [~column.ended, heard, column.updated_at > open_since]
        return self.select(*where, limit=limit, latest_by="updated_at")
