"""One shelf's vectors in memory, for a process that searches again and again."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from pi_memory.text.embedder import Vector

# This many rows fit the processor's cache as floats. Widening them there is quicker than reading
# a matrix of floats from memory, and takes a quarter of the room.
_CHUNK = 256


class Matrix:
    def __init__(self) -> None:
        import numpy as np

        # The last write that it holds the vectors of.
        self.stamp = 0
        self._seqs: list[int] = []
        self._row_of: dict[int, int] = {}
        self._bytes = bytearray()
        self._width = 0
        self._scales: Vector = np.empty(0, dtype=np.float32)

    def extend(self, packed: Mapping[int, bytes]) -> None:
        import numpy as np

        if not packed:
            return
        joined = b"".join(packed.values())
        rows = np.frombuffer(joined, dtype=np.int8).reshape(len(packed), -1).astype(np.float32)
        self._width = rows.shape[1]
        self._row_of.update((seq, row) for row, seq in enumerate(packed, len(self._seqs)))
        self._seqs.extend(packed)
        self._bytes += joined
        self._scales = np.append(self._scales, 1 / np.maximum(np.linalg.norm(rows, axis=1), 1))

    def fill(self, vectors: Vector, wanted: dict[int, int]) -> dict[int, int]:
        """Write the unit vector of each wanted seq at its position. Returns those that it lacks."""
        if rows := {at: self._row_of[seq] for at, seq in wanted.items() if seq in self._row_of}:
            chosen = list(rows.values())
            vectors[list(rows)] = self._rows()[chosen] * self._scales[chosen, None]
        return {at: seq for at, seq in wanted.items() if at not in rows}

    def around(self, probes: Vector, limit: int) -> list[int]:
        """The `limit` rows that are closest to each probe."""
        import numpy as np

        if len(self._seqs) <= limit:
            return self._seqs
        rows = self._rows()
        cosines = np.empty((len(probes), len(rows)), dtype=np.float32)
        room = np.empty((_CHUNK, self._width), dtype=np.float32)
        for start in range(0, len(rows), _CHUNK):
            chunk = room[: len(rows) - start]
            chunk[:] = rows[start : start + _CHUNK]
            for probe, products in zip(probes, cosines, strict=True):
                np.dot(chunk, probe, out=products[start : start + _CHUNK])
        cosines *= self._scales
        closest = np.argpartition(cosines, -limit, axis=1)[:, -limit:]
        return [self._seqs[row] for row in closest.ravel().tolist()]

    def _rows(self) -> NDArray[np.int8]:
        import numpy as np

        return np.frombuffer(self._bytes, dtype=np.int8).reshape(-1, self._width)
