"""Judges pairs of records: which surely conflict, and which are worth a question."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pi_memory.govern.matching import about_one_case
from pi_memory.judge.relation.contradiction import surely_contradict
from pi_memory.judge.relation.differences import differ_in_substance, differences
from pi_memory.judge.repeat import repeats, shares_terms
from pi_memory.model.enums import Level, MatchKind
from pi_memory.model.record import Record
from pi_memory.reflect.maintenance.pairs import likely_pairs, match_in_words
from pi_memory.reflect.maintenance.twin_files import Twins, differing, files_of
from pi_memory.reflect.similarity import Space
from pi_memory.reflect.survey import Survey

# Judging a pair takes two runs of the model, so in a large store only the likeliest are judged.
MOST_PAIRS = 300
_HOST = re.compile(r"claude|gemini|codex|copilot|cursor|cline|windsurf|agents\.md", re.IGNORECASE)


class Suspect(NamedTuple):
    old: Record
    new: Record
    # High for a sure conflict, medium for a suspected one and low for a suspected duplicate.
    level: Level
    # Two copies of a file word it differently, which is no reason to take a person's time.
    is_idle: bool = False


def suspects(
    survey: Survey, records: Sequence[Record], asked: set[frozenset[str]], *, thorough: bool
) -> tuple[list[Suspect], int]:
    """The likeliest first, and how many close pairs were left unjudged."""
    files = Twins(survey, records)
    pairs_in_twins = list(files.drifted())
    twins = [it for it in _in_twins(records, pairs_in_twins) if _may_ask(survey, it.old, it.new)]
    twins.sort(key=lambda it: not differ_in_substance(it.old.text, it.new.text))
    known = asked | {frozenset((one.id, other.id)) for one, other in pairs_in_twins}
    space = Space(survey.engine, records)
    pairs = [
        (earlier, later)
        for earlier, later in likely_pairs(space)
        if frozenset(((old := records[earlier]).id, (new := records[later]).id)) not in known
        if _may_ask(survey, old, new) and _is_worth_judging(files, old, new)
    ]
    judged, found = pairs if thorough else pairs[:MOST_PAIRS], twins
    with survey.engine.progress("Comparing", len(judged)) as advance:
        for earlier, later in judged:
            advance(1)
            if level := _level(survey, files, space, earlier, later):
                found.append(Suspect(records[earlier], records[later], level))
    return found, len(pairs) - len(judged)


def _in_twins(records: Sequence[Record], pairs: list[tuple[Record, Record]]) -> Iterator[Suspect]:
    """That two copies of one file differ here is a fact. The words say how much it matters."""
    order = {record.id: row for row, record in enumerate(records)}
    seen = set()
    for pair in pairs:
        old, new = sorted(pair, key=lambda record: order[record.id])
        found = [it for it in differing(old.text, new.text) or () if not it.is_idle]
        if any(_HOST.search(it.ours) and _HOST.search(it.theirs) for it in found):
            continue  # each file speaks of its own agent
        # A rule with another label as well as another command may be another rule.
        places = frozenset("code" if it.in_code else it for it in found)
        substance = differ_in_substance(old.text, new.text)
        if surely_contradict(old.text, new.text) or (substance and len(places) == 1):
            yield Suspect(old, new, Level.HIGH)
        elif found:
            # One word put for another in several rules is a habit of wording.
            yield Suspect(old, new, Level.MEDIUM, is_idle=places in seen and not substance)
            seen.add(places)
        else:
            yield Suspect(old, new, Level.LOW, is_idle=True)


def _may_ask(survey: Survey, old: Record, new: Record) -> bool:
    """False for rules of different places, and where a person has confirmed both."""
    ours, theirs = set(old.scope.paths), set(new.scope.paths)
    if not old.scope.meets(new.scope) or (ours and theirs and not ours & theirs):
        return False
    confirmations = (survey.confirmed_at(old), survey.confirmed_at(new))
    return not all(at and at >= max(old.created_at, new.created_at) for at in confirmations)


def _is_worth_judging(files: Twins, old: Record, new: Record) -> bool:
    """The rules of one file were written to stand together, so their words must say otherwise."""
    if not files.stand_together(old, new):
        return True
    in_words = match_in_words(old, new) or surely_contradict(old.text, new.text)
    return in_words and about_one_case(old, new)


def _level(survey: Survey, files: Twins, space: Space, earlier: int, later: int) -> Level | None:
    old, new = space.records[earlier], space.records[later]
    verdict = space.verdict(earlier, later)
    if verdict.kind is MatchKind.CONFLICT and verdict.sure:
        return Level.HIGH if about_one_case(old, new) else Level.MEDIUM
    if verdict.kind is MatchKind.NEW or files.stand_together(old, new):
        return None
    if verdict.kind is MatchKind.CONFLICT:
        # Between two files' rules, the model's guesses are nearly all wrong.
        alike = differences(old.text, new.text) is not None and about_one_case(old, new)
        imported = files_of(survey, old) and files_of(survey, new)
        return Level.MEDIUM if alike or not imported else None
    if not (old.scope.covers(new.scope) or new.scope.covers(old.scope)):
        return None
    again = repeats(new.text, old.text, space.similarity(earlier, later), space.model)
    return Level.LOW if again and shares_terms(new.text, old.text) else None
