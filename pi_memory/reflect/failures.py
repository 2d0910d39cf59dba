"""Turns what went wrong into candidates and inquiries, for a person to review."""

from collections import defaultdict
from collections.abc import Iterator
from enum import StrEnum, auto
from typing import ClassVar

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.inquiries import open_inquiry
from pi_memory.judge.worth.verdict import judge
from pi_memory.model.enums import (
    CandidateStatus,
    Decision,
    InquiryStatus,
    MatchKind,
    OpKind,
    OpStatus,
    Polarity,
    RuleType,
    TrustClass,
)
from pi_memory.model.evidence import UNNAMED_RUNNER, Evidence
from pi_memory.model.inbox import Candidate
from pi_memory.model.job import JobStatus
from pi_memory.model.record import Statement
from pi_memory.model.wording import count
from pi_memory.policy.rules import confidence_for
from pi_memory.reflect.report import Item, Outline, Report, command, sections, shorten
from pi_memory.reflect.survey import Survey, runs_by_check
from pi_memory.retain.inbox import admit
from pi_memory.text.normalise import normalise

_SOURCE = "failures"
_TRUST = TrustClass.GENERATED_CONTENT
_MOST_REJECTIONS = 200


class Origin(StrEnum):
    JOB = auto()
    TOOL = auto()
    REJECTION = auto()


_HEADINGS = {
    Origin.TOOL: ("Failing tools", "Approve a lesson to have agents run the check unasked."),
    Origin.REJECTION: (
        "Rejected candidates",
        "A reason that you gave is offered as a rule, if it reads as one.",
    ),
    Origin.JOB: ("Failed jobs", "Mend the cause, then queue the job again."),
}


class Lesson(Struct, frozen=True, kw_only=True):
    """With neither a candidate nor an inquiry, there was nothing to learn or it is settled."""

    origin: Origin
    # The jobs, evidence or candidates that it was drawn from.
    source_ids: tuple[str, ...]
    failure: str
    lesson: str | None = None
    candidate_id: str | None = None
    inquiry_id: str | None = None
    command: str = ""


