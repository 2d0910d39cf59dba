"""The FTS5 index. Each term carries its shelf, so a search never meets another project's rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pi_memory.model.values import batches
from pi_memory.store.database import Database
from pi_memory.store.meta import Meta
from pi_memory.store.shelves import indexed, phrase

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Seqs = NDArray[np.int32]

_KEPT_TERMS = 2_000
_MERGED_PAGES = 500


class _Known(NamedTuple):
    """What has been read about some shelves since the index last changed."""

    key: tuple[object, ...]
    # Without the empty ones, which would cost a look-up for every term.
    shelves: Sequence[int]
    size: int
    holders: dict[tuple[str, int | None], Seqs | None]


class KeywordIndex:
    def __init__(self, db: Database, table: str) -> None:
        self._db = db
        self._table = table
        self._meta = Meta(db)
        self._state = f"{table}_state"
        self._last: _Known | None = None

    def put(self, entries: Iterable[tuple[int, int, Sequence[str]]]) -> None:
        """Index each (seq, shelf, terms), in place of what that row had."""
        for batch in batches(entries):
            # The bare shelf is a term of every row, which makes the rows of a shelf countable.
            rows = [
                (seq, " ".join(indexed(shelf, term) for term in ("", *terms)))
                for seq, shelf, terms in batch
            ]
            self._db.rows(
                f"INSERT OR REPLACE INTO {self._table} (rowid, terms) VALUES (?, ?)", rows
            )
            self._meta.renew(self._state)

    def remove(self, seqs: Iterable[int]) -> None:
        if rows := [(seq,) for seq in seqs]:
            self._db.rows(f"DELETE FROM {self._table} WHERE rowid = ?", rows)
            self._meta.renew(self._state)

    def best(
        self, shelves: Sequence[int], terms: Sequence[str], limit: int
    ) -> list[tuple[int, float]]:
        """The rows with any of the terms and their BM25 scores, best first."""
        if not terms:
            return []
        # Ordering by `rank` would sort every match, and take twice as long.
        found = self._db.rows(
            f"SELECT rowid, -bm25({self._table}) FROM {self._table} WHERE {self._table} MATCH ? "
            "ORDER BY 2 DESC, 1 LIMIT ?",
            (_any_of(shelves, terms), limit),
        )
        return [(seq, score) for seq, score in found]

    def holders(
        self, shelves: Sequence[int], terms: Sequence[str], most: int | None = None
    ) -> dict[str, Seqs]:
        """For each term its rows, in order. A term that more than `most` hold is left out."""
        import numpy as np

        known = self._known(shelves)
        if len(known.holders) > _KEPT_TERMS:
            known.holders.clear()
        if new := [term for term in terms if (term, most) not in known.holders]:
            queries = [_any_of(known.shelves, [term]) for term in new]
            found = self._db.rows(
                f"SELECT (SELECT group_concat(rowid) FROM (SELECT rowid FROM {self._table} WHERE "
                f"{self._table} MATCH asked.value ORDER BY rowid LIMIT ?)) FROM json_each(?) asked",
                (-1 if most is None else most + 1, msgspec.json.encode(queries).decode()),
            )
            for term, (listed,) in zip(new, found, strict=True):
                seqs = np.fromstring(listed or "", dtype=np.int32, sep=",")
                known.holders[term, most] = seqs if most is None or len(seqs) <= most else None
        return {term: rows for term in terms if (rows := known.holders[term, most]) is not None}

    def holding(self, shelves: Sequence[int], terms: Sequence[str], least: float) -> list[int]:
        """The rows that hold at least so many of the terms, and at least one."""
        import numpy as np

        if not terms:
            return []
        held = np.bincount(np.concatenate(list(self.holders(shelves, terms).values())))
        return list(np.flatnonzero(held >= max(least, 1)).tolist())

    def size(self, shelves: Sequence[int]) -> int:
        return self._known(shelves).size

    def seqs(self) -> set[int]:
        return {seq for (seq,) in self._db.rows(f"SELECT rowid FROM {self._table}")}

    def merge(self) -> None:
        """Rewrite the index as one segment. Until then it still holds the terms of removed rows."""
        self._db.rows(f"INSERT INTO {self._table} ({self._table}) VALUES ('optimize')")

    def merge_some(self, *, afresh: bool) -> None:
        """A bounded share of `merge`. It goes on with one that is under way, or starts `afresh`."""
        under_way = f"{self._table}_merging"
        if not (going_on := self._meta.get(under_way)) and not afresh:
            return
        before = self._db.scalar("SELECT total_changes()")
        pages = _MERGED_PAGES if going_on else -_MERGED_PAGES
        self._db.rows(
            f"INSERT INTO {self._table} ({self._table}, rank) VALUES ('merge', ?)", (pages,)
        )
        # FTS5 documents fewer than two changes as the sign that nothing was left to do.
        worked = self._db.scalar("SELECT total_changes()") - before >= 2
        self._meta.set(under_way, "yes" if worked else None)
        if going_on and afresh and not worked:
            self.merge_some(afresh=True)

    def _known(self, shelves: Sequence[int]) -> _Known:
        key = (self._meta.get(self._state), *shelves)
        if self._last is None or self._last.key != key:
            # Every row holds the empty term.
            query = f"SELECT count(*) FROM {self._table} WHERE {self._table} MATCH ?"
            sizes = {shelf: self._db.scalar(query, (_any_of([shelf], [""]),)) for shelf in shelves}
            filled = [shelf for shelf, size in sizes.items() if size]
            self._last = _Known(key, filled or shelves, sum(sizes.values()), {})
        return self._last


def _any_of(shelves: Sequence[int], terms: Sequence[str]) -> str:
    return " OR ".join(phrase(shelf, term) for shelf in shelves for term in terms)
