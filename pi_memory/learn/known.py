"""The records and candidates that the model is told of, so that a repeat joins what it repeats."""

from collections.abc import Sequence

from pi_memory.engine import Engine
from pi_memory.learn.passages import Passage
from pi_memory.model.enums import CandidateStatus
from pi_memory.model.inbox import Candidate
from pi_memory.model.record import Record
from pi_memory.store.rows import shelves_at
from pi_memory.text.terms import terms
from pi_memory.text.tokens import count_tokens

Topic = Candidate | Record

SOURCE = "learn"

_LATEST = 500
_RECORDS_A_TURN = 3
_TERMS_A_TURN = 32


def known(engine: Engine, batch: Sequence[Passage], tokens: int) -> list[Topic]:
    """All that fit. Earlier findings come first, then what shares most words with the batch."""
    said = [terms(passage.said) for passage in batch]
    heard = {term for each in said for term in each}

    def rank(topic: Topic) -> float:
        own = set(terms(topic.text))
        found_earlier = isinstance(topic, Candidate) and topic.source == SOURCE
        return found_earlier + len(own & heard) / (len(own) + 1)

    pool: list[Topic] = [*_records(engine, said), *_candidates(engine)]
    chosen = []
    for topic in sorted(pool, key=rank, reverse=True):
        cost = count_tokens(topic.text)
        if cost <= tokens and not topic.scope.thread and not engine.screen.against(topic):
            chosen.append(topic)
            tokens -= cost
    return chosen


def is_raw(candidate: Candidate) -> bool:
    """Words that an import picked by their wording. A finding takes their place."""
    return candidate.status is CandidateStatus.NEW and candidate.source == "import transcript"


def _records(engine: Engine, said: Sequence[Sequence[str]]) -> list[Record]:
    records, shelves = engine.store.records, shelves_at(engine.place)
    latest = records.select(*records.visible(engine.place), limit=_LATEST, latest_by="seq")
    best = (records.keywords.best(shelves, it[:_TERMS_A_TURN], _RECORDS_A_TURN) for it in said)
    near = records.at({seq for hits in best for seq, _ in hits}).values()
    return list({it.id: it for it in (*latest, *near) if it.is_current}.values())


def _candidates(engine: Engine) -> list[Candidate]:
    every = engine.store.candidates.all(engine.place)
    unsettled = (it for it in every if it.status is not CandidateStatus.PATCHED)
    return [it for it in unsettled if not (it.retires or is_raw(it))]
