"""Whether a file's rules still say an earlier one, however they have been joined or cut since.

A new bullet or another line break changes where a rule begins and ends. So rules are compared by
their claims: each sentence or item of a list, with the lead-in that it stands under.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from pi_memory.text.instructions.rules import Rule, worded
from pi_memory.text.normalise import sentences, words

_STEP = re.compile(r"(?<!\S)\(\d+\) ")
_ITEM_END = re.compile(rf"; |{_STEP.pattern}")
COLON = re.compile(r": |：")
_NAMES = re.compile(r"(?:`[^`]+`|[^\s,`]+)(?:, (?:`[^`]+`|[^\s,`]+))+")
_EMPHASIS = re.compile(r"(?i)\b(?:always|do|don['’]t|must|should)\b")
# The share of their words that two wordings of one rule have in common, in order.
_REWORDED = 0.5
_MOST_COLONS = 3


class Found(NamedTuple):
    rule: Rule
    # False where a lead-in or a follow-up has come or gone, which may narrow the rule.
    exact: bool


class Claim(NamedTuple):
    item: str
    # The lead-in of its own sentence, and that of the whole rule.
    lead: str
    first_lead: str
    negated: bool


class Wording:
    """The rules of one file."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._whole = {key_of(rule.text): rule for rule in rules}
        self._leads: set[str] = set()
        # Each claim with the number of its rule and its own, by its item with and without lead-in.
        self._places: dict[str, list[tuple[int, int, Claim]]] = defaultdict(list)
        for number, rule in enumerate(rules):
            for order, claim in enumerate(claims(rule.text, every_reading=True)):
                self._leads.add(claim.lead)
                for key in {claim.item, claim.lead + claim.item}:
                    self._places[key].append((number, order, claim))

    def find(self, text: str, heading: str = "") -> Found | None:
        """Where it says `text`. A rule that needs its `heading` begins with it."""
        if rule := self._whole.get(key_of(text)):
            return Found(rule, exact=True)
        said, title = list(claims(text)), key_of(heading.rpartition(" > ")[2])
        for exact in (True, False):
            places = [self._places_of(claim, title, exact=exact) for claim in said]
            if said and all(places) and self._are_together(text, places):
                rule = self.rules[places[0][0][0]]
                return Found(rule, exact and not _is_qualified(rule.text, text))
        return None

    def reverses(self, text: str) -> bool:
        """Whether a rule has the same words, but for the opposite advice."""
        gist, negated = _gist(text), negates(text)
        return any(negates(it.text) != negated and _gist(it.text) == gist for it in self.rules)

    def _places_of(self, claim: Claim, title: str, *, exact: bool) -> list[tuple[int, int]]:
        def fits(key: str, other: Claim) -> bool:
            shared = {claim.lead, claim.first_lead} & {other.lead, other.first_lead}
            if (same := other.item == claim.item and bool(shared)) or exact:
                return same
            if key != claim.item:  # the whole of it has come under a lead-in
                return key == other.item and not other.negated
            if key != other.item:  # it has lost its lead-in, and has a colon of its own
                return not claim.negated
            renamed = claim.lead == title and title not in self._leads
            return claim.negated == other.negated and (renamed or not (claim.lead and other.lead))

        return sorted(
            (number, order)
            for key in {claim.item, claim.lead + claim.item}
            for number, order, other in self._places.get(key, ())
            if fits(key, other)
        )

    def _are_together(self, text: str, places: list[list[tuple[int, int]]]) -> bool:
        """Steps keep their order, and the cells of a table's row stay in one row."""
        if _STEP.search(text):
            last: tuple[int, int] | None = (-1, -1)
            for found in places:
                last = next((place for place in found if last and place > last), None)
            return last is not None
        numbers = [{number for number, _ in found} for found in places]
        in_rows = [it for it in numbers if all("; " in self.rules[n].text for n in it)]
        is_row = any(COLON.search(cell) for cell in text.split("; ")[1:])
        return not (is_row and in_rows) or bool(set.intersection(*in_rows))


def rewordings(old: Sequence[str], new: Sequence[Rule]) -> dict[int, Rule]:
    """The new rule that most resembles each old text, by its position. None serves twice."""
    matcher: SequenceMatcher[str] = SequenceMatcher(autojunk=False)
    said, pairs = [words(text) for text in old], []
    for number, rule in enumerate(new):
        matcher.set_seq2(words(rule.text))
        for position, earlier in enumerate(said):
            matcher.set_seq1(earlier)
            if matcher.quick_ratio() >= _REWORDED and (ratio := matcher.ratio()) >= _REWORDED:
                pairs.append((-ratio, position, number))
    chosen: dict[int, int] = {}
    for _, position, number in sorted(pairs):
        if position not in chosen and number not in chosen.values():
            chosen[position] = number
    return {position: new[number] for position, number in chosen.items()}


def claims(text: str, *, every_reading: bool = False) -> Iterator[Claim]:
    first = ""
    for sentence in sentences(" ".join(text.split())):
        *leads, rest = COLON.split(re.sub(f"^{_STEP.pattern}", "", sentence), maxsplit=1)
        lead = "".join(leads)
        first = first or lead
        items = rest.split(", ") if _NAMES.fullmatch(rest) else _ITEM_END.split(rest)
        if every_reading:
            items += _with_longer_leads(items)
        for item in [item for item in items if key_of(item)] or [""] * bool(lead):
            yield Claim(key_of(item), key_of(lead), key_of(first), negates(lead))


def _with_longer_leads(items: list[str]) -> list[str]:
    """In "a: b: c; d", the "b" belongs to "c", or else to the lead-in and so to "d" too."""
    readings = []
    for colon in islice(COLON.finditer(items[0]), _MOST_COLONS):
        lead, item = items[0][: colon.end()], items[0][colon.end() :]
        if not negates(lead):
            readings += [item, *(lead + later for later in items[1:])]
    return readings


def _is_qualified(now: str, was: str) -> bool:
    """Whether it has gained a follow-up such as "This no longer applies"."""
    follow_up = worded("follow_up")
    added = (it for it in sentences(now)[1:] if key_of(it) not in key_of(was))
    return any(follow_up.match(it) and negates(it) for it in added)


def negates(text: str) -> bool:
    return bool(worded("negating").search(text))


def _gist(text: str) -> str:
    return key_of(worded("negating").sub("", _EMPHASIS.sub("", text)))


def key_of(text: str) -> str:
    """Without spaces, since a line can be broken where there was none."""
    return "".join(words(text))
