"""Records that repeat or contradict one another. What is not sure becomes an inquiry."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pi_memory.govern.inquiries import ask_which_holds, both_hold
from pi_memory.govern.matching import about_one_case
from pi_memory.judge.relation.copies import copy_key, same_but_for_wording
from pi_memory.judge.relation.words import by_key
from pi_memory.model.enums import InquiryStatus, Layer, Level, OpKind, TrustClass
from pi_memory.model.inbox import Inquiry
from pi_memory.model.record import Record
from pi_memory.policy.rules import USER_TRUST
from pi_memory.reflect.maintenance.finding import Concern, Finding
from pi_memory.reflect.maintenance.suspects import Suspect, suspects
from pi_memory.reflect.maintenance.twin_files import files_of, last_changed
from pi_memory.reflect.report import command
from pi_memory.reflect.survey import Survey
from pi_memory.text.normalise import normalise

# No further guess is put to a person while this many wait for an answer.
MOST_QUESTIONS = 5

_Asked = dict[frozenset[str], Inquiry]


class Overlap(NamedTuple):
    findings: list[Finding]
    unjudged_pairs: int
    unasked_questions: int


def overlap(survey: Survey, leaving: Collection[str], *, thorough: bool) -> Overlap:
    """`leaving` are records that recall leaves out already, and so contradict nothing."""
    choices = [it for it in survey.inquiries if it.is_choice]
    settled = {frozenset(it.record_ids) for it in choices if both_hold(it)}
    asked = {frozenset(it.record_ids): it for it in choices if it.status is InquiryStatus.OPEN}
    records = [record for record in survey.current if record.id not in leaving]
    copies = list(_copies(survey, records, settled))
    gone = {*leaving, *(finding.record.id for finding in copies)}
    records = [record for record in records if record.id not in gone]
    found, unjudged = suspects(survey, records, settled | asked.keys(), thorough=thorough)
    found = [it for it in found if _pair(it) not in settled]
    unasked = _ask(survey, found, asked, thorough=thorough)
    questions = (_question(survey, it) for pair, it in asked.items() if gone.isdisjoint(pair))
    return Overlap([*filter(None, questions), *copies], unjudged, unasked)


def _ask(survey: Survey, found: list[Suspect], asked: _Asked, *, thorough: bool) -> int:
    """Adds the new inquiries to `asked`, and returns how many guesses have to wait their turn."""
    room, unasked = MOST_QUESTIONS - sum(it.priority is not Level.HIGH for it in asked.values()), 0
    for suspect in sorted(found, key=lambda it: -list(Level).index(it.level)):
        sure, known = suspect.level is Level.HIGH, asked.get(_pair(suspect))
        if known and (not sure or known.conflict or known.priority is Level.HIGH):
            continue
        if sure or thorough or (room > 0 and not suspect.is_idle):
            asked[_pair(suspect)] = ask_which_holds(
                survey.engine, suspect.old, suspect.new, suspect.level
            )
            room += bool(known) if sure else -1
        else:
            unasked += 1
    return unasked


def _pair(suspect: Suspect) -> frozenset[str]:
    return frozenset((suspect.old.id, suspect.new.id))


def _question(survey: Survey, asked: Inquiry) -> Finding | None:
    sides = [survey.records[id_] for id_ in asked.record_ids if id_ in survey.records]
    if len(current := [record for record in sides if record.is_current]) < 2:
        return None
    old, new = current[0], current[-1]
    if asked.priority is Level.LOW and not asked.conflict:
        kept, extra = _kept_first(old, new) or (old, new)
        return Finding(
            concern=Concern.DUPLICATE,
            record=extra,
            other=kept,
            reason=f"Does it only repeat {kept.id}? That is a guess, so the patch leaves both.",
            inquiry_id=asked.id,
            sure=False,
        )
    if _outranks(survey, old, new):
        old, new = new, old
    sure = asked.conflict or asked.priority is Level.HIGH
    if asked.conflict:
        reason = f"It conflicts with {old.id}, so both are only warnings until you answer."
    elif sure:
        reason = f"It contradicts {old.id}, yet both are still rules."
    else:
        reason = f"Does it replace {old.id}, or do both hold? Both stay rules meanwhile."
    return Finding(
        concern=Concern.CONFLICT if sure else Concern.POSSIBLE_CONFLICT,
        record=new,
        other=old,
        reason=reason,
        op=OpKind.FLAG_FOR_REVIEW if sure and not asked.conflict else None,
        inquiry_id=asked.id,
        sure=sure,
    )


def _outranks(survey: Survey, old: Record, new: Record) -> bool:
    """The newer record is likelier to hold, unless all that is new about it is its import."""
    if new.trust_class is not TrustClass.REPOSITORY_TEXT:
        return False
    if old.trust_class is TrustClass.REPOSITORY_TEXT:
        return last_changed(survey, old) >= last_changed(survey, new)
    return old.trust_class in USER_TRUST


def _copies(
    survey: Survey, records: list[Record], settled: set[frozenset[str]]
) -> Iterator[Finding]:
    groups = defaultdict(list)
    for record in records:
        groups[copy_key(record.text) or normalise(record.text)].append(record)
    for group in (it for it in groups.values() if len(it) > 1):
        group.sort(
            key=lambda it: (it.scope.covers(survey.place.global_scope), _rank(it)), reverse=True
        )
        while group:
            kept, *rest = group
            extras = [it for it in rest if _is_copy(survey, kept, it, settled)]
            group = [it for it in rest if it not in extras]
            yield from (_folded(kept, extra, extras) for extra in extras)


def _is_copy(survey: Survey, kept: Record, extra: Record, settled: set[frozenset[str]]) -> bool:
    same = normalise(kept.text) == normalise(extra.text)
    # One file may say a thing under two headings for a reason.
    one_file = not set(files_of(survey, kept)).isdisjoint(files_of(survey, extra))
    return (
        (same or same_but_for_wording(kept.text, extra.text))
        and (kept.heading == extra.heading or (not one_file and about_one_case(kept, extra)))
        and kept.scope.covers(extra.scope)
        and frozenset((kept.id, extra.id)) not in settled
    )


def _folded(kept: Record, extra: Record, extras: list[Record]) -> Finding:
    loses_nothing = _rank(kept) >= _rank(extra) and _conditions(kept) == _conditions(extra)
    same = normalise(kept.text) == normalise(extra.text)
    return Finding(
        concern=Concern.DUPLICATE,
        record=extra,
        other=kept,
        reason=f"It has the same words as {kept.id}."
        if same
        else f"It says the same as {kept.id}, but for words that change nothing.",
        command="" if loses_nothing else command("supersede", extra.id, kept.id),
        op=OpKind.SUPERSEDE if loses_nothing else None,
        changes=_with_sources(kept, extras) if loses_nothing else {},
    )


def _with_sources(kept: Record, extras: list[Record]) -> dict[str, Any]:
    """Those of all its copies, since each op sets the whole list."""
    alike = [it for it in extras if it.scope.project == kept.scope.project]
    ids = tuple(dict.fromkeys(id_ for it in (kept, *alike) for id_ in it.evidence_ids))
    return {"evidence_ids": ids} if ids != kept.evidence_ids else {}


def _kept_first(old: Record, new: Record) -> tuple[Record, Record] | None:
    """The record to keep must hold wherever the other does, and should say all that it says."""
    choices = [(one, two) for one, two in ((old, new), (new, old)) if one.scope.covers(two.scope)]
    return max(choices, key=lambda it: (_rank(it[0]), len(by_key(it[0].text))), default=None)


def _rank(record: Record) -> tuple[bool, ...]:
    imported = record.trust_class is TrustClass.REPOSITORY_TEXT
    return record.layer is Layer.L1, record.pinned, bool(record.guards), not imported


def _conditions(record: Record) -> object:
    exceptions = (record.does_not_apply_when, record.known_exceptions)
    return record.status, record.applies_when, record.valid_to, exceptions
