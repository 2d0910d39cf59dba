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
from pi_memory.workspace.git import git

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


class Twins:
    """The files that the records came from, and which of them are copies of one another."""

    def __init__(self, survey: Survey, records: Sequence[Record]) -> None:
        self._survey = survey
        self._held: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            for file in files_of(survey, record):
                self._held[file].append(record)
        several = self._held if len(self._held) > 1 else {}
        self._keys = {it.id: copy_key(it.text) for its in several.values() for it in its}
        self._said = {
            file: _said(survey, file, [self._keys[it.id] for it in its])
            for file, its in several.items()
        }
        holders = defaultdict(list)
        for file in sorted(self._said):
            for key in self._said[file]:
                holders[key].append(file)
        shared = Counter(pair for files in holders.values() for pair in combinations(files, 2))
        self._pairs = [
            pair
            for pair, common in shared.items()
            if common >= max(_LEAST_SHARED, min(len(self._said[it]) for it in pair) / 2)
        ]

    def drifted(self) -> Iterator[tuple[Record, Record]]:
        """Each rule that only one of two twins has, with the line in its place in the other."""
        for one, other in self._pairs:
            yield from _paired(self._only_in(one, other), self._only_in(other, one))

    def stand_together(self, one: Record, other: Record) -> bool:
        """Whether they are from one file, or from two copies of one."""
        ours, theirs = (set(files_of(self._survey, it)) for it in (one, other))
        copies = (it for pair in self._pairs if not ours.isdisjoint(pair) for it in pair)
        return not theirs.isdisjoint((*ours, *copies))

    def _only_in(self, file: str, other: str) -> list[Record]:
        keys = self._said[file] - self._said[other]
        return [record for record in self._held[file] if self._keys[record.id] in keys]


def last_changed(survey: Survey, record: Record) -> int:
    """When a file that says it was last committed, or 0 if git does not know."""
    files = [it for it in files_of(survey, record) if not it.startswith(("/", "../"))]
    words = ("--literal-pathspecs", "log", "-1", "--format=%ct", "--", *files)
    return int(git(survey.place.root, *words).strip() or 0) if files else 0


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
