"""The table `conversations`."""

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

    def latest(self, place: Place, limit: int = 20) -> list[Conversation]:
        """This project's conversations, the one last heard from first."""
        return self.select(*self.visible(place), limit=limit, latest_by="updated_at")
