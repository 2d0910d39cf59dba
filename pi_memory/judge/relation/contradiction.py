"""Whether the very words of two statements contradict each other.

The model's confidence is no guide to that: on real rules, its surest conflicts are false ones.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from pi_memory.judge.relation.differences import differences, without_shared_sentences
from pi_memory.judge.relation.reading import CODE, TOKEN, Reading, are_rivals, is_number, sure_words
from pi_memory.judge.relation.words import Word, choices, content_words, plain
from pi_memory.judge.support import has
from pi_memory.text.word_lists import word_set

_BOUND = re.compile(r"[<>]=?")
# One from each list of rivals that are languages or formats.
_SETTINGS = ("python", "json", "markdown")
_FEW = 3


@lru_cache(maxsize=256)
def surely_contradict(one: str, other: str) -> bool:
    """Whether they say one thing, but for a value or a denial. It is the same either way round."""
    one, other = without_shared_sentences(one, other)
    ours, theirs = _read(one), _read(other)
    if not _are_one_case(ours, theirs):
        return False
    added, lost = _unmatched(ours, theirs), _unmatched(theirs, ours)
    if _turned(ours, theirs):
        only_links = all(map(ours.is_link, added)) and all(map(theirs.is_link, lost))
        if only_links:
            return _is_denial(ours, theirs)
        return _forbids_outright(ours, theirs) or _forbids_outright(theirs, ours)
    if ours.permits or theirs.permits:
        return False
    if _is_other_bound(one, other) or _is_other_command(ours, theirs):
        return True
    return _is_other_value(ours, theirs, added, lost)


def nearly_contradict(one: str, other: str) -> bool:
    """Whether they have another value or a denial, and few words besides that are not shared."""
    ours, theirs = map(_read, without_shared_sentences(one, other))
    added, lost = _unmatched(ours, theirs), _unmatched(theirs, ours)
    left = sum(not ours.is_link(it) for it in added) + sum(not theirs.is_link(it) for it in lost)
    if not _are_one_case(ours, theirs) or _names_a_case(ours, added) or _names_a_case(theirs, lost):
        return False
    if turned := _turned(ours, theirs):
        # With a word of its own on each side, one may forbid what the other does not ask for.
        return left <= _FEW and not (added and lost) and not any(map(ours.is_condition, turned))
    values = [
        (word, it)
        for word in added
        for it in lost
        if (are_rivals(word, it) or _are_other_numbers(word, it)) and not (word.denied or it.denied)
    ]
    # Of two changed values, one may say what the other is a value of.
    if len({(word.key, it.key) for word, it in values}) != 1 or ours.permits or theirs.permits:
        return False
    return left - 2 <= _FEW and not any(map(_is_topic, (ours, theirs), values[0]))


def give_other_values(one: str, other: str) -> bool:
    """Whether each has a number of its own for what is otherwise much the same matter."""
    ours, theirs = map(_read, without_shared_sentences(one, other))
    added, lost = _unmatched(ours, theirs), _unmatched(theirs, ours)
    numbers = [(a, b) for a in added for b in lost if _are_other_numbers(a, b)]
    if len(numbers) != 1 or _names_a_case(ours, added) or _names_a_case(theirs, lost):
        return False
    left = sum(not ours.is_link(it) for it in added) + sum(not theirs.is_link(it) for it in lost)
    return left - 2 <= _FEW and len(added) < len(ours.words) and _are_one_case(ours, theirs)


def _is_topic(side: Reading, word: Word) -> bool:
    """Whether it says what the rule is about, as in "public classes" or "Postgres needs"."""
    spelled = side.spelled(word)
    chosen = side.governor(word) in sure_words("choosers") or spelled in sure_words("verbs")
    return side.modifies(word) and not (word.number or chosen)


@lru_cache(maxsize=256)
def _read(text: str) -> Reading:
    return Reading(text)


def _are_one_case(ours: Reading, theirs: Reading) -> bool:
    asks = "?" in ours.tokens | theirs.tokens
    return ours.says("qualifiers") == theirs.says("qualifiers") and not asks


def _names_a_case(side: Reading, unmatched: Sequence[Word]) -> bool:
    """Whether a word that only this side has says where or when its rule holds."""
    settings = choices().excludes["settings"]
    return any(
        word.key in settings
        or _is_setting(side, word)
        or side.is_condition(word)
        or (not _is_amount(side, word) if word.number else "for" in side.before(word)[-2:])
        for word in unmatched
    )


def _unmatched(ours: Reading, theirs: Reading) -> list[Word]:
    spare = Counter(it.key for it in ours.words) - Counter(it.key for it in theirs.words)
    return [word for word in ours.words if word.key in spare]


def _turned(ours: Reading, theirs: Reading) -> list[Word]:
    """Our words that they say too, but only the other way round."""
    said = {(word.key, word.denied) for word in theirs.words}
    return [
        word
        for word in ours.words
        if (word.key, not word.denied) in said and (word.key, word.denied) not in said
    ]


def _is_denial(ours: Reading, theirs: Reading) -> bool:
    """Whether two things trade places, or whole clauses other than conditions are turned round."""
    sides = [(side, _turned(side, other)) for side, other in ((ours, theirs), (theirs, ours))]
    if any(not turned or any(map(side.is_condition, turned)) for side, turned in sides):
        return False
    if len({word.denied for word in sides[0][1]}) > 1:
        return True
    for side, turned in sides:
        clauses = {side.clause(word) for word in turned}
        rest = (it for it in side.words if side.clause(it) in clauses and it not in turned)
        if not all(side.is_link(it) or side.is_condition(it) for it in rest):
            return False
    # "Never call the API from the worker" allows a call of the worker from the API.
    return _in_one_order(ours, theirs)


def _forbids_outright(ban: Reading, order: Reading) -> bool:
    """As in "Never squash commits" and "Always squash commits before merging"."""
    banned = re.fullmatch(r"(?:never|do not|don't) ([^,;]+)\.", ban.text)
    if not banned or not all(word.denied for word in ban.words):
        return False
    timed = re.fullmatch(rf"always {re.escape(banned[1])} (?:before|after) [^,;]+", order.text)
    return bool(timed) and not any(word.denied for word in order.words)


def _in_one_order(ours: Reading, theirs: Reading) -> bool:
    keys, other_keys = ([word.key for word in side.words] for side in (ours, theirs))
    same = [it for it in keys if it in other_keys] == [it for it in other_keys if it in keys]
    directed = any(has("directed", it.text) for it in (ours, theirs))
    return ("from" in ours.tokens) == ("from" in theirs.tokens) and (same or not directed)


def _is_other_bound(one: str, other: str) -> bool:
    found = differences(one, other) or ()
    return len(found) == 1 and all(_BOUND.fullmatch(it) for it in found[0][:2])


def _is_other_command(ours: Reading, theirs: Reading) -> bool:
    """As in "Run the tests with `a`" and "Run the tests with `b`"."""
    parts, other_parts = (CODE.split(it.written.rstrip(". ")) for it in (ours, theirs))
    if len(parts) != len(other_parts):
        return False
    unequal = [at for at, it in enumerate(parts) if it.strip() != other_parts[at].strip()]
    if len(unequal) != 1 or unequal[0] % 2 == 0 or any(word.denied for word in ours.words):
        return False
    at = unequal[0]
    words, other_words = parts[at].split(), other_parts[at].split()
    # One that only adds an argument may be the same command, spelled out.
    if set(words) <= set(other_words) or set(other_words) <= set(words):
        return False
    lead = TOKEN.findall(parts[at - 1].lower())
    chosen = len(lead) > 1 and lead[-1] in sure_words("instruments")
    return chosen and not ours.says("conditions")


def _is_other_value(ours: Reading, theirs: Reading, added: list[Word], lost: list[Word]) -> bool:
    pairs = [(a, b) for a in added for b in lost if _are_alternatives(ours, theirs, a, b)]
    # "Indent with tabs" and "Indent with four spaces" differ in one value, not in two.
    pairs = [(a, b) for a, b in pairs if _is_all(ours, added, a) and _is_all(theirs, lost, b)]
    for word, other in pairs:
        limited = word.number and ours.says("limits") and theirs.says("limits")
        if word.denied != other.denied or (word.denied and not limited):
            continue
        listed_pair = are_rivals(word, other)
        if _is_value(ours, word, listed_pair) and _is_value(theirs, other, listed_pair):
            return _in_one_order(ours, theirs)
    return False


def _is_all(side: Reading, unmatched: Sequence[Word], value: Word) -> bool:
    """Whether nothing else is left over but links, and a count or version of the value."""
    return all(
        it.key == value.key
        or side.is_link(it)
        or (it.number and not value.number and 1 in (value.start - it.end, it.start - value.end))
        for it in unmatched
    )


def _are_alternatives(ours: Reading, theirs: Reading, word: Word, other: Word) -> bool:
    if word.number or other.number:
        return _are_other_numbers(word, other)
    if are_rivals(word, other):
        return True
    tools = choices().excludes["rivals"]
    # Two tools that the lists know, and not as rivals, do different jobs.
    if (word.key in tools and other.key in tools) or word.key in other.key or other.key in word.key:
        return False
    return all(
        it.literal or it.key in tools or side.is_capitalised(it)
        for side, it in ((ours, word), (theirs, other))
    )


def _is_value(side: Reading, word: Word, is_listed: bool) -> bool:
    """Whether it is what the rule lays down, and not what the rule is about or where it holds."""
    governor, lead = side.governor(word), side.before(word)
    if side.is_condition(word):
        return False
    if word.number:
        return _is_amount(side, word)
    if "for" in lead[-2:]:
        return False
    if is_listed and not governor:
        names_the_one = side.after(word)[:2] in (["is", "the"], ["is", "our"])
        return names_the_one or side.spelled(word) in sure_words("verbs")
    if is_listed and (governor in sure_words("choosers") or _is_manner(side.spelled(word))):
        return True
    # In "British English", the two words are one value.
    if side.modifies(word) and not (is_listed and side.after(word) == ["english"]):
        return False
    placed = governor in sure_words("places") and _is_placed(lead[:-1])
    if not is_listed:
        return placed or (governor in sure_words("instruments") and len(lead) > 1)
    # "Install pnpm" and "Install yarn" may both hold.
    return len(lead) > 1 and not _is_setting(side, word)


def _is_setting(side: Reading, word: Word) -> bool:
    """Whether a language or format says where a rule holds, as in "in Python" or "JSON files"."""
    rivals, governor = choices().excludes["rivals"], side.governor(word)
    if not any(word.key == it or word.key in rivals[it] for it in _SETTINGS):
        return False
    if side.modifies(word):
        return governor not in sure_words("choosers")
    return governor == "in" and not _is_placed(side.before(word)[:-1])


def _are_other_numbers(word: Word, other: Word) -> bool:
    """Node 20 and Node 20.11 agree."""
    shorter, longer = sorted((word.key, other.key), key=len)
    return word.number and other.number and not longer.startswith(f"{shorter}.")


def _is_manner(spelled: str) -> bool:
    return spelled.endswith("ly") or spelled.split()[0] in ("before", "after", "by", "every")


def _is_placed(lead: list[str]) -> bool:
    """As in "is stored in" and "Keep the tests in", but not in "Add the route to"."""
    if not lead:
        return False
    stored = lead[-1].endswith("ed") or lead[-1] in ("is", "are", "go", "goes")
    return stored or not sure_words("links").isdisjoint((lead[0], lead[-1]))


def _counting_verbs() -> frozenset[str]:
    return sure_words("counters") | sure_words("choosers") | sure_words("verbs")


def _is_amount(side: Reading, word: Word) -> bool:
    lead, rest = side.before(word), side.after(word)
    if word.key.endswith("s"):  # a duration
        return True
    if not lead or lead[-1] in sure_words("labels") or side.text[word.start - 1] == "#":
        return False
    if "for" in lead[-2:]:
        return False
    last = content_words(plain(lead[-1]))
    if last and last[0].key in choices().excludes["rivals"]:
        return True  # a version
    if not last:
        return True
    # "Worker 2 retries 3 times" and "Service 2 logs requests" each name one of several.
    if len(lead) == 1 and len(rest) > 1 and lead[0] not in _counting_verbs():
        return False
    verb_follows = bool(rest) and rest[0] in word_set("relation", "words", "auxiliaries")
    return not (verb_follows or any(map(is_number, rest))) and len(lead) + len(rest) > 1