class Failures(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "failures"

    lessons: tuple[Lesson, ...]

    def outline(self) -> Outline:
        """Most rejections are ordinary review, so those that teach nothing are only counted."""
        told = [it for it in self.lessons if it.lesson]
        waiting = sum(bool(it.candidate_id or it.inquiry_id) for it in told)
        by_origin = (
            (*words, [_item(lesson) for lesson in told if lesson.origin is origin])
            for origin, words in _HEADINGS.items()
        )
        summary = "No failed job, failing tool or rejected candidate is left to learn from."
        if told:
            summary = f"{count(len(told), 'failure')}, {count(waiting, 'lesson')} to review."
        if plain := sum(len(it.source_ids) for it in self.lessons if not it.lesson):
            summary += (
                f" {count(plain, 'rejection')} gave no rule to learn. When you next reject a "
                "candidate, you can say what holds instead with --reason."
            )
        return Outline(title="Failures", summary=summary, sections=sections(*by_origin))


def failures(engine: Engine) -> Failures:
    """A lesson's words hold no count or date, so a second run finds it and adds nothing."""
    survey = Survey(engine)
    return Failures(lessons=(*_tools(survey), *_rejections(survey), *_jobs(survey)))


def _jobs(survey: Survey) -> Iterator[Lesson]:
    failing = defaultdict(list)
    for job in survey.engine.store.jobs.all(survey.place):
        if job.status is JobStatus.FAILED:
            failing[job.kind].append(job)
        elif job.status is JobStatus.SUCCEEDED:
            failing.pop(job.kind, None)
    for kind, jobs in failing.items():
        question = f"Why did the background job {jobs[0].id} ({kind}) fail?"
        yield Lesson(
            origin=Origin.JOB,
            source_ids=tuple(job.id for job in jobs),
            failure=f"The {kind} job failed {count(len(jobs), 'time')}: {jobs[-1].error}",
            lesson=question,
            inquiry_id=_ask(survey, question, jobs[-1].error),
            command=command("background", "enqueue", kind),
        )


def _tools(survey: Survey) -> Iterator[Lesson]:
    """A check that failed once and passes now is ordinary work, and teaches nothing."""
    for check, runs in runs_by_check(survey).items():
        failed = [run for run in runs if run.polarity is not Polarity.SUPPORTS]
        if not failed or (len(failed) == 1 and failed[0] is not runs[-1]):
            continue
        what = "the tests" if check == UNNAMED_RUNNER else f"`{check}`"
        lesson = f"Run {what} before finishing a change, as that has caught failures before."
        share = f"{len(failed)} of {len(runs)} runs" if len(runs) > 1 else "its only run"
        candidate_id = _offer(survey, lesson, [run.id for run in failed[-5:]], RuleType.TESTING)
        yield Lesson(
            origin=Origin.TOOL,
            source_ids=tuple(run.id for run in failed),
            failure=f"{check} failed in {share}. {_first_lines(failed[-1])}".strip(),
            lesson=lesson,
            candidate_id=candidate_id,
            command=command("approve", candidate_id)
            if candidate_id
            else command("evidence", "show", failed[-1].id),
        )


def _rejections(survey: Survey) -> Iterator[Lesson]:
    rejected = [
        candidate
        for candidate in survey.candidates
        if candidate.status is CandidateStatus.REJECTED and candidate.source != _SOURCE
        if survey.unless_forgotten(candidate.text, candidate.scope) == candidate.text
    ][-_MOST_REJECTIONS:]
    reasons = _reasons(survey) if rejected else {}
    groups = defaultdict(list)
    for candidate in rejected:
        reason = reasons.get(candidate.id, "")
        groups[reason, None if reason else _matched(candidate) or candidate.id].append(candidate)
    for (reason, _), candidates in groups.items():
        yield _from_rejection(survey, candidates, reason)


def _from_rejection(survey: Survey, candidates: list[Candidate], reason: str) -> Lesson:
    first = candidates[0]
    said = first.text.rstrip(".")
    others = f" and {len(candidates) - 1} more" if len(candidates) > 1 else ""
    because = f", because: {reason}" if reason else ""
    record = survey.records.get(_matched(first) or "")
    lesson = candidate_id = inquiry_id = None
    step = ""
    worth = judge(reason, survey.engine.embedding.model) if reason else None
    if worth and worth.decision is Decision.CANDIDATE:
        lesson = worth.statement
        candidate_id = _offer(survey, lesson, [], RuleType.CORRECTION)
        step = command("approve", candidate_id) if candidate_id else ""
    elif len(candidates) > 1 and record and record.is_current and not record.pinned:
        lesson = f"Agents keep restating or contradicting {record.id}. Should it be pinned?"
        inquiry_id = _ask(survey, lesson, "It may not be recalled when it is needed.")
        step = command("edit", record.id, "--pin") if inquiry_id else ""
    return Lesson(
        origin=Origin.REJECTION,
        source_ids=tuple(candidate.id for candidate in candidates),
        failure=f'You rejected "{said}"{others}{because}',
        lesson=lesson,
        candidate_id=candidate_id,
        inquiry_id=inquiry_id,
        command=step,
    )


def _matched(candidate: Candidate) -> str | None:
    """The record that it restates or contradicts, and not one that it only resembles."""
    return None if candidate.match.kind is MatchKind.NEW else candidate.match.record_id


def _reasons(survey: Survey) -> dict[str | None, str]:
    """What a person gave as the reason, by candidate."""
    patches = survey.engine.store.patches
    return {
        op.candidate_id: op.reason.strip()
        for patch in patches.all(survey.place, source="reject")
        for op in patches.with_ops(patch).ops
        if op.kind is OpKind.REJECT_CANDIDATE and op.status is OpStatus.APPLIED
    }


def _offer(survey: Survey, text: str, evidence_ids: list[str], rule_type: RuleType) -> str | None:
    """The pending candidate that holds this lesson. None once it is approved or turned down."""
    engine, scope = survey.engine, survey.place.scope
    statement = Statement(
        text=text,
        scope=scope,
        rule_type=rule_type,
        trust_class=_TRUST,
        confidence=confidence_for(_TRUST, None, engine.policy),
        evidence_ids=tuple(evidence_ids),
    )
    admit(engine, statement, source=_SOURCE)
    same = (it for it in engine.store.candidates.saying(text) if it.scope.covers(scope))
    return next((it.id for it in same if it.status is CandidateStatus.NEW), None)


def _ask(survey: Survey, question: str, context: str) -> str | None:
    """The open inquiry that asks this. One that was settled is not asked again."""
    for known in survey.inquiries:
        if normalise(known.question) == normalise(question):
            return known.id if known.status is InquiryStatus.OPEN else None
    return open_inquiry(survey.engine, question, survey.place.scope, context=context).id


def _first_lines(evidence: Evidence) -> str:
    return shorten(" ".join(evidence.excerpt.split("\n")[:2]), 300)


def _item(lesson: Lesson) -> Item:
    waiting = lesson.candidate_id or lesson.inquiry_id
    lead = f"Lesson {waiting}" if waiting else "Settled already"
    return Item(
        id=lesson.source_ids[-1],
        text=lesson.failure,
        details=(f"{lead}: {lesson.lesson}",) if lesson.lesson else (),
        command=lesson.command,
    )
