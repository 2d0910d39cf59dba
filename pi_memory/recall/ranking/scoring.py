"""The formula of a score. Scores are absolute, so that a threshold can keep recall quiet."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from pi_memory.recall.ranking.intent import Intent
from pi_memory.recall.ranking.vocabulary import recalled_by
from pi_memory.text.terms import is_stop_term, is_unspaced

if TYPE_CHECKING:
    from pi_memory.text.embedder import Vector

# Chosen on benchmarks/development/. docs/internals/ranking.md explains each.
_EVIDENCE = 0.35
_HALF_EVIDENCE = 3.0
_COVERAGE = 0.2
_ACTION = 0.8
_ACTION_TERMS = 0.7
_ACTION_FLOOR = 0.3
_MOST_IMPLIED = 0.4
_CLEAR_ACTION = 0.5
_WORDS_EVIDENCE = 0.6
_WORDS_COVERAGE = 0.1
_WORDS_ACTION = 0.45
# Written without spaces, one word is several terms: its characters and their pairs.
_CHARACTER = 0.25
_PAIR = 0.85
# Asked for only by a query that has nothing else.
_STOP_TERM = 0.02

_THRESHOLD = 0.2
_ASIDE = 0.35
_CROWD = 0.02
_FEW_RECORDS = 60
SHARE_OF_BEST = 0.4


class ScoreParts(NamedTuple):
    """Each has an entry for every row that was scored."""

    total: Vector
    keyword: Vector
    semantic: Vector | None
    # A column for each action of the intent: what it would add.
    implied: Vector


class Formula:
    """Scores rows by their vectors and by which of `terms` they hold."""

    def __init__(
        self, intent: Intent, asked: Sequence[str], counts: Mapping[str, int], size: int
    ) -> None:
        """`counts` says how many of the `size` records hold each term that is to count."""
        import numpy as np

        self._intent = intent
        self._size = size
        self._strengths = np.array(list(intent.actions.values()), dtype=np.float32)
        self.terms = list(counts)
        rarity = {term: _rarity(term, count, size) for term, count in counts.items()}
        groups = [set(it) for it in (asked, *map(recalled_by, intent.actions))]
        # A row for each term. Its columns are the prompt's own terms, then each action's.
        self.weights = np.array(
            [[rarity[term] * (term in group) for group in groups] for term in self.terms],
            dtype=np.float32,
        ).reshape(len(self.terms), len(groups))
        self._all_asked = float(self.weights[:, 0].sum()) or 1.0

    @property
    def threshold(self) -> float:
        """The more records there are, the better the best of the irrelevant ones scores."""
        crowd = math.log(max(self._size / _FEW_RECORDS, 1)) if self._intent.parts is not None else 0
        return _THRESHOLD + _CROWD * crowd + _ASIDE * self._intent.aside

    def probes(self) -> Vector | None:
        """The directions in which the vector index holds the rows that can score well."""
        import numpy as np

        parts, topics = self._intent.parts, self._intent.topics
        if parts is None or topics is None or self._strengths.max(initial=0) < _CLEAR_ACTION:
            return parts
        return np.vstack([parts, parts[0] + _ACTION * self._strengths @ topics])

    def recalled(self, held: Vector) -> Vector:
        """For each row and action, from 0 to the action's strength: how far it uses its words."""
        return self._strengths * held[:, 1:] / (held[:, 1:] + 1)

    def __call__(self, held: Vector, vectors: Vector | None) -> ScoreParts:
        """`held` is, for each row, the sum of `weights` over the terms that it holds."""
        import numpy as np

        intent, recalled = self._intent, self.recalled(held)
        evidence: Vector = held[:, 0] / (held[:, 0] + _HALF_EVIDENCE)
        coverage: Vector = held[:, 0] / self._all_asked
        implied = _WORDS_ACTION * recalled
        by_words = _WORDS_EVIDENCE * evidence + _WORDS_COVERAGE * coverage + _largest(implied)
        if intent.parts is None or vectors is None:
            return ScoreParts(by_words, coverage, None, implied)
        semantic = _largest(self._cosines(vectors, intent.parts), least=-math.inf)
        if intent.topics is not None:
            fit = self._strengths * (self._cosines(vectors, intent.topics) - _ACTION_FLOOR)
            # Bounded, so that a rule which is only implied stays behind a direct answer.
            implied = _ACTION * (fit + _ACTION_TERMS * recalled)
            implied = _MOST_IMPLIED * np.tanh(implied / _MOST_IMPLIED)
        # To hold all of a query is strong evidence only if the query has a rare term.
        covered = coverage**2 * np.minimum(held[:, 0], 1)
        total = semantic + _EVIDENCE * evidence + _COVERAGE * covered + _largest(implied)
        if intent.unread:
            total = np.maximum(total, by_words)
        return ScoreParts(total, coverage, semantic, implied)

    def _cosines(self, vectors: Vector, others: Vector) -> Vector:
        products: Vector = vectors @ others.T
        return (products - self._intent.baseline) / (1 - self._intent.baseline)


@lru_cache(maxsize=1024)
def _rarity(term: str, count: int, size: int) -> float:
    """1 for a word that one record holds, and less the more of them do."""
    size = max(size, 1)
    rarity = math.log(1 + (size + 1) / (max(count, 1) + 1)) / math.log(1 + (size + 1) / 2)
    if is_stop_term(term):
        return rarity * _STOP_TERM
    return rarity * (_CHARACTER if len(term) == 1 else _PAIR) if is_unspaced(term) else rarity


def _largest(columns: Vector, least: float = 0) -> Vector:
    largest: Vector = columns.max(axis=1, initial=least)
    return largest
