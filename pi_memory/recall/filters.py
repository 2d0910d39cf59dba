"""Whether a record may be recalled here and now, whatever its score."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Sequence
from datetime import timedelta
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import InquiryStatus, Level, MatchKind, Outcome, Status, TrustClass
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.recall import Request
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Place, Scope
from pi_memory.model.times import shown
from pi_memory.recall.dependencies import Dependencies, Fate
from pi_memory.recall.instructions.host_files import HostFiles
from pi_memory.text.normalise import text_key
from pi_memory.text.terms import terms
from pi_memory.workspace.citations import Freshness
from pi_memory.workspace.paths import matches, may_match_under, paths_in, relative

STALE = "may be stale"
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
        self._dependencies = Dependencies(engine, place)
        self._host_files = HostFiles(request.loaded, place.root)
        # By the key of a text, the records that have it.
        self._saying: dict[str, list[Record]] = {}

    def prepare(self, records: Collection[Record]) -> None:
        """Spares a query for each record, where many are to be judged."""
        self._dependencies.prepare(records)

    def drop(self, record: Record) -> Drop | None:
        """The first filter that the record fails."""
        return (
            self.out_of_scope(record.scope)
            or self._retired(record)
            or self.excepted(record)
            or self._invalidated(record)
        )

    def left_out(self, record: Record) -> Drop | None:
        """Why no prompt here recalls a record that is current."""
        return (self._retired(record) or self._invalidated(record)) if record.is_current else None

    def overtaken(self, candidate: Candidate) -> Drop | None:
        """Whether what a candidate says has been forgotten, recorded or retired while it waited."""
        here = replace(self._place.scope, thread=candidate.scope.thread, branch=self._place.branch)
        if self._engine.tombstones.blocking(candidate.text, here):
            return retired(Status.DELETED)
        if candidate.id in self._request.retracted:
            return Drop("status", "retracted", "The prompt takes it back.")
        if self._evidence_deleted(candidate):
            return Drop("dependency", "dependency_invalidated", "Its evidence was deleted.")
        for record in self._engine.store.records.saying([candidate.text]):
            if elsewhere(record.scope, self._place) or (
                record.is_current and self._invalidated(record)
            ):
                continue
            if record.is_current:
                return Drop("status", "duplicate", f"{record.id} says this already.")
            # Undoing its approval retires a record too, but returns the candidate as it was.
            if record.updated_at > candidate.created_at and record.id != candidate.record_id:
                return retired(record.status, record.superseded_by)
        return None

    def out_of_scope(self, scope: Scope) -> Drop | None:
        if drop := elsewhere(scope, self._place):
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
        has_any = statement.does_not_apply_when or statement.known_exceptions
        if phrase := has_any and exception_met(statement, self._situation):
            return Drop("negative_scope", "negative_scope", f"It does not apply when: {phrase}.")
        return None

    def host_has(self, statement: Statement) -> Drop | None:
        """Whether it only restates an instruction file that the host has given the model."""
        name = next(filter(None, map(self._host_files.saying, self._wordings(statement))), None)
        if name is None or self._warns(statement):
            return None
        return Drop("context", "in_host_file", f"The host has loaded {name}, which says this.")

    def _wordings(self, statement: Statement) -> Iterator[Statement]:
        """AGENTS.md and CLAUDE.md may word one rule in two ways, and a host loads only one."""
        yield statement
        is_imported = statement.trust_class is TrustClass.REPOSITORY_TEXT
        if isinstance(statement, Record) and is_imported and len(statement.evidence_ids) > 1:
            source = self._dependencies.source(statement)
            for text in () if source.is_the_users else source.copies:
                yield replace(statement, text=text)

    def dependency(self, record: Record) -> Freshness | None:
        """The worst state of what the record cites."""
        states = (fate.state for fate in self._fates(record))
        return max(states, key=list(Freshness).index, default=None)

    def evidence_status(self, record: Record) -> str:
        if not record.evidence_ids:
            return "missing"
        gone = self.dependency(record) is Freshness.GONE
        return "invalidated" if gone or self._evidence_deleted(record) else "present"

    def rivals(self, record: Record) -> Sequence[str]:
        """The records that an open inquiry says it conflicts with, and that hold here too."""
        if not (ids := self._rivals.get(record.id)):
            return ()
        found = self._engine.store.records.get_many(ids).values()
        return [
            it.id for it in found if not (elsewhere(it.scope, self._place) or self._invalidated(it))
        ]

    def remarks(self, record: Record, beside: Container[str]) -> tuple[str, ...]:
        """All that a model is told of a record that it gets `beside` the ones with these ids."""
        return (*self.cautions(record), *self._suspicions(record, beside))

    def _suspicions(self, record: Record, beside: Container[str]) -> Iterator[str]:
        """What to say of a record that stays a rule, though it may contradict another.

        A mere guess is passed on only `beside` the other, where a model would have to choose.
        """
        for asked in self._suspected.get(record.id, ()):
            sure = asked.priority is Level.HIGH
            ids = [it for it in asked.record_ids if it != record.id and (sure or it in beside)]
            for other in self._engine.store.records.get_many(ids).values():
                if self.drop(other):
                    continue
                is_newer = other.id == asked.record_ids[-1]
                age = f", which is {'newer' if is_newer else 'older'}"
                # The time of an import says nothing of a rule's age.
                dated = (other if is_newer else record).trust_class != TrustClass.REPOSITORY_TEXT
                yield f"{'conflicts' if sure else 'may conflict'} with {other.id}{age * dated}"

    def contested(self, record: Record) -> bool:
        return self._in_doubt(record) or bool(self.contested_twins(record))

    def contested_among(self, records: Collection[Record]) -> list[str]:
        return [it.id for it in records if it.is_current and self.contested(it)]

    def disowned(self, record: Record) -> bool:
        """Whether the person has contested it or taken it back."""
        return record.status is Status.CONTESTED or record.id in self._taken_back

    def contested_twins(self, record: Record) -> list[str]:
        """The contested records that have the same words and hold here, unless it is one itself."""
        if not self._doubted or self._in_doubt(record):
            return []
        if (key := text_key(record.text)) not in self._doubted:
            return []
        if key not in self._saying:
            self._saying[key] = self._engine.store.records.saying([record.text])
        as_of = self._request.as_of
        twins = (it for it in self._saying[key] if not as_of or it.updated_at <= as_of)
        return [it.id for it in twins if self._in_doubt(it) and not self.drop(it)]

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
        rivals, twins = self.rivals(record), self.contested_twins(record)
        found = {
            "contested": record.status is Status.CONTESTED,
            "the user has since taken this back": record.id in self._taken_back,
            f"conflicts with {', '.join(rivals)}": bool(rivals),
            f"contested as {', '.join(twins)}": bool(twins),
            **{caution: True for fate in self._fates(record) for caution in fate.cautions},
            STALE: self.stale(record),
        }
        return tuple(caution for caution, holds in found.items() if holds)

    def _warns(self, statement: Statement) -> bool:
        """Whether its line would tell the model something that the file cannot."""
        if isinstance(statement, Candidate):
            return statement.disputes or statement.match.kind is MatchKind.CONFLICT
        if not isinstance(statement, Record):
            return False
        moved = any(fate.moved and not fate.is_source for fate in self._fates(statement))
        return moved or self.contested(statement)

    def _in_doubt(self, record: Record) -> bool:
        return self.disowned(record) or bool(self.rivals(record))

    def _fates(self, record: Record) -> Sequence[Fate]:
        """Today's files say nothing of an earlier date."""
        return () if self._request.as_of else self._dependencies.of(record)

    def _retired(self, record: Record) -> Drop | None:
        if not record.is_current:
            return retired(record.status, record.superseded_by)
        if record.valid_from and record.valid_from > self._now:
            return Drop("status", "not_yet_valid", f"It holds from {shown(record.valid_from)}.")
        if record.valid_to and record.valid_to < self._now:
            return Drop("status", "expired", f"It held until {shown(record.valid_to)}.")
        return None

    def _invalidated(self, record: Record) -> Drop | None:
        if self._evidence_deleted(record):
            return Drop("dependency", "dependency_invalidated", "Its evidence was deleted.")
        if not self._request.as_of and (file := self._dependencies.unshared_by(record)):
            said = f"It was removed from the shared rules in {file}."
            return Drop("dependency", "dependency_invalidated", said)
        for fate in self._fates(record):
            if fate.state is Freshness.GONE:
                said = "{} no longer says this." if fate.is_source else "It cites {}, now gone."
                return Drop("dependency", "dependency_invalidated", said.format(fate.name))
        return None

    def _evidence_deleted(self, record: Statement) -> bool:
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
    def _doubted(self) -> set[str]:
        """The keys of the texts that a record may be in doubt with."""
        return self._engine.store.records.keys_in_doubt({*self._rivals, *self._taken_back})

    @cached_property
    def _taken_back(self) -> set[str]:
        if self._request.as_of:
            return set()
        return {*self._engine.store.candidates.disputed(self._place), *self._request.retracted}

    @cached_property
    def _rivals(self) -> dict[str, list[str]]:
        rivals: dict[str, list[str]] = defaultdict(list)
        for record_ids in self._engine.store.open_conflicts():
            for record_id in record_ids:
                rivals[record_id] += [other for other in record_ids if other != record_id]
        return rivals

    @cached_property
    def _suspected(self) -> dict[str, list[Inquiry]]:
        suspected = defaultdict(list)
        for asked in self._engine.store.inquiries.all(status=InquiryStatus.OPEN, conflict=False):
            # One of low priority asks whether the two say the same.
            if asked.is_choice and asked.priority is not Level.LOW and not self._request.as_of:
                for record_id in asked.record_ids:
                    suspected[record_id].append(asked)
        return suspected


def elsewhere(scope: Scope, place: Place) -> Drop | None:
    """The part of the scope that no prompt can change."""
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


def exception_met(statement: Statement, situation: set[str]) -> str | None:
    """The first of its exceptions that has all its terms in the situation."""
    phrases = (*statement.does_not_apply_when, *statement.known_exceptions)
    return next((it for it in phrases if (needed := set(terms(it))) and needed <= situation), None)


def _just_decayed(record: Record) -> bool:
    overdue = record.review_at is not None and record.review_at < record.updated_at
    return overdue and record.decayed_at is not None


def retired(status: Status, successors: Sequence[str] = ()) -> Drop:
    if status is Status.DELETED:
        return Drop("tombstone", "tombstoned", "It was forgotten.")
    by = f" by {successors[-1]}" if successors else ""
    return Drop("status", status.value, f"It was {status}{by}.")
