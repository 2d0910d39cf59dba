"""The sqlite-vec index.

Vectors are derived data. The plain table `embeddings` says which rows have one, so the store can
be written where sqlite-vec does not load: a row with no stamp is waiting for its vector.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pi_memory.model.values import batches
from pi_memory.store.database import Database, slots
from pi_memory.store.matrix import Matrix
from pi_memory.store.meta import Meta

if TYPE_CHECKING:
    from pi_memory.store.matrix import Positions
    from pi_memory.text.embedder import Vector

_LARGEST_K = 256
_FAR_BEHIND = 2_000
_CHUNKS_AT_ONCE = 16
# sqlite-vec rounds the query too, so it is asked for a few more rows than are wanted.
_SPARE = 8


class VectorIndex:
    def __init__(self, db: Database, collection: str) -> None:
        self._db = db
        self._meta = Meta(db)
        self._collection = collection
        self._table = f"{collection}_vectors"
        # Renewed whenever a vector goes. "vector_epoch" is for when all may have changed.
        self._removals = f"{collection}_vector_removals"
        self._probed = 0
        self._epoch: str | None = None
        self._matrices: dict[int, Matrix] = {}

    def expect(self, entries: Iterable[tuple[int, int]]) -> None:
        """Note that each (seq, shelf) needs a new vector."""
        entries = list(entries)
        self.remove(seq for seq, _ in entries)
        rows = [(self._collection, seq, shelf) for seq, shelf in entries]
        self._db.rows("INSERT INTO embeddings VALUES (?, ?, ?, NULL)", rows)

    def remove(self, seqs: Iterable[int]) -> None:
        for batch in batches(seqs):
            gone = self._db.rows(
                f"DELETE FROM embeddings WHERE collection = ? AND seq IN ({slots(batch)}) "
                "RETURNING seq, stamp",
                (self._collection, *batch),
            )
            if had_vectors := [seq for seq, stamp in gone if stamp is not None]:
                self._meta.renew(self._removals)
                self._delete(had_vectors)

    def pending(self, limit: int = -1, shelves: Sequence[int] = ()) -> list[int]:
        """The newest rows that wait for a vector."""
        within = f"AND shelf IN ({slots(shelves)})" if shelves else ""
        found = self._db.rows(
            "SELECT seq FROM embeddings INDEXED BY embeddings_stamp "
            f"WHERE collection = ? AND stamp IS NULL {within} ORDER BY seq DESC LIMIT ?",
            (self._collection, *shelves, limit),
        )
        return [seq for (seq,) in found]

    def put(self, vectors: dict[int, Vector]) -> None:
        """Store the vectors of rows that still wait for one."""
        if not vectors:
            return
        width = len(next(iter(vectors.values())))
        self._db.rows(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS {self._table} USING vec0(shelf INTEGER "
            f"PARTITION KEY, vector int8[{width}] distance_metric=cosine, chunk_size=64)"
        )
        # By the clock, so that the stamp of a write that was rolled back is not used again.
        stamp = max(int(self._meta.get("vector_stamp") or 0) + 1, time.time_ns())
        self._meta.set("vector_stamp", str(stamp))
        waiting = self._db.rows(
            "UPDATE embeddings SET stamp = ? WHERE collection = ? AND +stamp IS NULL "
            f"AND seq IN ({slots(vectors)}) RETURNING seq, shelf",
            (stamp, self._collection, *vectors),
        )
        self._delete([seq for seq, _ in waiting])
        self._db.rows(
            f"INSERT INTO {self._table} (rowid, shelf, vector) VALUES (?, ?, vec_int8(?))",
            [(seq, shelf, pack(vectors[seq])) for seq, shelf in waiting],
        )

    def nearest(self, shelves: Sequence[int], query: Vector, limit: int) -> list[tuple[int, float]]:
        """The closest rows with their cosines, closest first."""
        seqs = list(self.around(shelves, query[None], limit + _SPARE))
        vectors, missing = self.stack(seqs, len(query))
        cosines = enumerate((vectors @ query).tolist())
        found = [(seqs[at], cosine) for at, cosine in cosines if at not in missing]
        return sorted(found, key=lambda hit: (-hit[1], hit[0]))[:limit]

    def around(self, shelves: Sequence[int], probes: Vector, limit: int) -> set[int]:
        """On each shelf, the `limit` rows that are closest to each of the probes."""
        if not self._db.has_vectors:
            return set()
        # sqlite-vec scans a shelf in about the time that it takes to read it into memory, where a
        # scan is ten times as quick. So only a process's first probe is left to it.
        self._probed += len(probes)
        if self._probed > 1 or limit > _LARGEST_K:
            matrices = self._in_memory(shelves)
            return {seq for matrix in matrices for seq in matrix.around(probes, limit)}
        searched = shelves if self._created() else ()
        return {seq for shelf in searched for seq in self._search(shelf, probes[0], limit)}

    def unload(self) -> None:
        """Free the vectors in memory, as if no search had been made."""
        self._probed, self._matrices = 0, {}

    def stack(self, seqs: Sequence[int], width: int) -> tuple[Vector, list[int]]:
        """A unit vector for each seq, and the positions of those that have none and hold zeros."""
        import numpy as np

        vectors = np.zeros((len(seqs), width), dtype=np.float32)
        asked, missing = np.array(seqs, dtype=np.int64), np.arange(len(seqs))
        for matrix in self._in_memory(list(self._matrices)) if self._matrices else ():
            missing = matrix.fill(vectors, asked, missing)
        if stored := self._read(asked[missing].tolist()):
            (read := Matrix()).extend(list(stored), b"".join(stored.values()))
            missing = read.fill(vectors, asked, missing)
        return vectors, missing.tolist()

    def get(self, seqs: Iterable[int]) -> dict[int, Vector]:
        return {seq: unpack(blob) for seq, blob in self._read(list(seqs)).items()}

    def seqs(self) -> set[int]:
        """Every row that has a vector or waits for one."""
        query = "SELECT seq FROM embeddings WHERE collection = ?"
        return {seq for (seq,) in self._db.rows(query, (self._collection,))}

    def drop_orphans(self) -> bool:
        """Delete the vectors that were removed while sqlite-vec was away. False if it still is."""
        if not self._db.has_vectors:
            return not self._created()
        if self._created():
            orphans = self._db.rows(
                f"SELECT rowid FROM {self._table} EXCEPT "
                "SELECT seq FROM embeddings WHERE collection = ? AND stamp IS NOT NULL",
                (self._collection,),
            )
            self._delete([seq for (seq,) in orphans])
        return True

    def reset(self) -> None:
        """Drop every vector, for another model to fill in."""
        self._db.rows(f"DROP TABLE IF EXISTS {self._table}")
        self._db.rows(
            "UPDATE embeddings SET stamp = NULL WHERE collection = ?", (self._collection,)
        )
        self._meta.renew("vector_epoch")

    def _created(self) -> bool:
        return bool(self._db.scalar("SELECT 1 FROM sqlite_master WHERE name = ?", (self._table,)))

    def _exists(self) -> bool:
        return self._db.has_vectors and self._created()

    def _delete(self, seqs: list[int]) -> None:
        if self._exists():
            self._db.rows(f"DELETE FROM {self._table} WHERE rowid = ?", [(seq,) for seq in seqs])

    def _search(self, shelf: int, query: Vector, limit: int) -> list[int]:
        found = self._db.rows(
            f"SELECT rowid FROM {self._table} "
            "WHERE vector MATCH vec_int8(?) AND k = ? AND shelf = ?",
            (pack(query), limit, shelf),
        )
        return [seq for (seq,) in found]

    def _read(self, seqs: Sequence[int]) -> dict[int, bytes]:
        if not seqs or not self._exists():
            return {}
        return {
            seq: blob
            for batch in batches(seqs)
            for seq, blob in self._db.rows(
                f"SELECT seq, vector FROM embeddings CROSS JOIN {self._table} AS v "
                "ON v.rowid = seq WHERE collection = ? AND +stamp IS NOT NULL "
                f"AND seq IN ({slots(batch)})",
                (self._collection, *batch),
            )
        }

    def _in_memory(self, shelves: Sequence[int]) -> list[Matrix]:
        """The shelves' vectors, brought up to date with what any process has written."""
        if (epoch := self._meta.get("vector_epoch")) != self._epoch:
            self._epoch, self._matrices = epoch, {}
        stamp = int(self._meta.get("vector_stamp") or 0)
        removals = self._meta.get(self._removals)
        for shelf in shelves:
            matrix = self._matrices.get(shelf)
            if not (
                matrix
                and self._catch_up(matrix, shelf, stamp)
                and (matrix.removals == removals or matrix.keep(self._current(shelf)))
            ):
                # The old one goes first, and the new one counts only once it is whole.
                self._matrices.pop(shelf, None)
                self._load(matrix := Matrix(), shelf)
                self._matrices[shelf] = matrix
            matrix.stamp, matrix.removals = stamp, removals
        return [self._matrices[shelf] for shelf in shelves]

    def _catch_up(self, matrix: Matrix, shelf: int, stamp: int) -> bool:
        """False if the matrix is better loaded anew: far behind, or ahead after a rollback."""
        if matrix.stamp >= stamp:
            return matrix.stamp == stamp
        fresh = self._db.rows(
            "SELECT seq FROM embeddings INDEXED BY embeddings_stamp "
            "WHERE collection = ? AND stamp > ? AND shelf = ? LIMIT ?",
            (self._collection, matrix.stamp, shelf, _FAR_BEHIND),
        )
        if len(fresh) == _FAR_BEHIND:
            return False
        stored = self._read([seq for (seq,) in fresh])
        matrix.extend(list(stored), b"".join(stored.values()))
        return True

    def _current(self, shelf: int) -> Positions:
        """The seqs of the rows that have a vector."""
        import numpy as np

        listed = self._db.scalar(
            "SELECT group_concat(seq) FROM embeddings "
            "WHERE collection = ? AND shelf = ? AND +stamp IS NOT NULL",
            (self._collection, shelf),
        )
        return np.fromstring(listed or "", dtype=np.int64, sep=",")

    def _load(self, matrix: Matrix, shelf: int) -> None:
        """Reads the chunks that sqlite-vec 0.1 stores. Row by row takes ten times as long."""
        import numpy as np

        query = f"SELECT chunk_id FROM {self._table}_chunks WHERE partition00 = ?"
        if not self._created() or not (chunks := self._db.rows(query, (shelf,))):
            return
        # What was removed while sqlite-vec was away is still in the chunks.
        current = self._current(shelf)
        is_current = np.zeros(current.max(initial=0) + 2, dtype=bool)
        is_current[current] = True
        for batch in batches((chunk for (chunk,) in chunks), _CHUNKS_AT_ONCE):
            found = self._db.rows(
                f"SELECT validity, rowids, vectors FROM {self._table}_chunks JOIN "
                f"{self._table}_vector_chunks00 AS v ON v.rowid = chunk_id "
                f"WHERE chunk_id IN ({slots(batch)})",
                tuple(batch),
            )
            validity, rowids, packed = map(b"".join, zip(*found, strict=True))
            seqs = np.frombuffer(rowids, dtype=np.int64)
            kept = np.unpackbits(np.frombuffer(validity, dtype=np.uint8), bitorder="little") == 1
            kept &= is_current.take(seqs, mode="clip")
            rows = np.frombuffer(packed, dtype=np.int8).reshape(len(seqs), -1)
            matrix.extend(seqs[kept], packed if kept.all() else rows[kept].tobytes())


def pack(vector: Vector) -> bytes:
    """As int8 over its own range. Cosine ignores the scale, so that need not be kept."""
    import numpy as np

    return bytes(np.round(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8).tobytes())


def unpack(blob: bytes) -> Vector:
    import numpy as np

    values = np.frombuffer(blob, dtype=np.int8).astype(np.float32)
    unit: Vector = values / (np.linalg.norm(values) or np.float32(1))
    return unit
