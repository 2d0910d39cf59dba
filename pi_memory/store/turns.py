"""The turns of conversations, with their two indexes."""

from collections.abc import Iterable

from pi_memory.store.database import Database
from pi_memory.store.keywords import KeywordIndex
from pi_memory.store.vectors import VectorIndex


class Turns:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.keywords = KeywordIndex(db, "record_terms")
        self.vectors = VectorIndex(db, "turn")

    def passages(self, seqs: Iterable[int]) -> dict[int, str]:
        """The text to embed for each of these rows."""
        return {}

    def texts(self, keys: Iterable[str]) -> list[str]:
        """The text of the turns that `Evidence.turn` names."""
        return []

    def reindex(self, rowids: Iterable[int]) -> None:
        """Index these rows again, after a purge changed their text."""
