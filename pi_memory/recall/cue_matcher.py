"""Stands in for the ranker when recall is for an action. It goes by cues, and loads no model."""

from collections.abc import Callable

from pi_memory.engine import Engine
from pi_memory.model.inbox import Candidate
from pi_memory.model.recall import Scores
from pi_memory.model.record import Record
from pi_memory.model.scope import Place
from pi_memory.recall.action import Action, cued_by
from pi_memory.store import precheck


class CueMatcher:
    """A statement scores 1 if the action calls it up, and 0 if not."""

    threshold = 1.0
    semantic = False

    def __init__(self, engine: Engine, place: Place, action: Action) -> None:
        self._records = engine.store.records
        cues = precheck.cues(engine.store.db.rows, place.scope.shelf, action.needles)
        # Why the action calls up each record or live candidate, by its id.
        self.reasons = cued_by(action, cues)

    def best(self, _wanted: int, eligible: Callable[[Record], bool]) -> list[tuple[Record, Scores]]:
        """The narrower a record's own claim to this moment, the earlier it comes."""
        records = list(filter(eligible, self._records.get_many(self.reasons).values()))
        records.sort(key=_claim, reverse=True)
        return [(record, self.score(record)) for record in records]

    def score(self, statement: Record | Candidate, _vector: object = None) -> Scores:
        reason = self.reasons.get(statement.id)
        return Scores(total=1.0, cues=(reason,)) if reason else Scores()

    score_apart = score


def _claim(record: Record) -> tuple[bool, bool, float, float]:
    narrowed = bool(record.applies_when), bool(record.scope.paths)
    return (*narrowed, record.confidence, record.updated_at.timestamp())
