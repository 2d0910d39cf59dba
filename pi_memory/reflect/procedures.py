"""Finds the records that together describe how one job is done."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import ClassVar

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.model.enums import Kind, Layer, RuleType, Stability, Status
from pi_memory.model.errors import Ambiguous, NotFound
from pi_memory.model.recall import Request
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.recall.filters import Filters
from pi_memory.reflect.report import Item, Outline, Report, command, sections, shorten
from pi_memory.reflect.similarity import Space
from pi_memory.reflect.survey import Survey
from pi_memory.reflect.topics import names_for
from pi_memory.text.secrets.scan import redact

_FEWEST_RECORDS = 3
_MOST_RECORDS = 25
_SAME_JOB = 0.5
# A step is short, and names its job early. Longer prose mentions every job in passing.
_STEP_CHARS = 400
_OPENING_CHARS = 100

# The jobs that most projects have, and the words that a rule about each one uses.
_JOBS = {
    "releasing": r"releas\w+|publish\w*|changelog|version bump|bump\w* the version|发布|リリース",
    "deploying": r"deploy\w*|roll(?:ing)? ?(?:out|back)s?|部署|デプロイ",
    "changing the database schema": r"migrat\w+|schema changes?|迁移|マイグレーション",
    "committing a change": r"commit(?:s|ting)?|push(?:ing)?|提交|コミット",
    "opening a pull request": r"pull requests?|merge requests?|PRs?|merging",
    "running the tests": r"tests?|testing|pytest|vitest|jest|测试|テスト",
    "changing dependencies": r"dependenc(?:y|ies)|lock ?files?|依赖",
    "setting up a checkout": r"set(?:ting)? ?up|fresh (?:clone|checkout)|after cloning|bootstrap",
    "debugging": r"debug\w*|reproduc\w+|troubleshoot\w*|调试|デバッグ",
}
_FIRST = r"first|start by|begin by|before|首先|先"
_LAST = r"finally|last(?:ly)?|afterwards|at the end|after|once|最后"
_SEQUENCE = rf"{_FIRST}|{_LAST}|then|next|run|运行|実行"
_PITFALL = r"(?:^\W*|(?<=: ))(?:never|do not|don't|avoid|no|forbidden)|must (?:never|not)|不要|禁止"
_CHECK = r"verify|confirm|make sure|ensure|check (?:that|the)|must (?:pass|be green)|确认|確認"
_PROCEDURAL = (RuleType.WORKFLOW, RuleType.TESTING, RuleType.TOOL)


class Step(Struct, frozen=True):
    record_id: str
    text: str


class Procedure(Struct, frozen=True, kw_only=True):
    """Its id comes from the project and the job, so it outlasts a change to the steps."""

    id: str
    title: str
    when_to_use: str
    suggested_skill_name: str
    steps: tuple[Step, ...]
    checks: tuple[Step, ...]
    pitfalls: tuple[Step, ...]
    exceptions: tuple[str, ...]
    record_ids: tuple[str, ...]
    evidence_ids: tuple[str, ...]
    confidence: float
    # Further records on the job, less sure than those listed.
    left_out: int


class Procedures(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "procedure-candidates"

    candidates: tuple[Procedure, ...]

    def outline(self) -> Outline:
        advice = "Draft a skill from any that you would like an agent to follow as a whole."
        return Outline(
            title="Procedure candidates",
            summary=f"{count(len(self.candidates), 'procedure')} found."
            if self.candidates
            else f"No job is described by {_FEWEST_RECORDS} or more records yet.",
            sections=sections(("Procedures", advice, map(_item, self.candidates))),
        )


def procedures(engine: Engine) -> Procedures:
    """Largest first, without those that a larger one holds whole."""
    kept: list[Procedure] = []
    for procedure in sorted(_every_procedure(engine), key=lambda it: -len(it.record_ids)):
        if not any(set(procedure.record_ids) <= set(it.record_ids) for it in kept):
            kept.append(procedure)
    return Procedures(candidates=tuple(kept))


def find_procedure(engine: Engine, prefix: str) -> Procedure:
    wanted = f"proc_{prefix.strip().removeprefix('proc_')}"
    found = [it for it in _every_procedure(engine) if prefix.strip() and it.id.startswith(wanted)]
    shown = shorten(redact(prefix), 60)
    if not found:
        raise NotFound(f"No procedure has the id {shown!r}. See `pi-memory procedure-candidates`.")
    if len(found) > 1:
        raise Ambiguous(f"More than one procedure id starts with {shown!r}. Give more of it.")
    return found[0]


def _every_procedure(engine: Engine) -> Iterator[Procedure]:
    survey = Survey(engine)
    filters = Filters(engine, survey.place, Request(query=""))
    filters.prepare(survey.current)
    by_job, rest = defaultdict(list), []
    for record in survey.current:
        if _is_sound(record, filters):
            jobs = _jobs_of(record)
            for job in jobs:
                by_job[job].append(record)
            if not jobs and _is_action(record):
                rest.append(record)
    groups = [(job, job, records) for job, records in by_job.items()]
    for key, job, records in (*groups, *_by_meaning(engine, rest)):
        if len(records) >= _FEWEST_RECORDS and sum(map(_is_action, records)) >= 2:
            digest = hashlib.sha256(f"{survey.place.scope.shelf} {key}".encode()).hexdigest()
            yield _procedure(f"proc_{digest[:12]}", job, records)


def _jobs_of(record: Record) -> list[str]:
    """A rule belongs where its file put it, and a heading like "Adding a locale" names a job."""
    headings = record.heading.split(" > ")
    if re.match(r"[A-Z][a-z]+ing \w+ ", headings[0]):
        return [headings[0][0].lower() + headings[0][1:]]
    about = record.heading or record.text[:_OPENING_CHARS]
    jobs = [job for job, words in _JOBS.items() if _says(about, words)]
    return jobs or ([f"working on {headings[-1]}"] if record.heading else [])


def _by_meaning(engine: Engine, records: list[Record]) -> Iterator[tuple[str, str, list[Record]]]:
    """Jobs of this project's own. Each is known by its oldest record."""
    clusters = Space(engine, records).clusters(range(len(records)), _SAME_JOB)
    groups = [[records[row] for row in sorted(cluster)] for cluster in clusters]
    names = names_for([[record.text for record in group] for group in groups])
    for group, name in zip(groups, names, strict=True):
        yield group[0].id, f"working with {name.replace(', ', ' and ')}", group


