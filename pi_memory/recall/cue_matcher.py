"""Stands in for the ranker when recall is for an action. It goes by cues, and loads no model."""

from collections.abc import Callable, Container

from pi_memory.engine import Engine
from pi_memory.model.inbox import Candidate
from pi_memory.model.recall import Scores
from pi_memory.model.record import Record
from pi_memory.model.scope import Place
from pi_memory.model.values import batches
from pi_memory.recall.action import Action, cued_by
from pi_memory.store import precheck

_READ_AT_ONCE = 100


class CueMatcher:
    """A statement scores 1 if the action calls it up, and 0 if not."""

    threshold = 1.0
    semantic = False

    def __init__(self, engine: Engine, place: Place, action: Action, held: Container[str]) -> None:
        self._held = held
        self._records = engine.store.records
        cues = precheck.cues(engine.store.db.rows, place.scope.shelf, action.needles)
        # Why the action calls up each record or live candidate, by its id.
        self.reasons = dict(cued_by(action, cues))

    def best(self, wanted: int, eligible: Callable[[Record], bool]) -> list[tuple[Record, Scores]]:
        """The strongest claims first, until there are `wanted` that the model lacks."""
        new = {id_ for id_ in self.reasons if id_ not in self._held}
        found: list[Record] = []
        for ids in batches(self._records.by_claim(self.reasons), _READ_AT_ONCE):
            passed = {id_: it for id_, it in self._records.get_many(ids).items() if eligible(it)}
            found += (passed[id_] for id_ in ids if id_ in passed)
            wanted -= len(new.intersection(passed))
            new.difference_update(ids)
            if wanted <= 0 or not new:
                break
        return [(record, self.score(record)) for record in found]

    def score(self, statement: Record | Candidate, _vector: object = None) -> Scores:
        reason = self.reasons.get(statement.id)
        return Scores(total=1.0, cues=(reason,)) if reason else Scores()

    score_apart = score
