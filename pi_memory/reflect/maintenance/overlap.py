"""Records that repeat or contradict one another."""

from collections import defaultdict
from collections.abc import Iterator

from pi_memory.model.enums import InquiryStatus, Layer, MatchKind, OpKind
from pi_memory.model.record import Record
from pi_memory.reflect.maintenance.finding import Concern, Finding
from pi_memory.reflect.maintenance.pairs import likely_pairs, match_in_words
from pi_memory.reflect.report import command
from pi_memory.reflect.similarity import Space
from pi_memory.reflect.survey import Survey
from pi_memory.text.normalise import normalise

# Judging a pair takes two runs of the model, so in a large store only the likeliest are judged.
MOST_PAIRS = 300


def overlap(survey: Survey, *, thorough: bool) -> tuple[list[Finding], int]:
    """The findings, and how many close pairs were left unjudged."""
    asked = {frozenset(inquiry.record_ids) for inquiry in survey.inquiries if inquiry.conflict}
    findings = [*_known_conflicts(survey), *_same_words(survey)]
    retiring = {finding.record.id for finding in findings if finding.concern is Concern.DUPLICATE}
    records = [record for record in survey.current if record.id not in retiring]
    space = Space(survey.engine, records)
    pairs = [
        (earlier, later)
        for earlier, later in likely_pairs(space)
        if _is_open_question(survey, records[earlier], records[later], asked)
    ]
    judged = pairs if thorough else pairs[:MOST_PAIRS]
    with survey.engine.progress("Comparing", len(judged)) as advance:
        for earlier, later in judged:
            advance(1)
            old, new = records[earlier], records[later]
            if retiring & {old.id, new.id}:
                continue
            kind = space.relation(earlier, later)
            if kind is MatchKind.CONFLICT:
                findings.append(_conflict(old, new, f"It seems to contradict {old.id}.", flag=True))
            elif kind is MatchKind.DUPLICATE and (found := _duplicate(old, new, same_words=False)):
                findings.append(found)
                retiring.add(found.record.id)
    return findings, len(pairs) - len(judged)


def _known_conflicts(survey: Survey) -> Iterator[Finding]:
    for inquiry in survey.inquiries:
        sides = [survey.records[id_] for id_ in inquiry.record_ids if id_ in survey.records]
        current = [record for record in sides if record.is_current]
        if inquiry.conflict and inquiry.status is InquiryStatus.OPEN and len(current) > 1:
            old, new = current[0], current[-1]
            reason = f"{inquiry.id} asks whether it replaces {old.id}. Both are warnings meanwhile."
            yield _conflict(old, new, reason, flag=False)


def _same_words(survey: Survey) -> Iterator[Finding]:
    groups = defaultdict(list)
    for record in survey.current:
        groups[record.heading, normalise(record.text)].append(record)
    for group in groups.values():
        widest = max(group, key=lambda it: (it.scope.covers(survey.place.global_scope), _rank(it)))
        found = (_duplicate(widest, it, same_words=True) for it in group if it is not widest)
        yield from (finding for finding in found if finding and finding.other is widest)


def _is_open_question(survey: Survey, old: Record, new: Record, asked: set[frozenset[str]]) -> bool:
    """False for rules of different places, and where a person has ruled."""
    ours, theirs = set(old.scope.paths), set(new.scope.paths)
    if not old.scope.meets(new.scope) or (ours and theirs and not ours & theirs):
        return False
    # The rules of one file were written to stand together, so their very words must say otherwise.
    if survey.author_of(old) == survey.author_of(new) and not match_in_words(old, new):
        return False
    confirmations = (survey.confirmed_at(old), survey.confirmed_at(new))
    both_hold = all(at and at >= max(old.created_at, new.created_at) for at in confirmations)
    return not both_hold and frozenset((old.id, new.id)) not in asked


def _conflict(old: Record, new: Record, reason: str, *, flag: bool) -> Finding:
    return Finding(
        concern=Concern.CONFLICT,
        record=new,
        other=old,
        reason=reason,
        command=command("supersede", old.id, new.id),
        op=OpKind.FLAG_FOR_REVIEW if flag else None,
    )


def _duplicate(old: Record, new: Record, *, same_words: bool) -> Finding | None:
    """The record to keep must hold wherever the other does. Only equal words earn an op."""
    choices = [(one, two) for one, two in ((old, new), (new, old)) if one.scope.covers(two.scope)]
    if not choices:
        return None
    kept, extra = max(choices, key=lambda choice: _rank(choice[0]))
    loses_nothing = _rank(kept) >= _rank(extra) and _conditions(kept) == _conditions(extra)
    return Finding(
        concern=Concern.DUPLICATE,
        record=extra,
        other=kept,
        reason=f"It has the same words as {kept.id}."
        if same_words
        else f"It seems to reword {kept.id}.",
        command=command("supersede", extra.id, kept.id),
        op=OpKind.SUPERSEDE if same_words and loses_nothing else None,
    )


def _rank(record: Record) -> tuple[bool, bool, bool]:
    return record.layer is Layer.L1, record.pinned, bool(record.guards)


def _conditions(record: Record) -> object:
    return record.status, record.applies_when, record.does_not_apply_when, record.known_exceptions
