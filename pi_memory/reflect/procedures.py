"""Finds the ordered actions that memory holds, in the order that their source gave them."""

import hashlib
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import ClassVar

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.model.enums import Stability, Status
from pi_memory.model.errors import Ambiguous, NotFound, Refused
from pi_memory.model.recall import Request
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.recall.filters import Filters
from pi_memory.recall.instructions.reader import InstructionFile
from pi_memory.reflect import steps as wording
from pi_memory.reflect.chains import chains
from pi_memory.reflect.report import Item, Outline, Report, command, sections, shorten
from pi_memory.reflect.steps import Action, Steps, worded
from pi_memory.reflect.survey import Survey
from pi_memory.text.instructions.rules import Rule
from pi_memory.text.normalise import text_key, words
from pi_memory.text.secrets.scan import redact

_LINE = attrgetter("line")
_TITLE_CHARS = 100
_NAME_CHARS = 64
_NO_RECORD = "is no record: it is new in the file, waits for review, or was rejected or forgotten"
_WHAT_COUNTS = (
    "A procedure is a numbered list of actions for one job, in a record or in an imported "
    'instruction file, or three actions joined by words such as "first" and "then". For example: '
    '"To release: 1. Bump the version. 2. Run `make dist`. 3. Push the tag."'
)


class Step(Struct, frozen=True):
    record_id: str
    text: str
    details: tuple[str, ...] = ()


class Procedure(Struct, frozen=True, kw_only=True):
    """Its id comes from the project, the file and the title, so it outlasts a change of steps."""

    id: str
    title: str
    when_to_use: str
    suggested_skill_name: str
    # As `FILE:LINE`, where a file gives the order.
    source: str
    steps: tuple[Step, ...]
    paths: tuple[str, ...]
    exceptions: tuple[str, ...]
    record_ids: tuple[str, ...]
    evidence_ids: tuple[str, ...]
    confidence: float


class Incomplete(Struct, frozen=True, kw_only=True):
    """A procedure that lacks a step is worse than none, so it is only named."""

    id: str
    title: str
    source: str
    reason: str
    command: str


