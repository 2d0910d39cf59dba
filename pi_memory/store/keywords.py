"""The FTS5 index. Each term carries its shelf, so a search never meets another project's rows."""

from collections.abc import Iterable, Sequence

from pi_memory.store.database import Database
from pi_memory.store.rows import batches


class KeywordIndex:
    def __init__(self, db: Database, table: str) -> None:
        self._db = db
        self._table = table

    def put(self, entries: Iterable[tuple[int, int, Sequence[str]]]) -> None:
        """Index each (seq, shelf, terms), in place of what that row had."""
        for batch in batches(entries):
            # The bare shelf is a term of every row, which makes the rows of a shelf countable.
            rows = [
                (seq, " ".join(_on(shelf, term) for term in ("", *terms)))
                for seq, shelf, terms in batch
            ]
            self._db.rows(f"INSERT OR REPLACE INTO {self._table} (rowid, terms) VALUES (?, ?)", rows)

    def remove(self, seqs: Iterable[int]) -> None:
        self._db.rows(f"DELETE FROM {self._table} WHERE rowid = ?", [(seq,) for seq in seqs])

    def best(self, shelves: Sequence[int], terms: Sequence[str], limit: int) -> list[tuple[int, float]]:
        """The rows with any of the terms and their BM25 scores, best first."""
        if not terms:
            return []
        found = self._db.rows(
            f"SELECT rowid, -rank FROM {self._table} WHERE {self._table} MATCH ? "
            "ORDER BY rank LIMIT ?",
            (_any_of(shelves, terms), limit),
        )
        return [(seq, score) for seq, score in found]

    def frequency(self, shelves: Sequence[int], term: str) -> int:
        """How many rows hold a term. Every row holds the empty one."""
        query = f"SELECT count(*) FROM {self._table} WHERE {self._table} MATCH ?"
        return int(self._db.scalar(query, (_any_of(shelves, [term]),)))

    def seqs(self) -> set[int]:
        return {seq for (seq,) in self._db.rows(f"SELECT rowid FROM {self._table}")}

    def merge(self) -> None:
        """Rewrite the index as one segment. Until then it still holds the terms of removed rows."""
        self._db.rows(f"INSERT INTO {self._table} ({self._table}) VALUES ('optimize')")


def _on(shelf: int, term: str) -> str:
    return f"{shelf:010x}{term}"


def _any_of(shelves: Sequence[int], terms: Sequence[str]) -> str:
    quoted = (_on(shelf, term).replace('"', '""') for shelf in shelves for term in terms)
    return " OR ".join(f'"{term}"' for term in quoted)
