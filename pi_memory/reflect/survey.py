"""What the store holds for one project, read once and shared by a report's checks."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property

from pi_memory.engine import Engine
from pi_memory.model.enums import Outcome, SourceKind, Status, TrustClass
from pi_memory.model.evidence import Evidence, Reinforcement
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.model.times import local
from pi_memory.recall.dependencies import Dependencies
from pi_memory.retain.notes import DECISION
from pi_memory.text.marks import FORGOTTEN

_LINE = re.compile(r":\d+$")


class Survey:
    """This project and the global scope, or with `every_project`, the whole profile."""

    def __init__(self, engine: Engine, *, every_project: bool = False) -> None:
        self.engine = engine
        self.now = engine.now()
        self.place = engine.place
        self.where = None if every_project else self.place
        self.whose = {"profile": self.place.profile, "resource": self.place.resource}
        self._marks = engine.tombstones

    @cached_property
    def records(self) -> dict[str, Record]:
        """Of every status, oldest first."""
        return {it.id: it for it in self.engine.store.records.all(self.where, **self.whose)}

    @cached_property
    def current(self) -> list[Record]:
        return [record for record in self.records.values() if record.is_current]

    @cached_property
    def dependencies(self) -> Dependencies:
        dependencies = Dependencies(self.engine, self.place)
        dependencies.prepare(self.current)
        return dependencies

    @cached_property
    def candidates(self) -> list[Candidate]:
        return self.engine.store.candidates.all(self.where, **self.whose)

    @cached_property
    def inquiries(self) -> list[Inquiry]:
        return self.engine.store.inquiries.all(self.where, **self.whose)

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        """What is in scope, and whatever else the records in scope rest on."""
        evidence = self.engine.store.evidence
        found = {it.id: it for it in evidence.all(self.where, **self.whose)}
        cited = {id_ for record in self.records.values() for id_ in record.evidence_ids}
        return found | evidence.get_many(cited - found.keys())

    @cached_property
    def reinforcements(self) -> dict[str, list[Reinforcement]]:
        found = defaultdict(list)
        for event in self.engine.store.reinforcements.all():
            if event.record_id in self.records:
                found[event.record_id].append(event)
        return dict(found)

    def evidence_of(self, ids: Iterable[str]) -> list[Evidence]:
        return [self.evidence[id_] for id_ in ids if id_ in self.evidence]

    def confirmed_at(self, record: Record) -> datetime | None:
        """When a person last said that the record still holds."""
        events = self.reinforcements.get(record.id, ())
        return max(
            (it.created_at for it in events if it.outcome is Outcome.EXPLICIT_REINFORCEMENT),
            default=None,
        )

    def author_of(self, record: Record) -> object:
        """Equal for the rules that came from one file at one time, and for no others.

        They were written to stand together, however alike they sound.
        """
        for it in self.evidence_of(record.evidence_ids[:1]):
            if it.source_kind is SourceKind.FILE and it.source:
                return it.scope.project, _LINE.sub("", it.source), local(it.created_at).date()
        return record.id

    def files_of(self, record: Record) -> list[str]:
        """The instruction files that it was imported from."""
        evidence = self.evidence_of(record.evidence_ids)
        read = (it for it in evidence if it.trust_class is TrustClass.REPOSITORY_TEXT and it.source)
        names = (_LINE.sub("", it.source) for it in read if it.source_kind is SourceKind.FILE)
        return list(dict.fromkeys(names))

    def text_of(self, record: Record) -> str:
        """A deletion keeps the text for `history` and `undo`, but reports get passed around."""
        return FORGOTTEN if record.status is Status.DELETED else record.text

    def unless_forgotten(self, text: str, scope: Scope) -> str:
        return FORGOTTEN if self._marks.blocking(DECISION.sub("", text), scope) else text

    def excerpt_of(self, evidence: Evidence) -> str:
        if evidence.id in self._evidence_of_forgotten:
            return FORGOTTEN
        return self.unless_forgotten(evidence.excerpt, evidence.scope)

    @cached_property
    def _evidence_of_forgotten(self) -> set[str]:
        deleted = (record for record in self.records.values() if record.status is Status.DELETED)
        in_use = {id_ for record in self.current for id_ in record.evidence_ids}
        return {id_ for record in deleted for id_ in record.evidence_ids} - in_use


def runs_by_check(survey: Survey) -> dict[str, list[Evidence]]:
    """The runs of each command, or of each tool where no command was given, oldest first."""
    runs = defaultdict(list)
    kind = {"source_kind": SourceKind.CODEBASE_ANALYSIS}
    for evidence in survey.engine.store.evidence.all(survey.place, **kind):
        if evidence.analysis:
            runs[check_of(evidence)].append(evidence)
    return dict(runs)


def check_of(evidence: Evidence) -> str:
    analysis = evidence.analysis
    return (analysis.command or analysis.tool) if analysis else ""
