"""Instruction files that are copies of one another, and the rules in which they have drifted."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from pi_memory.judge.relation.contradiction import surely_contradict
from pi_memory.judge.relation.copies import copy_key
from pi_memory.judge.relation.differences import Difference, differences
from pi_memory.model.enums import SourceKind, TrustClass
from pi_memory.model.record import Record
from pi_memory.reflect.survey import Survey
from pi_memory.text.terms import terms

# Two files are twins if they share this many rules, and half of those of the shorter one.
_LEAST_SHARED = 3
# Each rule that only one twin has is compared with this many of the other's.
_COMPARED = 3


def places_of(survey: Survey, record: Record) -> list[str]:
    """Where an imported rule was read, such as `CLAUDE.md:12`."""
    read = (
        it.source
        for it in survey.evidence_of(record.evidence_ids)
        if (it.source_kind, it.trust_class) == (SourceKind.FILE, TrustClass.REPOSITORY_TEXT)
    )
    return list(dict.fromkeys(filter(None, read)))


def files_of(survey: Survey, record: Record) -> list[str]:
    return list(dict.fromkeys(it.rpartition(":")[0] or it for it in places_of(survey, record)))


def differing(one: str, other: str) -> tuple[Difference, ...] | None:
    """Two short rules that contradict each other may have hardly a word in common."""
    return differences(one, other, 0) if surely_contradict(one, other) else differences(one, other)


def drifted(survey: Survey, records: Sequence[Record]) -> Iterator[tuple[Record, Record]]:
    """Each rule that only one of two twins has, with the line in its place in the other."""
    held: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        for file in files_of(survey, record):
            held[file].append(record)
    keys = (
        {it.id: copy_key(it.text) for its in held.values() for it in its} if len(held) > 1 else {}
    )
    said = {file: _said(survey, file, [keys[it.id] for it in held[file]]) for file in held if keys}
    holders = defaultdict(list)
    for file in sorted(said):
        for key in said[file]:
            holders[key].append(file)
    shared = Counter(pair for files in holders.values() for pair in combinations(files, 2))
    for (one, other), common in shared.items():
        if common >= max(_LEAST_SHARED, min(len(said[one]), len(said[other])) / 2):
            ours, theirs = said[one] - said[other], said[other] - said[one]
            yield from _paired(
                [record for record in held[one] if keys[record.id] in ours],
                [record for record in held[other] if keys[record.id] in theirs],
            )


def _said(survey: Survey, name: str, stored: list[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """The file is read, since a rule that the store had already left no trace of its copy."""
    file = survey.dependencies.search.file(name)
    return {copy_key(rule.text) for rule in file.rules} if file else set(stored)


def _paired(ours: list[Record], theirs: list[Record]) -> Iterator[tuple[Record, Record]]:
    """The most alike first, and each record once."""
    holders = defaultdict(list)
    for row, record in enumerate(theirs):
        for term in set(terms(record.passage)):
            holders[term].append(row)
    close = []
    for record in ours:
        shared = Counter(
            row for term in sorted(set(terms(record.passage))) for row in holders[term]
        )
        for row, _ in shared.most_common(_COMPARED):
            if (found := differing(record.text, theirs[row].text)) is not None:
                changed = sum(len(it.ours) + len(it.theirs) for it in found)
                close.append((changed / len(record.text + theirs[row].text), record, theirs[row]))
    taken: set[str] = set()
    for _, one, other in sorted(close, key=lambda it: it[0]):
        if taken.isdisjoint((one.id, other.id)):
            taken |= {one.id, other.id}
            yield one, other
