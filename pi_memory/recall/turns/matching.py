"""How closely past conversations match a subject, on a scale that is the same in every store."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cache, cached_property
from typing import NamedTuple

from pi_memory.engine import Engine
from pi_memory.model.turn import Role, StoredTurn
from pi_memory.recall.turns.subject import Subject, asked_in
from pi_memory.store.rows import shelf_of
from pi_memory.text.terms import terms

_POOL = 40
# A term that more turns hold tells little, and reading its rows would take long.
_MOST_HOLDERS = 5_000
# In a small store every term looks rare or common, so it counts as having this many turns more.
_PRIOR_TURNS = 100
# Up to 600 characters, cut between words where the script has spaces.
_PASSAGE = r"\S.{0,599}(?!\S)|\S{600}"


class Match(NamedTuple):
    """Three passages in a row, around the one that holds most of the subject."""

    turn: StoredTurn
    seq: int
    passages: tuple[str, ...]
    # The weight of the subject's terms that they hold, and its share of the whole.
    weight: float
    share: float

    @property
    def said_at(self) -> tuple[datetime, int]:
        return self.turn.time or self.turn.created_at, self.seq


class Matcher:
    """Finds turns by keyword alone, since most may have no vector yet. Use within a read."""

    def __init__(self, engine: Engine, subject: Subject, left_out: Collection[str]) -> None:
        self.subject = subject
        self._turns = engine.store.turns
        self._place = engine.place
        self._left_out = left_out
        shelves, index = [shelf_of(engine.place.scope)], engine.store.turns.keywords
        self._holders = index.holders(shelves, subject.terms, _MOST_HOLDERS)
        size = index.size(shelves) + _PRIOR_TURNS
        # A term that no turn holds weighs 1, and one that all hold weighs next to nothing.
        self._weights = {
            term: 1 - math.log(len(rows) + 1, size) for term, rows in self._holders.items()
        }

    @cached_property
    def pool(self) -> dict[int, StoredTurn]:
        """The turns that hold most of the subject, in conversations where the agent answered."""
        import numpy as np

        if not self._holders:
            return {}
        rows = list(self._holders.values())
        held = np.bincount(
            np.concatenate(rows), np.repeat(list(self._weights.values()), list(map(len, rows)))
        )
        seqs = np.flatnonzero(held)
        found = self._turns.at(seqs[held[seqs].argsort(kind="stable")[-_POOL:]].tolist())
        names = {turn.conversation for turn in found.values()}.difference(self._left_out)
        answered = {name for name in names if self._turns.last_answer(self._place, name)}
        return {seq: turn for seq, turn in found.items() if turn.conversation in answered}

    def prompts(self) -> dict[str, list[str]]:
        """What the user sent, of the pool, by conversation."""
        sent = defaultdict(list)
        for turn in self.pool.values():
            if turn.role is Role.USER:
                sent[turn.conversation].append(asked_in(turn.text))
        return sent

    def matches(self, copied: Collection[str] = ()) -> list[Match]:
        """The best of each conversation, best first. The `copied` lines count for nothing."""
        near = self._turns.neighbours(self.pool)
        turns = self._turns.at({seq for it in near.values() for seq in it[:2] if seq}) | self.pool
        cut = {seq: _passages(turn.text, copied) for seq, turn in turns.items()}
        held = cache(lambda passage: self._weights.keys() & terms(passage))
        whole, found = sum(self._weights.values()), []
        for seq, turn in self.pool.items():
            before, after = (cut.get(it or 0, []) for it in near[seq][:2])
            row = [*before[-1:], *cut[seq], *after[:1]]
            for at, passage in enumerate(cut[seq], len(before[-1:])):
                window = (passage, *row[max(at - 1, 0) : at], *row[at + 1 : at + 2])
                weight = self._weight(term for it in window for term in held(it))
                match = Match(turn, seq, window, weight, weight / whole)
                found.append((weight + self._weight(held(passage)), match))
        best: dict[str, Match] = {}
        for _, match in sorted(found, key=lambda it: (it[0], it[1].said_at), reverse=True):
            best.setdefault(match.turn.conversation, match)
        return list(best.values())

    def _weight(self, held: Iterable[str]) -> float:
        return math.fsum(self._weights[term] for term in set(held))


def _passages(text: str, copied: Collection[str]) -> list[str]:
    """A long turn holds most terms somewhere, so it is judged a piece at a time."""
    words = " ".join(line for line in asked_in(text).splitlines() if line.strip() not in copied)
    return [it.strip() for it in re.findall(_PASSAGE, words)]
