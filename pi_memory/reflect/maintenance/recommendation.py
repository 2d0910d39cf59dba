"""A finding as programs get it, and as a person reads it."""

from collections.abc import Iterator

from msgspec import Struct

from pi_memory.model.enums import OpKind
from pi_memory.model.guard import Guard
from pi_memory.model.record import Record
from pi_memory.model.times import shown
from pi_memory.reflect.maintenance.finding import Concern, Finding
from pi_memory.reflect.maintenance.guards import at_stake
from pi_memory.reflect.maintenance.twin_files import differing, places_of
from pi_memory.reflect.report import Item, command
from pi_memory.reflect.survey import Survey
from pi_memory.text.secrets.scan import redact

_PROPOSALS = {
    OpKind.DEPRECATE: "deprecate it",
    OpKind.SUPERSEDE: "keep only the other",
    OpKind.CONTEST: "contest it",
    OpKind.FLAG_FOR_REVIEW: "show both as warnings until this is settled",
}
_MOST_DIFFERENCES = 4


class Answer(Struct, frozen=True):
    """One answer to a question, and the command that gives it."""

    says: str
    command: str


class Recommendation(Struct, frozen=True, kw_only=True):
    kind: Concern
    # None for a candidate.
    record_id: str | None
    text: str
    reason: str
    command: str
    # False for a guess, which the patch never acts on.
    sure: bool = True
    candidate_id: str | None = None
    other_id: str | None = None
    other_text: str | None = None
    # Where each of two records came from: a file and line, or the day on which it was made.
    source: str | None = None
    other_source: str | None = None
    # The words that it has and those that the other has in their place, if the rest is the same.
    differences: tuple[tuple[str, str], ...] = ()
    inquiry_id: str | None = None
    # `command` is the last of them.
    answers: tuple[Answer, ...] = ()
    # What its instruction file seems to say in its place.
    new_text: str | None = None
    # The position in the patch of the op that deals with it, and what that op would do.
    op: int | None = None
    proposal: str | None = None
    # The guard that the command adds, and those that it ends.
    guard: Guard | None = None
    ended_guards: tuple[Guard, ...] = ()


def recommend(
    survey: Survey, finding: Finding, patch_id: str | None, position: int | None
) -> Recommendation:
    record, other = finding.record, finding.other
    fallback = command("show", record.id)
    if patch_id and position:
        fallback = command("patch", "apply", patch_id, "--only", str(position))
    elif other:
        fallback = command("supersede", record.id, other.id)
    answers = tuple(_answers(finding))
    # Redacted first, since a secret is not recognised without the words around it.
    found = other and differing(redact(record.text), redact(other.text))
    return Recommendation(
        kind=finding.concern,
        record_id=record.id,
        text=record.text,
        reason=finding.reason,
        command=answers[-1].command if answers else finding.command or fallback,
        sure=finding.sure,
        other_id=other.id if other else None,
        other_text=other.text if other else None,
        source=_source(survey, record, other) if other else None,
        other_source=_source(survey, other, record) if other else None,
        differences=tuple((it.ours, it.theirs) for it in found or ()),
        inquiry_id=finding.inquiry_id,
        answers=answers,
        new_text=finding.replacement.statement.text if finding.replacement else None,
        op=position,
        proposal=_proposal(finding) if position else None,
        guard=finding.guard,
        ended_guards=at_stake(finding) if finding.sure or not answers else (),
    )


def item_of(found: Recommendation) -> Item:
    details = (
        found.reason,
        found.source and f"This one is from {found.source}.",
        found.other_text and f"The other, from {found.other_source}, says: {found.other_text}",
        _differing(found),
        found.new_text and f"The file now says: {found.new_text}",
        f"The guard would {found.guard.wording}." if found.guard else None,
        *(f"The command ends a guard: {it.wording}." for it in found.ended_guards),
        found.proposal and f"Op {found.op} of the patch: {found.proposal}.",
        *(f"If {it.says}: `{it.command}`" for it in found.answers[:-1]),
        *(f"If {it.says}:" for it in found.answers[-1:]),
    )
    return Item(
        id=found.record_id or found.candidate_id or "",
        text=found.text,
        details=tuple(filter(None, details)),
        command=found.command,
    )


def _source(survey: Survey, record: Record, other: Record) -> str:
    heading = "" if record.heading in ("", other.heading) else f", under “{record.heading}”"
    day = shown(record.created_at)
    if day == shown(other.created_at) and record.created_at != other.created_at:
        day = f"{'later' if record.created_at > other.created_at else 'earlier'} on {day}"
    return (" and ".join(places_of(survey, record)) or day) + heading


def _answers(finding: Finding) -> Iterator[Answer]:
    if not (finding.inquiry_id and finding.other):
        return
    this, other = finding.record, finding.other

    def only(says: str, kept: Record, retired: Record) -> Answer:
        ending = f", which ends the guard of {retired.id}" * bool(retired.guards)
        return Answer(says + ending, command("supersede", retired.id, kept.id))

    both = Answer("both hold", command("inquiries", "withdraw", finding.inquiry_id))
    one = [only("only the other holds", other, this), only("only this one holds", this, other)]
    if finding.concern is Concern.DUPLICATE:
        one = [only("the other is enough", other, this)]
    # The command that stands out must not act on a guess.
    yield from [both, *one] if finding.sure else [*one, both]


def _differing(found: Recommendation) -> str | None:
    if not 0 < len(found.differences) <= _MOST_DIFFERENCES or (
        found.sure and found.kind is Concern.DUPLICATE
    ):
        return None
    return " ".join(_difference(*it) for it in found.differences)


def _difference(ours: str, theirs: str) -> str:
    if ours and theirs:
        return f"This one has “{ours}” where the other has “{theirs}”."
    return f"Only this one has “{ours}”." if ours else f"Only the other has “{theirs}”."


def _proposal(finding: Finding) -> str:
    if finding.replacement:
        return "replace it by the file's new wording"
    changes, record = finding.changes, finding.record
    parts = [_PROPOSALS[finding.op]] if finding.op in _PROPOSALS else []
    if finding.other and changes:
        parts.append("with the sources of both")
    elif "cites" in changes:
        parts.append("use the new path")
    if "confidence" in changes:
        parts.append(f"confidence {record.confidence:.2f} → {changes['confidence']:.2f}")
    if "stability" in changes:
        parts.append(f"stability {record.stability} → {changes['stability']}")
    return ", ".join(parts)