def _is_sound(record: Record, filters: Filters) -> bool:
    """A skill is followed without question, so it takes nothing that recall would doubt."""
    return (
        (record.layer, record.status) == (Layer.L2, Status.ACTIVE)
        and record.stability is not Stability.LOW
        and (record.kind is Kind.INSTRUCTION or (record.kind is Kind.FACT and _is_action(record)))
        and len(record.text) <= _STEP_CHARS
        and not (record.scope.thread or record.scope.branch or filters.contested(record))
        and ((drop := filters.drop(record)) is None or drop.reason == "path_mismatch")
    )


def _is_action(record: Record) -> bool:
    ordered = record.rule_type in _PROCEDURAL or _says(record.text, f"{_SEQUENCE}|{_CHECK}")
    return (ordered or "`" in record.text) and not _says(record.text, _PITFALL)


def _procedure(id_: str, job: str, records: Sequence[Record]) -> Procedure:
    ranked = sorted(records, key=lambda record: (-record.confidence, not _is_action(record)))
    surest = {record.id for record in ranked[:_MOST_RECORDS]}
    chosen = [record for record in records if record.id in surest]
    pitfalls = [record for record in chosen if _says(record.text, _PITFALL)]
    checks = [record for record in chosen if record not in pitfalls and _says(record.text, _CHECK)]
    steps = sorted((record for record in chosen if record not in (*pitfalls, *checks)), key=_stage)
    exceptions = (it for r in chosen for it in (*r.does_not_apply_when, *r.known_exceptions))
    job = redact(job)  # a secret would not be recognised once it is part of a name
    slug = "-".join(re.findall(r"[a-z0-9]+", re.sub(r"\b(?:an?|the) ", "", job.lower())))[
        :64
    ].rstrip("-")
    return Procedure(
        id=id_,
        title=job[0].upper() + job[1:],
        when_to_use=f"Use when {job} in this project.",
        suggested_skill_name=slug if job.isascii() else f"{slug[:50].rstrip('-')}-{id_[-12:]}",
        steps=_as_steps(steps),
        checks=_as_steps(checks),
        pitfalls=_as_steps(pitfalls),
        exceptions=tuple(dict.fromkeys(exceptions)),
        record_ids=tuple(record.id for record in chosen),
        evidence_ids=tuple(dict.fromkeys(it for record in chosen for it in record.evidence_ids)),
        confidence=round(sum(record.confidence for record in chosen) / len(chosen), 2),
        left_out=len(records) - len(chosen),
    )


def _stage(record: Record) -> int:
    """Otherwise the order is that in which they were recorded, which a file has chosen already."""
    return 0 if record.heading else _says(record.text, _LAST) - _says(record.text, _FIRST)


def _says(text: str, words: str) -> bool:
    return (
        re.search(rf"(?<![a-z./_-])(?:{words})(?![a-z/_-]|\.[a-z])", text, re.IGNORECASE)
        is not None
    )


def _as_steps(records: Sequence[Record]) -> tuple[Step, ...]:
    def scoped(record: Record) -> str:
        paths = ", ".join(record.scope.paths)
        return f"{record.text} (For {paths}.)" if paths else record.text

    return tuple(Step(record.id, scoped(record)) for record in records)


def _item(procedure: Procedure) -> Item:
    details = [
        *(f"{number}. {step.text}" for number, step in enumerate(procedure.steps, 1)),
        *(f"Check: {step.text}" for step in procedure.checks),
        *(f"Pitfall: {step.text}" for step in procedure.pitfalls),
    ]
    if procedure.left_out:
        details.append(f"Left out: {count(procedure.left_out, 'more record')} on this job.")
    return Item(
        id=procedure.id,
        text=procedure.title,
        details=tuple(details),
        command=command("skill", "draft", procedure.id),
    )
