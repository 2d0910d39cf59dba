"""Which pairs of records are worth the model's judgement, and in what order."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from pi_memory.judge.relation.verdict import relate
from pi_memory.model.enums import MatchKind
from pi_memory.model.record import Record
from pi_memory.model.values import linked_groups
from pi_memory.reflect.similarity import Space
from pi_memory.text.terms import terms

Pair = tuple[int, int]

_NEAR = 0.4
_NEIGHBOURS = 3
_PER_DIFFERING_TERM = 0.03
# This many records of one pattern are a series, such as one line for each service.
_SERIES = 8
# A term that no more records hold names their subject.
_RARE = 3


def likely_pairs(space: Space) -> list[Pair]:
    """Rows that may repeat or contradict each other, as (earlier, later), the likeliest first."""
    words = _Words(space)
    near = set(space.near_pairs(_NEAR, _NEIGHBOURS))
    groups = linked_groups(filter(words.follow_one_pattern, near))
    serial = {row for group in groups if len(group) >= _SERIES for row in group}
    # Meaning cannot tell the members of a series apart, so they are paired by their subject.
    near.update(filter(words.follow_one_pattern, words.sharing_a_rare_term(serial)))

    def stands_out(pair: Pair) -> bool:
        if not serial.issuperset(pair) or words.share_a_rare_term(pair):
            return True
        return words.are_alone(pair) and match_in_words(*(space.records[row] for row in pair))

    def distance(pair: Pair) -> float:
        # A short rule and its reverse differ by a word, yet long texts on one subject lie closer.
        return _PER_DIFFERING_TERM * len(words.differing(pair)) - space.cosine(*pair)

    return sorted(filter(stands_out, sorted(near)), key=distance)


def match_in_words(old: Record, new: Record) -> bool:
    """Whether their very words repeat or contradict each other, with no model to read them."""
    return relate(new.text, old.text, None, None)[0] is not MatchKind.NEW


class _Words:
    def __init__(self, space: Space) -> None:
        self._terms = [frozenset(terms(record.text)) for record in space.records]
        self._holders: dict[str, set[int]] = defaultdict(set)
        for row, held in enumerate(self._terms):
            for term in held:
                self._holders[term].add(row)

    def shared(self, pair: Pair) -> frozenset[str]:
        return self._terms[pair[0]] & self._terms[pair[1]]

    def differing(self, pair: Pair) -> frozenset[str]:
        return self._terms[pair[0]] ^ self._terms[pair[1]]

    def follow_one_pattern(self, pair: Pair) -> bool:
        """They share half of their terms, or differ only in their numbers."""
        enough = max(2, *(len(self._terms[row]) / 2 for row in pair))
        numbered = not any(map(str.isalpha, self.differing(pair)))
        return len(self.shared(pair)) >= (1 if numbered else enough)

    def share_a_rare_term(self, pair: Pair) -> bool:
        return any(len(self._holders[term]) <= _RARE for term in self.shared(pair))

    def sharing_a_rare_term(self, among: set[int]) -> Iterator[Pair]:
        for rows in self._holders.values():
            if len(rows) <= _RARE:
                yield from combinations(sorted(rows & among), 2)

    def are_alone(self, pair: Pair) -> bool:
        """Whether neither has a subject of its own, and no third holds all that they share."""
        if any(len(self._holders[term]) <= _RARE for term in self.differing(pair)):
            return False
        holders = sorted((self._holders[term] for term in self.shared(pair)), key=len)
        return bool(holders) and len(set.intersection(*holders)) == len(pair)
