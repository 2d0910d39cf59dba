"""Scores turns against a question. docs/internals/conversations.md explains each signal."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable

from pi_memory.engine import Engine
from pi_memory.model.enums import SearchMode
from pi_memory.model.turn import Role, StoredTurn
from pi_memory.recall.turns.dates import periods_in
from pi_memory.store.rows import shelf_of
from pi_memory.store.turns import Neighbours
from pi_memory.text.terms import terms

_POOL = 100
_ROWS_PER_TERM = 1_000
_MOST_TERMS = 32
_QUESTION_CHARS = 2_000

# A turn's own match is at most 1. These are added to it.
_NEIGHBOUR = 0.2
_SECOND_NEIGHBOUR = 0.1
_ANSWERS = 0.3
_CONVERSATION = 0.2
_TERMS_NEARBY = 0.3
_EVERY_TERM = 0.5
_SPEAKER = 0.5
_DATE = 0.8
_TELLS_WHEN = 0.3
# Short turns match easily and say little, so each halving below this length costs a little.
_FULL_WORDS = 60
_PER_HALVING = 0.1

_ASKS_WHEN = r"(?i)\W*(when|how long|(in |on )?(what|which) (year|month|day|date))\b"
_TIME_WORDS = r"""(?ix)\b(yesterday|today|tonight|tomorrow|ago|recently|since|(19|20)\d\d
    |(last|next|this)\ (night|week|weekend|month|year|morning|spring|summer|autumn|fall|winter)
    |(mon|tues|wednes|thurs|fri|satur|sun)day)\b"""
_SAYING = r"\s+(?:say|said|ask|tell|told|want|mention|suggest|propose|recommend|explain|answer)"
_ROLE_WORDS = {
    Role.USER: rf"(?i)\b(?:i|the user){_SAYING}",
    Role.ASSISTANT: rf"(?i)\b(?:you|the (?:agent|assistant|model)){_SAYING}",
}


class TurnQuery:
    """What a query is about, apart from whom and when it asks about."""

    def __init__(self, engine: Engine, query: str) -> None:
        query = query[:_QUESTION_CHARS]
        self.speakers: set[str] = set()
        topic = query
        # A name in a turn's text is that of the listener, so it would favour the wrong speaker.
        for speaker in engine.store.turns.speakers(engine.place):
            if speaker.lower() in query.lower():
                topic, times = re.subn(rf"(?i)(?<!\w){re.escape(speaker)}(['’]s)?(?!\w)", "", topic)
                self.speakers |= {speaker} if times else set()
        self.topic = topic if terms(topic) else query
        self.terms = list(dict.fromkeys(terms(self.topic)))[:_MOST_TERMS]
        self.roles = {role for role, words in _ROLE_WORDS.items() if re.search(words, query)}
        self.periods = periods_in(query, engine.now())
        self.asks_when = re.match(_ASKS_WHEN, query) is not None

    def fit(self, turn: StoredTurn) -> float:
        """What a turn earns apart from its match."""
        by_whom = turn.speaker in self.speakers or turn.role in self.roles
        on_time = max((it.fit(turn.time) for it in self.periods if turn.time), default=0.0)
        dated = self.asks_when and re.search(_TIME_WORDS, turn.text[:_QUESTION_CHARS]) is not None
        length = min(len(turn.text.split(maxsplit=_FULL_WORDS)), _FULL_WORDS)
        brevity = _PER_HALVING * math.log2(_FULL_WORDS / max(length, 1))
        return _SPEAKER * by_whom + _DATE * on_time + _TELLS_WHEN * dated - brevity


class Ranking:
    """Use within `store.read()`."""

    def __init__(self, engine: Engine, query: str, mode: SearchMode, wanted: int) -> None:
        self._engine = engine
        self._turns = engine.store.turns
        self._shelves = [shelf_of(engine.place.scope)]
        self._pool = max(_POOL, wanted)
        self._mode = mode
        self._question = TurnQuery(engine, query)
        self._terms = [] if mode is SearchMode.SEMANTIC else self._question.terms
        self._by_term: dict[int, dict[str, float]] = defaultdict(dict)
        for term in self._terms:
            for seq, score in self._turns.keywords.best(self._shelves, [term], _ROWS_PER_TERM):
                self._by_term[seq][term] = score

    def best(self) -> list[tuple[StoredTurn, float]]:
        keyword, semantic = self._keyword_scores(), self._semantic_scores()
        own = self._fused(keyword, semantic)
        seeds = {*heapq.nlargest(self._pool, own, key=own.__getitem__), *self._in_periods()}
        near = self._turns.neighbours(seeds)
        if self._mode is not SearchMode.KEYWORD:
            beside = {seq for it in near.values() for seq in (it.before, it.after) if seq}
            near |= self._turns.neighbours(beside - seeds)
        found = self._turns.at({*near, *(it.before for it in near.values() if it.before)})
        nearby = _scaled({seq: self._terms_among(seq, *it) for seq, it in near.items()})
        best_in: dict[str, float] = defaultdict(float)
        for seq, turn in found.items():
            best_in[turn.conversation] = max(best_in[turn.conversation], own.get(seq, 0))
        scores = {
            seq: self._match(seq, around, own, found)
            + _TERMS_NEARBY * nearby.get(seq, 0)
            + _CONVERSATION * best_in[found[seq].conversation]
            + self._question.fit(found[seq])
            for seq, around in near.items()
            if seq in found
        }
        in_order = sorted(scores, key=lambda seq: (-scores[seq], -seq))
        return [(found[seq], scores[seq]) for seq in in_order]

    def _match(
        self, seq: int, around: Neighbours, own: dict[int, float], found: dict[int, StoredTurn]
    ) -> float:
        """An answer seldom repeats the words of its question, so it borrows that one's match."""
        before, after = around.before or 0, around.after or 0
        answers = before in found and "?" in found[before].text
        complete = bool(self._terms) and len(self._by_term.get(seq, ())) == len(self._terms)
        return (
            own.get(seq, 0)
            + (_NEIGHBOUR + _ANSWERS * answers) * own.get(before, 0)
            + _NEIGHBOUR * own.get(after, 0)
            + _SECOND_NEIGHBOUR * sum(own.get(it or 0, 0) for it in around[2:])
            + _EVERY_TERM * complete
        )

    def _keyword_scores(self) -> dict[int, float]:
        scores = {seq: sum(it.values()) for seq, it in self._by_term.items()}
        # Where terms are common, a row that has them all may be among the best for none.
        return _scaled(scores | dict(self._turns.keywords.best(self._shelves, self._terms, _POOL)))

    def _semantic_scores(self) -> dict[int, float]:
        if self._mode is SearchMode.KEYWORD:
            return {}
        vector = self._engine.embedding.vector(self._question.topic)
        if vector is None:
            return {}
        nearest = self._turns.vectors.nearest(self._shelves, vector, self._pool)
        floor = nearest[-1][1] if len(nearest) == self._pool else 0.0
        return _scaled({seq: cosine - floor for seq, cosine in nearest})

    def _fused(self, keyword: dict[int, float], semantic: dict[int, float]) -> dict[int, float]:
        """The mean of the two. A turn that has no vector yet is not marked down for that."""
        if not (keyword and semantic):
            return keyword or semantic
        best = heapq.nlargest(self._pool, keyword, key=keyword.__getitem__)
        waiting = set(best) - semantic.keys()
        waiting -= self._turns.vectors.get(waiting).keys()
        semantic = semantic | {seq: keyword[seq] for seq in waiting}
        return {
            seq: (keyword.get(seq, 0) + semantic.get(seq, 0)) / 2 for seq in {*keyword, *semantic}
        }

    def _terms_among(self, *seqs: int | None) -> float:
        """How well some turns cover the question between them."""
        held = [self._by_term[seq] for seq in seqs if seq in self._by_term]
        return sum(max((it.get(term, 0) for it in held), default=0) for term in self._terms)

    def _in_periods(self) -> Iterable[int]:
        place = self._engine.place
        for period in self._question.periods:
            yield from self._turns.between(place, period.start, period.end, self._pool)


def _scaled(scores: dict[int, float]) -> dict[int, float]:
    top = max(scores.values(), default=0.0)
    return {seq: score / top for seq, score in scores.items() if score > 0}
