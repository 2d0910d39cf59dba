"""Finds the rule that a person's words take back."""

from collections.abc import Iterable

from pi_memory.engine import Engine
from pi_memory.judge.retraction import Retraction, overturns, retraction_in
from pi_memory.model.inbox import Candidate
from pi_memory.model.record import Record
from pi_memory.store.rows import shelves_at
from pi_memory.text.terms import terms

_LOOKED_AT = 30
_LIVE_CANDIDATES = 200
# Where this many fit about equally, the words do not say which is meant.
_TOO_MANY = 4
_ABOUT_EQUALLY = 0.05


def retracted_by(engine: Engine, said: Iterable[str]) -> list[tuple[str, Record | Candidate]]:
    """Each sentence that takes something back, with each rule or unreviewed statement it means."""
    found = filter(None, map(retraction_in, said))
    return [(it.sentence, meant) for it in found for meant in _meant(engine, it)]


def overturned_by(engine: Engine, rule: str) -> list[Record | Candidate]:
    """The rules and unreviewed statements whose place a new rule plainly takes."""
    # One that is kept to some paths is more likely an exception than a change of mind.
    return [it for it in _near(engine, rule) if not it.scope.paths and overturns(rule, it.text)]


def sharing_terms(engine: Engine, text: str) -> list[Record]:
    """The current records here that have most of a text's words."""
    records = engine.store.records
    best = records.keywords.best(shelves_at(engine.place), terms(text), _LOOKED_AT)
    return [it for it in records.at(seq for seq, _ in best).values() if it.is_current]


def _near(engine: Engine, text: str) -> list[Record | Candidate]:
    store, place, said = engine.store, engine.place, set(terms(text))
    with store.read():
        near: list[Record | Candidate] = [*sharing_terms(engine, text)]
        live = (it for it, _ in store.candidates.live(place, _LIVE_CANDIDATES) if not it.retires)
        near += (it for it in live if not said.isdisjoint(terms(it.text)))
    here = (it for it in near if it.scope.branch in (None, place.branch))
    return [it for it in here if it.scope.thread in (None, place.thread)]


def _meant(engine: Engine, retraction: Retraction) -> list[Record | Candidate]:
    fits = [(retraction.fit(it.text), it) for it in _near(engine, retraction.about)]
    bar = max((fit for fit, _ in fits), default=0) - _ABOUT_EQUALLY
    meant = [it for fit, it in fits if fit > max(bar, 0)]
    return meant if len(meant) < _TOO_MANY else []
