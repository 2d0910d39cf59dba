"""The other words in which a person has made a candidate's point, while nobody reviewed them.

This is worked out when review shows a candidate. Nothing is stored, absorbed or merged by it.
"""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pi_memory.engine import Engine
from pi_memory.judge.repeat import may_be_same_point, same_point
from pi_memory.judge.support import subject_of
from pi_memory.model.enums import CandidateStatus
from pi_memory.model.inbox import Candidate
from pi_memory.model.record import Record
from pi_memory.retain.repeats import conversations_of

if TYPE_CHECKING:
    from pi_memory.text.embedder import Vector

# Of the newest that were said, the few that share the most terms go before the model.
_LOOKED_AT = 200
_COMPARED = 5
# A term that so many have, as the project's name does, makes any two of them look alike.
_COMMON_SHARE, _COMMON_LEAST = 0.5, 8


class _Said(NamedTuple):
    statement: Candidate | Record
    terms: frozenset[str]


class Siblings:
    """For one look at the inbox, since it keeps what it has read."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._vectors: dict[str, Vector | None] = {}
        self._judged: dict[tuple[str, str], bool] = {}
        self._found: dict[tuple[str, str], list[Candidate | Record]] = {}

    def of(self, candidate: Candidate) -> list[Candidate | Record]:
        """Those that wait, and the records that others have become."""
        if (key := (candidate.id, candidate.text)) not in self._found:
            self._found[key] = self._alike(candidate) if candidate.id in self._said else []
        return self._found[key]

    def times_said(self, candidate: Candidate) -> int:
        """In how many conversations, in these words or a sibling's."""
        return len(conversations_of(self._engine, candidate, *self.of(candidate)))

    def _alike(self, candidate: Candidate) -> list[Candidate | Record]:
        ours = subject_of(candidate.text) - self._common
        near = [
            it
            for id_, it in self._telling.items()
            if id_ != candidate.id and may_be_same_point(ours, it.terms)
        ]
        near.sort(key=lambda it: -len(ours & it.terms) / len(ours | it.terms))
        closest = (it.statement for it in near[:_COMPARED])
        return [it for it in closest if self._agree(candidate.text, it.text)]

    def _agree(self, *texts: str) -> bool:
        # In one order, so that each is the other's sibling.
        one, other = sorted(texts)
        if (one, other) not in self._judged:
            ours, theirs = self._vector(one), self._vector(other)
            similarity = None if ours is None or theirs is None else float(ours @ theirs)
            model = self._engine.embedding.model
            self._judged[one, other] = same_point(one, other, similarity, model)
        return self._judged[one, other]

    def _vector(self, text: str) -> Vector | None:
        if text not in self._vectors:
            words = text.split()
            if self._common:
                words = [it for it in words if not frozenset() < subject_of(it) <= self._common]
            self._vectors[text] = self._engine.embedding.vector(" ".join(words))
        return self._vectors[text]

    @cached_property
    def _said(self) -> dict[str, _Said]:
        """By id. What no person was heard to say has no siblings, and is nobody's."""
        store = self._engine.store
        newest = store.candidates.said(self._engine.place, _LOOKED_AT)
        waiting = [it for it in newest if it.status is CandidateStatus.NEW and not it.retires]
        records = store.records.get_many(it.record_id for it in newest if it.record_id).values()
        found: list[Candidate | Record] = [*waiting, *(it for it in records if it.is_current)]
        return {it.id: _Said(it, subject_of(it.text)) for it in found}

    @cached_property
    def _common(self) -> frozenset[str]:
        counts = Counter(term for it in self._said.values() for term in it.terms)
        least = max(_COMMON_LEAST, _COMMON_SHARE * len(self._said))
        return frozenset(term for term, number in counts.items() if number >= least)

    @cached_property
    def _telling(self) -> dict[str, _Said]:
        return {id_: it._replace(terms=it.terms - self._common) for id_, it in self._said.items()}
