"""One shelf's vectors in memory, for a process that searches more than once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pi_memory.text.embedder import Vector

    Positions = NDArray[np.int64]

# This many rows fit the processor's cache as floats. Widening them there is quicker than reading
# a matrix of floats from memory, and takes a quarter of the room.
_CHUNK = 512


class Matrix:
    def __init__(self) -> None:
        import numpy as np

        # The last write that it holds the vectors of, and the last removal that it knows of.
        self.stamp = 0
        self.removals: str | None = None
        self._bytes = bytearray()
        self._seqs: Positions = np.empty(0, dtype=np.int64)
        self._scales: Vector = np.empty(0, dtype=np.float32)
        # By seq, its row or -1. The last entry stands for every seq past the end.
        self._row_of: Positions = np.full(1, -1)

    def extend(self, seqs: Sequence[int] | Positions, packed: bytes) -> None:
        """Add rows, given as their 8-bit vectors end to end, in place of any that they had."""
        import numpy as np

        if not len(seqs):
            return
        known = self._row_of.take(seqs, mode="clip")
        self._drop(known[known >= 0])
        rows = np.frombuffer(packed, dtype=np.int8).reshape(len(seqs), -1)
        lengths = np.sqrt(np.concatenate([np.vecdot(chunk, chunk) for _, chunk in _widened(rows)]))
        if (short := np.max(seqs) + 2 - len(self._row_of)) > 0:
            self._row_of = np.append(self._row_of, np.full(short, -1))
        self._row_of[seqs] = len(self._seqs) + np.arange(len(seqs))
        self._seqs = np.append(self._seqs, seqs)
        self._scales = np.append(self._scales, 1 / np.maximum(lengths, 1))
        self._bytes += packed

    def keep(self, seqs: Positions) -> bool:
        """Drop every other row. False if it lacks any of these, as after a rollback."""
        import numpy as np

        self._drop(np.flatnonzero(~np.isin(self._seqs, seqs)))
        return len(self._seqs) == len(seqs)

    def fill(self, vectors: Vector, seqs: Positions, wanted: Positions) -> Positions:
        """Write unit vectors at the `wanted` positions. Returns those whose seq it lacks."""
        if not (len(wanted) and self._bytes):
            return wanted
        rows = self._row_of.take(seqs[wanted], mode="clip")
        if len(held := rows[rows >= 0]):
            widened = self._rows().take(held, axis=0).astype(vectors.dtype)
            widened *= self._scales[held, None]
            vectors[wanted[rows >= 0]] = widened
        return wanted[rows < 0]

    def around(self, probes: Vector, limit: int) -> list[int]:
        """The `limit` rows that are closest to each probe."""
        import numpy as np

        if len(self._seqs) <= limit:
            return list(self._seqs.tolist())
        rows = self._rows()
        cosines = np.empty((len(probes), len(rows)), dtype=np.float32)
        pairs = list(zip(probes, cosines, strict=True))
        for start, chunk in _widened(rows):
            for probe, products in pairs:
                chunk.dot(probe, out=products[start : start + _CHUNK])
        cosines *= self._scales
        closest = (self._seqs[np.argpartition(it, -limit)[-limit:]] for it in cosines)
        return [seq for seqs in closest for seq in seqs.tolist()]

    def _drop(self, rows: Positions) -> None:
        """The last rows move into the gaps."""
        import numpy as np

        if not len(rows):
            return
        left, width = len(self._seqs) - len(rows), self._rows().shape[1]
        gaps, last = rows[rows < left], np.setdiff1d(np.arange(left, len(self._seqs)), rows)
        self._row_of[self._seqs[rows]] = -1
        self._row_of[self._seqs[last]] = gaps
        self._rows()[gaps] = self._rows()[last]
        self._seqs[gaps], self._scales[gaps] = self._seqs[last], self._scales[last]
        self._seqs, self._scales = self._seqs[:left], self._scales[:left]
        del self._bytes[left * width :]

    def _rows(self) -> NDArray[np.int8]:
        import numpy as np

        return np.frombuffer(self._bytes, dtype=np.int8).reshape(len(self._seqs), -1)


def _widened(rows: NDArray[np.int8]) -> Iterator[tuple[int, Vector]]:
    """Each chunk as floats, with its first row's position. The next chunk overwrites it."""
    import numpy as np

    room = np.empty((min(len(rows), _CHUNK), rows.shape[1]), dtype=np.float32)
    for start in range(0, len(rows), _CHUNK):
        chunk = room[: len(rows) - start]
        chunk[:] = rows[start : start + _CHUNK]
        yield start, chunk
