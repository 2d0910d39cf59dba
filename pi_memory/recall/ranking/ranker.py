"""Finds and scores the records that match one query."""

from __future__ import annotations

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from pi_memory.engine import Engine
from pi_memory.engine.embedding import IN_PASSING
from pi_memory.model.enums import SearchMode
from pi_memory.model.recall import Request, Scores
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Place
from pi_memory.model.values import batches
from pi_memory.recall.ranking import imported
from pi_memory.recall.ranking.intent import Intent, by_meaning, by_words
from pi_memory.recall.ranking.prompt import Prompt, read
from pi_memory.recall.ranking.scoring import SHARE_OF_BEST, Formula, ScoreParts
from pi_memory.recall.ranking.steps import governed_by
from pi_memory.recall.ranking.vocabulary import actions, recalled_by
from pi_memory.store.records import terms_of
from pi_memory.store.rows import shelves_at
from pi_memory.text.terms import has_other_script, terms
from pi_memory.workspace.paths import matches, paths_in, relative

if TYPE_CHECKING:
    from pi_memory.text.embedder import Vector

# Each index offers at least this many, so that a search and a block score the same records.
_OFFERED = 48
# Beside a vector, a term that this many records hold is not worth reading the index for.
_COMMON = 3_000
_CUE_BONUS = 0.25
_PATH_BONUS = 0.15
_STEP_BONUS = 0.25
# An action that adds less than this is not named as a reason.
_WORTH_NAMING = 0.05
# A rule for a step can be far down before its wording is read, so this many times more are read.
_DEEPER = 3
# A record that holds this much of a question is an answer to it.
_ANSWERS = 0.6


class _Ranked(NamedTuple):
    total: float
    row: int
    record: Record


