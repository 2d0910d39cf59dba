"""Whether a record may be recalled here and now, whatever its score."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import Outcome, Status
from pi_memory.model.inbox import Candidate
from pi_memory.model.recall import Request
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Place, Scope
from pi_memory.text.terms import terms
from pi_memory.workspace.citations import Freshness, freshness
from pi_memory.workspace.paths import matches, may_match_under, paths_in, relative

_READ_CHARS = 20_000


class Drop(Struct, frozen=True):
    """The step that left something out, its reason as a code, and the reason in words."""

    step: str
    reason: str
    detail: str


class Filters:
    def __init__(self, engine: Engine, place: Place, request: Request) -> None:
        self._engine = engine
        self._place = place
        self._request = request
        self._now = request.as_of or engine.now()
        self._dependencies: dict[str, tuple[Freshness, str]] = {}

    def drop(self, record: Record) -> Drop | None:
        """The first filter that the record fails."""
        return (
            self.out_of_scope(record.scope)
            or self._retired(record)
            or self.excepted(record)
            or self._invalidated(record)
        )

    def overtaken(self, candidate: Candidate) -> Drop | None:
        """Whether what a candidate says has been forgotten, recorded or retired while it waited."""
        here = replace(self._place.scope, thread=candidate.scope.thread, branch=self._place.branch)
        if self._engine.tombstones.blocking(candidate.text, here):
            return retired(Status.DELETED)
        for record in self._engine.store.records.saying([candidate.text]):
            if self._elsewhere(record.scope):
                continue
            if record.is_current:
                return Drop("status", "duplicate", f"{record.id} says this already.")
            # Undoing its approval retires a record too, but returns the candidate as it was.
            if record.updated_at > candidate.created_at and record.id != candidate.record_id:
                return retired(record.status, record.superseded_by)
        return None

    def out_of_scope(self, scope: Scope) -> Drop | None:
        if drop := self._elsewhere(scope):
            return drop
        if scope.paths and self.on_its_paths(scope) is False:
            return Drop("scope", "path_mismatch", f"It holds for {', '.join(scope.paths)}.")
        return None

    def on_its_paths(self, scope: Scope) -> bool | None:
        """None when nothing says which files the work is about."""
        if not scope.paths or matches(scope.paths, self._paths):
            return True
        if any("/" in path for path in self._paths if self._is_in_project(path)):
            return False
        folder = relative(self._place.cwd, self._place.root)
        if folder == ".":
            return None
        if matches(scope.paths, [f"{folder}/"]):
            return True
        return None if may_match_under(scope.paths, folder) else False

    def excepted(self, statement: Statement) -> Drop | None:
        for phrase in (*statement.does_not_apply_when, *statement.known_exceptions):
            if (needed := set(terms(phrase))) and needed <= self._situation:
                return Drop(
                    "negative_scope", "negative_scope", f"It does not apply when: {phrase}."
                )
        return None

    def dependency(self, record: Record) -> tuple[Freshness, str]:
        """The worst state of what the record cites, and which thing is in it."""
        if record.id not in self._dependencies:
            states = (
                (
                    freshness(citation, self._place.root),
                    f"{citation.symbol} in {citation.path}" if citation.symbol else citation.path,
                )
                for citation in record.cites
                if self._request.as_of is None
            )
            self._dependencies[record.id] = max(
                states, key=lambda it: list(Freshness).index(it[0]), default=(Freshness.PRESENT, "")
            )
        return self._dependencies[record.id]

    def evidence_status(self, record: Record) -> str:
        if not record.evidence_ids:
            return "missing"
        gone = self.dependency(record)[0] is Freshness.GONE
        return "invalidated" if gone or self._evidence_deleted(record) else "present"

    def rivals(self, record: Record) -> Sequence[str]:
        """The records that an open inquiry says it conflicts with, and that hold here too."""
        if not (ids := self._rivals.get(record.id)):
            return ()
        found = self._engine.store.records.get_many(ids).values()
        return [rival.id for rival in found if not self._elsewhere(rival.scope)]

    def contested(self, record: Record) -> bool:
        return record.status is Status.CONTESTED or bool(self.rivals(record))

    def stale(self, record: Record) -> bool:
        since = self._now - timedelta(days=self._engine.policy.recall.stale_days)
        # Decay is a change too, but one that comes of neglect.
        if record.updated_at >= since and not _just_decayed(record):
            return False
        confirmed = self._engine.store.reinforcements.all(
            record_id=record.id, outcome=Outcome.EXPLICIT_REINFORCEMENT
        )
        return all(it.created_at < since for it in confirmed)

    def cautions(self, record: Record) -> tuple[str, ...]:
        state, cited = self.dependency(record)
        rivals = self.rivals(record)
        found = {
            "contested": record.status is Status.CONTESTED,
            f"conflicts with {', '.join(rivals)}": bool(rivals),
            f"{cited} has changed since": state is Freshness.CHANGED,
            "may be stale": self.stale(record),
        }
        return tuple(caution for caution, holds in found.items() if holds)

    def _elsewhere(self, scope: Scope) -> Drop | None:
        """The part of the scope that no prompt can change."""
        place = self._place
        for name, own, here in (
            ("profile", scope.profile, place.profile),
            ("resource", scope.resource, place.resource),
            ("project", scope.project, place.project),
            ("thread", scope.thread, place.thread),
            ("branch", scope.branch, place.branch),
        ):
            if own is not None and own != here:
                return Drop("scope", f"{name}_mismatch", f"It holds for the {name} {own}.")
        return None

    def _retired(self, record: Record) -> Drop | None:
        if not record.is_current:
            return retired(record.status, record.superseded_by)
        if record.valid_from and record.valid_from > self._now:
            return Drop("status", "not_yet_valid", f"It holds from {record.valid_from:%Y-%m-%d}.")
        if record.valid_to and record.valid_to < self._now:
            return Drop("status", "expired", f"It held until {record.valid_to:%Y-%m-%d}.")
        return None

    def _invalidated(self, record: Record) -> Drop | None:
        if self._evidence_deleted(record):
            return Drop("dependency", "dependency_invalidated", "Its evidence was deleted.")
        if record.cites and (found := self.dependency(record))[0] is Freshness.GONE:
            return Drop("dependency", "dependency_invalidated", f"It cites {found[1]}, now gone.")
        return None

    def _evidence_deleted(self, record: Record) -> bool:
        return bool(record.evidence_ids) and self._deleted.issuperset(record.evidence_ids)

    def _is_in_project(self, path: str) -> bool:
        """Tells `src/app.py` from `and/or`."""
        first = path.split("/")[0]
        return bool(first) and ("." in path.rsplit("/")[-1] or first in self._top_folders)

    @cached_property
    def _top_folders(self) -> set[str]:
        return {path.name for path in self._place.root.glob("*/")}

    @cached_property
    def _paths(self) -> list[str]:
        place = self._place
        named = [*self._request.paths, *paths_in(self._request.query[:_READ_CHARS])]
        from_here = [str(place.cwd / path) for path in named if place.cwd != place.root]
        return [relative(path, place.root) for path in (*named, *from_here)]

    @cached_property
    def _situation(self) -> set[str]:
        folder = relative(self._place.cwd, self._place.root)
        said = (self._request.query[:_READ_CHARS], folder, *self._request.paths)
        return set(terms(" ".join(said), stop_words=True))

    @cached_property
    def _deleted(self) -> frozenset[str]:
        return frozenset(self._engine.store.deleted_evidence())

    @cached_property
    def _rivals(self) -> dict[str, list[str]]:
        rivals: dict[str, list[str]] = defaultdict(list)
        for record_ids in self._engine.store.open_conflicts():
            for record_id in record_ids:
                rivals[record_id] += [other for other in record_ids if other != record_id]
        return rivals


def _just_decayed(record: Record) -> bool:
    overdue = record.review_at is not None and record.review_at < record.updated_at
    return overdue and record.decayed_at is not None


def retired(status: Status, successors: Sequence[str] = ()) -> Drop:
    if status is Status.DELETED:
        return Drop("tombstone", "tombstoned", "It was forgotten.")
    by = f" by {successors[-1]}" if successors else ""
    return Drop("status", status.value, f"It was {status}{by}.")