class Procedures(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "procedure-candidates"

    candidates: tuple[Procedure, ...]
    held_back: tuple[Incomplete, ...]

    def outline(self) -> Outline:
        advice = "Draft a skill from any that you would like an agent to follow as a whole."
        held = (
            Item(text=_named(it), details=(it.reason,), command=it.command) for it in self.held_back
        )
        summary = f"{count(len(self.candidates), 'procedure')} found."
        if not self.candidates:
            summary = "None is complete." if self.held_back else f"None found. {_WHAT_COUNTS}"
        return Outline(
            title="Procedure candidates",
            summary=summary,
            sections=sections(
                ("Procedures", advice, map(_item, self.candidates)),
                ("Held back", "A skill is drafted only if every step can be relied on.", held),
            ),
        )


class _Found(Struct, frozen=True):
    steps: Steps
    # For each action, the records that say it. None stands for a rule that no record says.
    records: Sequence[Sequence[Record | None]]
    file: str = ""


def procedures(engine: Engine) -> Procedures:
    survey = Survey(engine)
    filters = Filters(engine, survey.place, Request(query=""))
    filters.prepare(survey.current)
    times: Counter[tuple[str, str]] = Counter()
    made: dict[tuple[str, ...], Procedure | Incomplete] = {}
    for found in _everything(survey):
        title = found.steps.title
        if survey.unless_forgotten(title, survey.place.scope) == title:
            times[found.file, title] += 1
            key = f"{survey.place.scope.shelf} {found.file} {title} {times[found.file, title]}"
            id_ = f"proc_{hashlib.sha256(key.encode()).hexdigest()[:12]}"
            # Two files often hold the same list.
            said = tuple(text_key(action.text) for action in found.steps.actions)
            if not isinstance(made.get(said), Procedure):
                made[said] = _gap(survey, filters, id_, found) or _procedure(id_, found)
    return Procedures(
        candidates=tuple(it for it in made.values() if isinstance(it, Procedure)),
        held_back=tuple(it for it in made.values() if isinstance(it, Incomplete)),
    )


def find_procedure(engine: Engine, prefix: str) -> Procedure:
    wanted, report = f"proc_{prefix.strip().removeprefix('proc_')}", procedures(engine)
    every: list[Procedure | Incomplete] = [*report.candidates, *report.held_back]
    found = [it for it in every if prefix.strip() and it.id.startswith(wanted)]
    shown = shorten(redact(prefix), 60)
    if not found:
        raise NotFound(f"No procedure has the id {shown!r}. See `pi-memory procedure-candidates`.")
    if len(found) > 1:
        raise Ambiguous(f"More than one procedure id starts with {shown!r}. Give more of it.")
    if isinstance(found[0], Incomplete):
        raise Refused(f"{found[0].reason} See `{found[0].command}`.")
    return found[0]


def _everything(survey: Survey) -> Iterator[_Found]:
    """A record does not keep its place in a list, so a file's lists are read from the file."""
    by_status = sorted(survey.records.values(), key=lambda record: record.is_current)
    saying = {text_key(record.text): record for record in by_status}
    names = dict.fromkeys(name for record in survey.current for name in survey.files_of(record))
    listed: set[str] = set()
    for name in names:
        if file := survey.dependencies.search.file(name):
            for found in _in_file(file, name, saying):
                listed |= {it.id for records in found.records for it in records if it}
                yield found
    rest = []
    for record in survey.current:
        if record.id not in listed:
            whole = next(wording.in_text(record.text, _headings(record)), None)
            if whole:
                yield _Found(whole, [[record]] * len(whole.actions))
            else:
                rest.append(record)
    yield from _numbered([it for it in rest if not survey.files_of(it)])
    yield from _chained(survey, rest)


def _in_file(file: InstructionFile, name: str, saying: dict[str, Record]) -> Iterator[_Found]:
    rules = sorted(file.rules, key=_LINE)
    for steps in wording.in_outline(file.nodes):
        records = [_approved(action, rules, saying) for action in steps.actions]
        if any(it and it.is_current for own in records for it in own):
            yield _Found(steps, records, name)


def _approved(action: Action, rules: list[Rule], saying: dict[str, Record]) -> list[Record | None]:
    """For the rules cut from its lines, or else for the one that begins earlier and took it in."""
    start, end = (bisect_left(rules, it, key=_LINE) for it in (action.line, action.end))
    own = rules[start:end] or rules[max(start - 1, 0) : start]
    records = [saying.get(text_key(rule.text)) for rule in own]
    # A numbered heading is no rule, so a change to it would otherwise pass without review.
    known = {word for it in records if it for word in words(f"{it.heading} {it.text}")}
    return records if known.issuperset(words(action.text)) else [*records, None]


def _numbered(records: Sequence[Record]) -> Iterator[_Found]:
    """Records such as "Release step 1: …" and "Release step 2: …", in whatever order they came."""
    jobs = defaultdict(list)
    for record in records:
        lead, number, text = wording.number_of(record.text)
        if number:
            jobs[lead.casefold(), record.heading].append((number, lead, Action(text), record))
    for parts in jobs.values():
        numbers, leads, actions, own = zip(*sorted(parts, key=lambda it: it[0]), strict=True)
        if numbers == tuple(range(1, len(parts) + 1)):
            called_steps = "step 1" in own[0].text.casefold()
            found = wording.judged(leads[0], _headings(own[0]), actions, in_order=called_steps)
            yield from (_Found(steps, [[it] for it in own]) for steps in found)


def _chained(survey: Survey, rest: Sequence[Record]) -> Iterator[_Found]:
    for lead, own in chains(survey.records, rest):
        actions = [Action(it.text) for it in own]
        found = wording.judged(lead, _headings(own[0]), actions, in_order=True)
        yield from (_Found(steps, [[it] for it in own]) for steps in found)


def _headings(record: Record) -> list[str]:
    return record.heading.split(" > ") if record.heading else []


def _gap(survey: Survey, filters: Filters, id_: str, found: _Found) -> Incomplete | None:
    """The first step that cannot be relied on."""
    for number, (action, records) in enumerate(
        zip(found.steps.actions, found.records, strict=True)
    ):
        texts = (action.text, *action.details)
        forgotten = any(survey.unless_forgotten(it, survey.place.scope) != it for it in texts)
        for record in records or [None]:
            if record is None or forgotten:
                doubt = _NO_RECORD
                step = command("import", "instructions", str(survey.place.root / found.file))
            else:
                doubt, step = _doubt(record, filters), command("show", record.id)
            if doubt:
                reason, source = f"Step {number + 1} {doubt}.", _source(found)
                title = _title(found)
                return Incomplete(id=id_, title=title, source=source, reason=reason, command=step)
    return None


def _doubt(record: Record, filters: Filters) -> str:
    """A skill is followed without question, so it takes nothing that recall would doubt."""
    drop = filters.drop(record)
    doubts = {
        f"is {record.status}": record.status is not Status.ACTIVE,
        "is contested": filters.contested(record),
        "is expected to change soon": record.stability is Stability.LOW,
        "holds only on one branch or in one conversation": record.scope.thread
        or record.scope.branch,
        "is left out of recall": drop and drop.reason != "path_mismatch",
    }
    return next((doubt for doubt, holds in doubts.items() if holds), "")


def _procedure(id_: str, found: _Found) -> Procedure:
    records = list({it.id: it for own in found.records for it in own if it}.values())
    exceptions = (it for r in records for it in (*r.does_not_apply_when, *r.known_exceptions))
    title = _title(found)
    steps = []
    for action, own in zip(found.steps.actions, found.records, strict=True):
        example = [f"See the example at {found.file}:{action.line}."] * action.has_example
        text = re.sub(r"^[a-z](?=[a-z-]* )", lambda letter: letter[0].upper(), action.text)
        steps.append(Step(next(it.id for it in own if it), text, (*action.details, *example)))
    return Procedure(
        id=id_,
        title=title,
        when_to_use=_when(title),
        suggested_skill_name=_skill_name(title, id_),
        source=_source(found),
        steps=tuple(steps),
        paths=tuple(dict.fromkeys(path for record in records for path in record.scope.paths)),
        exceptions=tuple(dict.fromkeys(exceptions)),
        record_ids=tuple(record.id for record in records),
        evidence_ids=tuple(dict.fromkeys(it for record in records for it in record.evidence_ids)),
        confidence=round(sum(record.confidence for record in records) / len(records), 2),
    )


def _title(found: _Found) -> str:
    # A secret would not be recognised once it is cut, or is part of a name.
    title = shorten(redact(found.steps.title), _TITLE_CHARS)
    return title[:1].upper() + title[1:]


def _source(found: _Found) -> str:
    return f"{found.file}:{found.steps.actions[0].line}" if found.file else ""


def _when(title: str) -> str:
    lowered = title[:1].lower() + title[1:]
    if re.match(r"(?:to|when|whenever|if|before|after|once) ", lowered):
        return f"Use {lowered}."
    if re.match(r"\w+ing\b", lowered) and worded("job").search(lowered):
        return f"Use when {lowered}."
    return f'Use for the job "{title}".'


def _skill_name(title: str, id_: str) -> str:
    parts = re.findall(r"[a-z0-9]+", re.sub(r"^(?:how )?to |\b(?:an?|the) ", "", title.lower()))
    # Where the title has other letters, what is left of it may be nothing, or not its own.
    suffix = [] if parts and title.isascii() else [id_.removeprefix("proc_")]
    while len("-".join(parts + suffix)) > _NAME_CHARS:
        parts.pop()
    return "-".join(parts + suffix) or id_.removeprefix("proc_")


def _named(procedure: Procedure | Incomplete) -> str:
    return f"{procedure.title} ({procedure.source})" if procedure.source else procedure.title


def _item(procedure: Procedure) -> Item:
    steps = (
        f"{number}. {step.text.rstrip(':.')}: {'; '.join(it.rstrip('.') for it in step.details)}"
        if step.details
        else f"{number}. {step.text}"
        for number, step in enumerate(procedure.steps, 1)
    )
    return Item(
        id=procedure.id,
        text=_named(procedure),
        details=tuple(steps),
        command=command("skill", "draft", procedure.id),
    )
