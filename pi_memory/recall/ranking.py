"""Scores statements against one query. Scores are absolute, so a threshold can keep recall quiet."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from pi_memory.engine import Engine
from pi_memory.engine.embedding import IN_PASSING
from pi_memory.model.enums import SearchMode
from pi_memory.model.recall import Scores
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Place
from pi_memory.store.records import terms_of
from pi_memory.store.rows import shelves_at
from pi_memory.text.terms import terms

if TYPE_CHECKING:
    from pi_memory.text.embedder import Vector

_MOST_TERMS = 48
_KEYWORD_WEIGHT = 0.25

# Given a record as it is now, returns it as it may be recalled, or None.
Eligible = Callable[[Record], Record | None]


class Ranker:
    def __init__(self, engine: Engine, place: Place, query: str, mode: SearchMode) -> None:
        self._engine = engine
        self._records = engine.store.records
        self._shelves = shelves_at(place)
        self._vector = None if mode is SearchMode.KEYWORD else engine.embedding.vector(query)
        by_keyword = mode is not SearchMode.SEMANTIC or self._vector is None
        self._terms = list(dict.fromkeys(terms(query)))[:_MOST_TERMS] if by_keyword else []
        frequency = self._records.keywords.frequency
        size = frequency(self._shelves, "") if self._terms else 0
        self._weights = {
            term: math.log(1 + (size + 1) / (frequency(self._shelves, term) + 1))
            for term in self._terms
        }
        self.semantic = self._vector is not None
        self.threshold = (0.3 if self.semantic else 0.25) + engine.policy.recall.threshold_shift

    def best(self, wanted: int, eligible: Eligible) -> list[tuple[Record, Scores]]:
        """At least the `wanted` best eligible records, if there are so many, in any order."""
        records, vector = self._records, self._vector
        pool: dict[int, Record | None] = {}

        def load(seqs: Iterable[int]) -> None:
            new = records.at(seq for seq in seqs if seq not in pool)
            pool.update({seq: eligible(record) for seq, record in new.items()})

        def take(source: Callable[[int], list[tuple[int, float]]]) -> None:
            # Widen until enough pass: what is filtered out must not crowd out what is not.
            limit = wanted
            while True:
                load(seqs := [seq for seq, _ in source(limit)])
                if len(seqs) < limit or sum(1 for seq in seqs if pool.get(seq)) >= wanted:
                    return
                limit *= 4

        take(lambda limit: records.keywords.best(self._shelves, self._terms, limit))
        if vector is not None:
            take(lambda limit: records.vectors.nearest(self._shelves, vector, limit))
            load(records.vectors.pending(IN_PASSING, self._shelves))
        vectors = records.vectors.get(pool) if vector is not None else {}
        return [
            (record, self.score(record, vectors.get(seq))) for seq, record in pool.items() if record
        ]

    def score(self, statement: Statement, vector: Vector | None = None) -> Scores:
        """Score any statement. One that has no stored vector is embedded now."""
        held = set(terms_of(statement))
        matched = tuple(term for term in self._terms if term in held)
        keyword = sum(self._weights[term] for term in matched) / (sum(self._weights.values()) or 1)
        if self._vector is not None and vector is None:
            vector = self._engine.embedding.vector(statement.passage)
        if self._vector is None or vector is None:
            return Scores(total=keyword, keyword=keyword, terms=matched)
        cosine = float(vector @ self._vector)
        total = cosine + _KEYWORD_WEIGHT * keyword
        return Scores(total=total, keyword=keyword, semantic=cosine, terms=matched)
