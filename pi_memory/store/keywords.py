"""The FTS5 index. Each term carries its shelf, so a search never meets another project's rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import msgspec

from pi_memory.store.database import Database
from pi_memory.store.rows import batches

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class KeywordIndex:
    def __init__(self, db: Database, table: str) -> None:
        self._db = db
        self._table = table
        self._counted: tuple[object, int] = (None, 0)

    def put(self, entries: Iterable[tuple[int, int, Sequence[str]]]) -> None:
        """Index each (seq, shelf, terms), in place of what that row had."""
        for batch in batches(entries):
            # The bare shelf is a term of every row, which makes the rows of a shelf countable.
            rows = [
                (seq, " ".join(_on(shelf, term) for term in ("", *terms)))
                for seq, shelf, terms in batch
            ]
            self._db.rows(
                f"INSERT OR REPLACE INTO {self._table} (rowid, terms) VALUES (?, ?)", rows
            )

    def remove(self, seqs: Iterable[int]) -> None:
        self._db.rows(f"DELETE FROM {self._table} WHERE rowid = ?", [(seq,) for seq in seqs])

    def best(
        self, shelves: Sequence[int], terms: Sequence[str], limit: int
    ) -> list[tuple[int, float]]:
        """The rows with any of the terms and their BM25 scores, best first."""
        if not terms:
            return []
        found = self._db.rows(
            f"SELECT rowid, -rank FROM {self._table} WHERE {self._table} MATCH ? "
            "ORDER BY rank LIMIT ?",
            (_any_of(shelves, terms), limit),
        )
        return [(seq, score) for seq, score in found]

    def holders(
        self, shelves: Sequence[int], terms: Sequence[str], most: int | None = None
    ) -> dict[str, NDArray[np.int64]]:
        """For each term, the rows that hold it. A term that more than `most` hold is left out."""
        import numpy as np

        queries = msgspec.json.encode([_any_of(shelves, [term]) for term in terms]).decode()
        found = self._db.rows(
            f"SELECT (SELECT group_concat(rowid) FROM (SELECT rowid FROM {self._table} "
            f"WHERE {self._table} MATCH asked.value LIMIT ?)) FROM json_each(?) AS asked",
            (-1 if most is None else most + 1, queries),
        )
        return {
            term: np.fromstring(listed or "", dtype=np.int64, sep=",")
            for term, (listed,) in zip(terms, found, strict=True)
            if most is None or (listed or "").count(",") < most
        }

    def size(self, shelves: Sequence[int]) -> int:
        """How many rows there are. They are counted again only once the file has changed."""
        (state,) = self._db.rows("SELECT data_version, total_changes() FROM pragma_data_version")
        if self._counted[0] != (key := (*shelves, *state)):
            self._counted = (key, self.frequency(shelves, ""))
        return self._counted[1]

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
