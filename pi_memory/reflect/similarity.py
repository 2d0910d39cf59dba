"""Which records are close in meaning, from their stored vectors."""

import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pi_memory.engine import Engine
from pi_memory.judge.relation.verdict import Verdict, weigh
from pi_memory.model.enums import MatchKind
from pi_memory.model.record import Record
from pi_memory.text.terms import terms

Matrix = NDArray[np.float32]

_BLOCK_CELLS = 8_000_000
_TERM_BUCKETS = 512
# One write can afford a doubtful match. A sweep asks about so many pairs that it cannot.
_LIKELY = 0.7


class Space:
    """A unit vector for each record. Without the model, its words stand in for its meaning."""

    def __init__(self, engine: Engine, records: Sequence[Record]) -> None:
        self.records = records
        stored = _stored_vectors(engine, records)
        self.model = None if stored is None else engine.embedding.model
        self.vectors = _term_vectors(records) if stored is None else stored

    def near_pairs(self, least: float, each: int) -> list[tuple[int, int]]:
        """Each record with its closest earlier ones, as (earlier, later)."""
        total, pairs = len(self.records), []
        step = max(1, _BLOCK_CELLS // max(1, total))
        for start in range(0, total, step):
            end = min(total, start + step)
            cosines = self.vectors[start:end] @ self.vectors[:end].T
            cosines[:, start:][np.triu_indices(end - start)] = -1
            rows = np.arange(end - start)
            for _ in range(each):
                best = cosines.argmax(axis=1)
                close = np.flatnonzero(cosines[rows, best] >= least)
                pairs += [(int(best[row]), start + int(row)) for row in close]
                cosines[rows, best] = -1
        return pairs

    def cosine(self, one: int, other: int) -> float:
        return float(self.vectors[one] @ self.vectors[other])

    def around(self, row: int, least: float) -> list[int]:
        """The other rows that are close to this one, closest first."""
        cosines = self.vectors @ self.vectors[row]
        close = np.flatnonzero(cosines >= least)
        ranked = close[np.argsort(-cosines[close], kind="stable")]
        return [int(other) for other in ranked if other != row]

    def clusters(self, rows: Sequence[int], least: float) -> list[list[int]]:
        """Groups among these rows, largest first. Each is close to its first member, its centre.

        Measuring from a centre keeps a chain of near neighbours from joining unrelated subjects.
        """
        vectors = self.vectors[list(rows)]
        pull = np.zeros(len(rows))
        step = max(1, _BLOCK_CELLS // max(1, len(rows)))
        for start in range(0, len(rows), step):
            cosines = vectors[start : start + step] @ vectors.T
            pull[start : start + step] = cosines.sum(axis=1, where=cosines >= least)
        free, groups = pull >= 1 + least / 2, []
        for centre in np.argsort(-pull.round(3), kind="stable"):
            if free[centre]:
                free[centre] = False
                members = np.flatnonzero(free & (vectors @ vectors[centre] >= least))
                free[members] = False
                groups.append([rows[member] for member in (centre, *members)])
        return sorted((group for group in groups if len(group) > 1), key=len, reverse=True)

    def similarity(self, one: int, other: int) -> float | None:
        """Their cosine, if that is the model's."""
        return self.cosine(one, other) if self.model else None

    def verdict(self, one: int, other: int) -> Verdict:
        """Whether the later of two records repeats the earlier, contradicts it, or neither."""
        earlier, later = sorted((one, other))
        texts = (self.records[later].text, self.records[earlier].text)
        verdict = weigh(*texts, self.similarity(one, other), self.model)
        return verdict if verdict.related >= _LIKELY else Verdict(MatchKind.NEW, verdict.related)


def _stored_vectors(engine: Engine, records: Sequence[Record]) -> Matrix | None:
    if len(records) < 2 or not engine.embedding.usable:
        return None
    rows = engine.store.records
    engine.embedding.catch_up(rows)
    seqs = rows.seqs(record.id for record in records)
    vectors = rows.vectors.get(seqs.values())
    if not vectors:
        return None
    # A record that another process changed just now has no vector, and is near to nothing.
    nowhere = np.zeros_like(next(iter(vectors.values())))
    return np.stack([vectors.get(seqs.get(record.id, 0), nowhere) for record in records])


def _term_vectors(records: Sequence[Record]) -> Matrix:
    texts = [set(terms(record.text)) for record in records]
    frequency = Counter(term for text in texts for term in text)
    vectors = np.zeros((len(texts), _TERM_BUCKETS), dtype=np.float32)
    for row, text in enumerate(texts):
        for term in text:
            bucket, sign = divmod(zlib.crc32(term.encode()) % (2 * _TERM_BUCKETS), 2)
            vectors[row, bucket] += (2 * sign - 1) * (2 + np.log(len(texts) / frequency[term]))
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return vectors
