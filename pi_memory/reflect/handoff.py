"""What the next person or conversation needs in order to carry on here."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import ClassVar

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.patches.propose import open_patches
from pi_memory.model.enums import CandidateStatus, InquiryStatus, Layer, Level, Polarity
from pi_memory.model.inbox import Inquiry
from pi_memory.model.limits import STATEMENT_CHARS, check_length
from pi_memory.model.recall import Request
from pi_memory.model.record import Record
from pi_memory.model.times import shown
from pi_memory.model.wording import count
from pi_memory.recall.filters import Filters
from pi_memory.recall.pipeline import Run
from pi_memory.reflect.report import Item, Outline, Report, command, sections
from pi_memory.reflect.survey import Survey, runs_by_check

_RECENT = timedelta(days=14)
_MOST_RECENT = 10


class HandoffCounts(Struct, frozen=True, kw_only=True):
    l1: int
    l2: int
    evidence: int
    candidates: int
    inquiries: int


class Handoff(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "handoff"

    goal: str | None
    counts: HandoffCounts
    standing: tuple[Item, ...]
    # What recall gives for the goal. Without one, the records that changed lately.
    records: tuple[Item, ...]
    warnings: tuple[Item, ...]
    guarded: tuple[Item, ...]
    decisions: tuple[Item, ...]
    open_items: tuple[Item, ...]
    failing_checks: tuple[Item, ...]
    inquiries: tuple[Item, ...]
    next_steps: tuple[Item, ...]

    def outline(self) -> Outline:
        counts = self.counts
        return Outline(
            title="Handoff",
            summary=f"{count(counts.l1 + counts.l2, 'record')}, "
            f"{count(counts.candidates, 'candidate')} in the inbox, "
            f"{count(counts.inquiries, 'open inquiry')}.",
            sections=sections(
                ("Goal", "", [Item(text=self.goal)] if self.goal else []),
                ("Standing rules", "", self.standing),
                ("For this goal" if self.goal else "Learnt lately", "", self.records),
                ("In doubt", "These are warnings, not rules.", self.warnings),
                ("Guarded", "These stop a tool call before it runs.", self.guarded),
                ("Recent decisions", "From the daily log, which nobody reviews.", self.decisions),
                ("Still to do", "", self.open_items),
                ("Failing checks", "", self.failing_checks),
                ("Open questions", "", self.inquiries),
                ("Next", "", self.next_steps),
            ),
        )


def handoff(engine: Engine, goal: str | None = None) -> Handoff:
    check_length(goal or "", STATEMENT_CHARS, "goal")
    store, request = engine.store, Request(query=goal or "")
    with store.read():
        recalled = Run(engine, request).block().ids if goal else ()
        survey = Survey(engine)
        place, since = survey.place, survey.now - _RECENT
        filters = Filters(engine, place, request)
        filters.prepare(survey.current)
        holding = {record.id: record for record in survey.current if filters.drop(record) is None}
        rules = {id_: record for id_, record in holding.items() if not filters.contested(record)}
        standing = {id_: it for id_, it in rules.items() if it.layer is Layer.L1 or it.pinned}
        # A file's rules were not learnt, and the next person has the file.
        learnt = (it for it in rules.values() if it.created_at >= since and not it.is_standing)
        lately = [it.id for it in learnt if not survey.files_of(it)][-_MOST_RECENT:]
        chosen = (id_ for id_ in (recalled if goal else lately) if id_ not in standing)
        decisions = [it for it in store.notes.all(place, decision=True) if it.created_at >= since]
        asked = [inquiry for inquiry in survey.inquiries if inquiry.status is InquiryStatus.OPEN]
        asked.sort(key=lambda it: list(Level).index(it.priority), reverse=True)
        waiting = sum(candidate.status is CandidateStatus.NEW for candidate in survey.candidates)
        l1 = sum(record.layer is Layer.L1 for record in survey.current)
        said = partial(survey.unless_forgotten, scope=place.scope)
        return Handoff(
            goal=goal or None,
            counts=HandoffCounts(
                l1=l1,
                l2=len(survey.current) - l1,
                evidence=len(survey.evidence),
                candidates=waiting,
                inquiries=len(asked),
            ),
            standing=_items(standing.values(), filters),
            records=_items((rules[id_] for id_ in chosen if id_ in rules), filters),
            warnings=_items((it for it in holding.values() if it.id not in rules), filters),
            guarded=tuple(
                Item(id=it.id, text=it.text, details=tuple(guard.wording for guard in it.guards))
                for it in survey.current
                if it.is_armed(survey.now)
            ),
            decisions=tuple(
                Item(id=note.id, text=f"{shown(note.created_at)}: {said(note.text)}")
                for note in decisions[-_MOST_RECENT:]
            ),
            open_items=tuple(
                Item(id=it.id, text=said(it.text)) for it in store.scratchpad.all(place, done=False)
            ),
            failing_checks=tuple(_failing(survey)),
            inquiries=tuple(
                Item(id=it.id, text=said(it.question), details=_about(survey, it)) for it in asked
            ),
            next_steps=tuple(_next_steps(survey, waiting + len(asked))),
        )


def _items(records: Iterable[Record], filters: Filters) -> tuple[Item, ...]:
    return tuple(Item(id=it.id, text=it.text, details=filters.cautions(it)) for it in records)


def _about(survey: Survey, inquiry: Inquiry) -> tuple[str, ...]:
    records = (survey.records[id_] for id_ in inquiry.record_ids if id_ in survey.records)
    return tuple(f"{record.id}: {survey.text_of(record)}" for record in records)


def _failing(survey: Survey) -> Iterator[Item]:
    for check, (*_, last) in runs_by_check(survey).items():
        if last.polarity is not Polarity.SUPPORTS:
            yield Item(
                id=last.id,
                text=f"{check} last failed on {shown(last.created_at)}.",
                details=tuple(last.excerpt.split("\n")[:4]),
                command=command("evidence", "show", last.id),
            )


def _next_steps(survey: Survey, waiting: int) -> Iterator[Item]:
    if waiting:
        yield Item(text=f"Settle {count(waiting, 'waiting item')}.", command=command("review"))
    for patch in open_patches(survey.engine):
        step = command("patch", "show", patch.id)
        yield Item(id=patch.id, text=f"Proposed: {patch.summary}.", command=step)