class Ranker:
    def __init__(self, engine: Engine, place: Place, request: Request) -> None:
        self._engine = engine
        self._records = engine.store.records
        self._place = place
        self._request = request
        self._shelves = shelves_at(place)
        self._prompt, self._intent = _understand(engine, request)
        self.semantic = self._intent.parts is not None
        self._by_vector_alone = not self._intent.unread and not self._prompt.terms
        implied = (term for action in self._intent.actions for term in recalled_by(action))
        self._holders = self._records.keywords.holders(
            self._shelves,
            list(dict.fromkeys((*self._prompt.terms, *implied))),
            most=None if self._intent.unread else _COMMON,
        )
        counts = {term: len(seqs) for term, seqs in self._holders.items()}
        size = self._records.keywords.size(self._shelves)
        self._formula = Formula(self._intent, self._prompt.terms, counts, size)
        self._best = self._crowd = 0.0

    @property
    def threshold(self) -> float:
        """Once `best` has run, what is far behind the best record is under it too."""
        return self._least + self._engine.policy.recall.threshold_shift

    @property
    def _least(self) -> float:
        return max(self._formula.threshold, SHARE_OF_BEST * min(self._best, 1))

    def best(self, wanted: int, eligible: Callable[[Record], bool]) -> list[tuple[Record, Scores]]:
        """The `wanted` best eligible records, or all that match, best first."""
        enough = max(wanted, imported.CROWD)
        offered = max(2 * wanted, _OFFERED)
        loaded: dict[int, Record] = {}
        while True:
            seqs, signals = self._score_offered(offered)
            ranked = self._in_order(seqs, signals.total, offered, loaded)
            found = list(islice((it for it in ranked if eligible(it.record)), enough))
            # Otherwise widen: what is filtered out must not crowd out what is not.
            if len(found) == enough or len(seqs) < offered:
                self._best = found[0].total if found else 0.0
                self._crowd = max((it.total for it in found[imported.CROWD - 1 :]), default=0.0)
                return [
                    (record, self._scores(record, signals, row, self._held_by(seqs[row])))
                    for _, row, record in found[:wanted]
                ]
            offered *= 4

    def _in_order(
        self, seqs: list[int], totals: Vector, offered: int, loaded: dict[int, Record]
    ) -> Iterator[_Ranked]:
        """Best first, and of two equals the newer. A record is read only once it could be next."""
        lift = _STEP_BONUS if self._prompt.steps else 0.0
        order = (-totals).argsort(kind="stable").tolist()[: offered * (_DEEPER if lift else 1)]
        waiting: list[_Ranked] = []
        for rows in batches(order, max(offered // 4, 1)):
            while waiting and waiting[-1].total >= float(totals[rows[0]]) + lift:
                yield waiting.pop()
            loaded |= self._records.at(seqs[row] for row in rows if seqs[row] not in loaded)
            waiting += [
                _Ranked(self._total(record, totals[row]), row, record)
                for row in rows
                if (record := loaded.get(seqs[row]))
            ]
            waiting.sort(key=lambda it: (it.total, -it.row))
        yield from reversed(waiting)

    def score(self, record: Record) -> Scores:
        """Score a record as it is stored, whether or not an index offered it."""
        seqs = self._records.seqs([record.id]).values() if self.semantic else ()
        vector = next(iter(self._records.vectors.get(seqs).values()), None)
        return self.score_apart(record, vector)

    def score_apart(self, statement: Statement, vector: Vector | None = None) -> Scores:
        """Score what the indexes do not know. Without a vector, it is embedded now."""
        if self.semantic and vector is None:
            vector = self._engine.embedding.vector(statement.passage)
        own = set(terms_of(statement))
        holds = [term in own for term in self._formula.terms]
        held = self._formula.weights[holds].sum(axis=0, keepdims=True)
        signals = self._formula(held, None if vector is None else vector[None])
        signals.total[0] += _bonus(self._cues_met(statement.applies_when, statement.scope.paths))
        return self._scores(statement, signals, 0, own.intersection(self._formula.terms))

    def _score_offered(self, offered: int) -> tuple[list[int], ScoreParts]:
        """Score the rows that each index and each cue puts forward. They come newest first."""
        import numpy as np

        holders, held = self._held
        chosen = set(self._bonuses)
        for column in (held[:, 0], self._formula.recalled(held).max(axis=1, initial=0)):
            rows = np.flatnonzero(column)[::-1]
            chosen.update(holders[rows[(-column[rows]).argsort(kind="stable")[:offered]]].tolist())
        vectors = None
        if (probes := self._formula.probes()) is not None:
            index = self._records.vectors
            chosen.update(index.around(self._shelves, probes, offered))
            chosen.update(index.pending(IN_PASSING, self._shelves))
            vectors = self._vectors(sorted(chosen, reverse=True), probes.shape[1])
        seqs = sorted(chosen, reverse=True)
        rows = holders.searchsorted(seqs)
        signals = self._formula(held[rows] * (holders[rows] == seqs)[:, None], vectors)
        if self._bonuses:
            signals.total[:] += [self._bonuses.get(seq, 0.0) for seq in seqs]
        return seqs, signals

    @cached_property
    def _held(self) -> tuple[Vector, Vector]:
        """The seqs of the rows that hold any term, in order, and the weights that each sums to."""
        import numpy as np

        lists = list(self._holders.values())
        every = np.concatenate([*lists, np.empty(0, np.intp)])
        is_held = np.zeros(every.max(initial=0) + 1, dtype=bool)
        is_held[every] = True
        holders, row_of = np.flatnonzero(is_held), np.empty(len(is_held), dtype=np.intp)
        row_of[holders] = np.arange(len(holders))
        rows, lengths = row_of[every], [len(seqs) for seqs in lists]
        # One last row holds nothing, so that a search for any seq ends on a row.
        sums = [
            np.bincount(rows, column.repeat(lengths), len(holders) + 1)
            for column in self._formula.weights.T
        ]
        # Laid out by column, since numpy is slow across a short row.
        return np.append(holders, sys.maxsize), np.array(sums, dtype=np.float32).T

    def _held_by(self, seq: int) -> set[str]:
        asked = ((it, self._holders[it].data) for it in self._prompt.terms if it in self._holders)
        return {it for it, seqs in asked if bisect_left(seqs, seq) < bisect_right(seqs, seq)}

    def _vectors(self, seqs: list[int], width: int) -> Vector:
        """Stored vectors, and for a small backlog fresh ones. The rest score by their words."""
        vectors, missing = self._records.vectors.stack(seqs, width)
        passages = self._records.passages(seqs[row] for row in missing[: 2 * IN_PASSING])
        for row in missing:
            text = passages.get(seqs[row])
            if text and (vector := self._engine.embedding.vector(text)) is not None:
                vectors[row] = vector
        return vectors

    @cached_property
    def _bonuses(self) -> dict[int, float]:
        cued = () if self._by_vector_alone else self._records.cued(self._place)
        met = ((it.seqs, self._cues_met(it.applies_when, it.paths)) for it in cued)
        return {seq: _bonus(cues) for seqs, cues in met if cues for seq in seqs}

    def _cues_met(self, applies_when: Iterable[str], globs: tuple[str, ...]) -> list[str]:
        if self._by_vector_alone:
            return []
        met = [f"cue {cue}" for cue in applies_when if _is_met(cue, self._all_terms)]
        if globs and self._paths and matches(globs, self._paths):
            met.append(f"path {', '.join(globs)}")
        return met

    @cached_property
    def _all_terms(self) -> set[str]:
        return {*self._prompt.terms, *terms(self._prompt.said)}

    @cached_property
    def _paths(self) -> list[str]:
        named = (*self._request.paths, *paths_in(" ".join(self._prompt.parts)))
        place = self._place
        return [relative(it, place.root) for path in named for it in (path, place.cwd / path)]

    def _scores(
        self, statement: Statement, signals: ScoreParts, row: int, held: set[str]
    ) -> Scores:
        implied = zip(self._intent.actions, signals.implied[row].tolist(), strict=True)
        named = [f"action {actions()[it].name}" for it, added in implied if added >= _WORTH_NAMING]
        met = self._cues_met(statement.applies_when, statement.scope.paths)
        total = self._total(statement, signals.total[row])
        coverage = float(signals.keyword[row])
        if governed := governed_by(statement, self._prompt.steps):
            met.append(f"governs {', '.join(governed)}")
        margin, why = (0.0, []) if met else self._margin(statement, total, coverage)
        return Scores(
            total=total,
            keyword=coverage,
            semantic=None if signals.semantic is None else float(signals.semantic[row]),
            terms=tuple(term for term in self._prompt.terms if term in held),
            cues=(*named, *met, *why, *(["by the agent's offer"] if self._prompt.accepts else [])),
            margin=margin,
        )

    def _total(self, statement: Statement, unread: float) -> float:
        """`unread` is the score that the indexes give, before the wording is looked at."""
        return float(unread) + (_STEP_BONUS if governed_by(statement, self._prompt.steps) else 0.0)

    def _margin(self, statement: Statement, total: float, held: float) -> tuple[float, list[str]]:
        """By how much a record that no cue or step calls for must pass the threshold, and why."""
        # Another script is scored by its words alone, and no question can be told in it.
        if not imported.is_imported(statement) or has_other_script(self._prompt.said):
            return 0.0, []
        if self._prompt.is_question and (held >= _ANSWERS or total >= self._best):
            return 0.0, ["may answer the question"]
        describes = imported.only_describes(statement)
        least = self._formula.threshold + imported.margin(self._crowd, describes)
        return max(least - self._least, 0.0), ["only describes"] if describes else []


def _understand(engine: Engine, request: Request) -> tuple[Prompt, Intent]:
    if request.search_mode is SearchMode.SEMANTIC:
        vectors = engine.embedding.vectors([request.query])
        if vectors is not None:
            return Prompt("", (request.query,), ()), Intent({}, vectors, unread=False)
    prompt = read(request.query, request.preceding)
    if request.search_mode is SearchMode.HYBRID:
        return prompt, by_meaning(prompt, engine.embedding)
    return prompt, by_words(prompt)


def _is_met(cue: str, said: set[str]) -> bool:
    return bool(needed := _needed(cue)) and needed <= said


@lru_cache(maxsize=4096)
def _needed(cue: str) -> frozenset[str]:
    return frozenset(terms(cue))


def _bonus(cues: Sequence[str]) -> float:
    return max((_CUE_BONUS if cue.startswith("cue") else _PATH_BONUS for cue in cues), default=0.0)
