"""The words in which two nearly identical statements differ, and whether those words matter."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from pi_memory.judge.relation.words import by_key, choices, content_words, plain
from pi_memory.text.normalise import CJK, fold, sentences
from pi_memory.text.word_lists import listed

# The share of their words that two statements have in common, in order, if they are one sentence.
_NEARLY = 0.6
_TOKEN = rf"(?i:do not\b)|[{CJK}]|[^\s{CJK}]+"
_MARKUP = "`*_\"'“”‘’()[],;:!?。，"
_OPERATOR = re.compile(r"[<>!]=?|==|&&|\|\|")
_FLAG = re.compile(r"--?[a-zA-Z]")


class Difference(NamedTuple):
    """What each statement has at one place. One of the two may be empty."""

    ours: str
    theirs: str
    # Both are within backticks, or one is and the other is empty.
    in_code: bool

    @property
    def is_idle(self) -> bool:
        """Whether it lies only in synonyms and in words that hold a sentence together."""
        ours, theirs = (
            (_said(side), _denies(side), _reach(side)) for side in (self.ours, self.theirs)
        )
        return ours == theirs and not (self.in_code or _is_other_value(self))


class _Token(NamedTuple):
    written: str
    key: str
    in_code: bool


@lru_cache(maxsize=256)
def differences(one: str, other: str, least: float = _NEARLY) -> tuple[Difference, ...] | None:
    """None unless they are nearly identical. Case, markup and punctuation are no difference."""
    ours, theirs = _tokens(one), _tokens(other)
    keys, other_keys = ([token.key for token in side] for side in (ours, theirs))
    matcher = SequenceMatcher(None, keys, other_keys, autojunk=False)
    prose, other_prose = ([it.key for it in side if not it.in_code] for side in (ours, theirs))
    only_code = len(prose) > 1 and prose == other_prose
    if not only_code and (matcher.quick_ratio() < least or matcher.ratio() < least):
        return None
    spans = [it[1:] for it in matcher.get_opcodes() if it[0] != "equal"]
    # Two words that traded places are clearer as that than as a phrase that moved.
    unequal = [at for at, two in enumerate(zip(keys, other_keys, strict=False)) if two[0] != two[1]]
    if len(unequal) == len(spans) == 2 and sorted(keys) == sorted(other_keys):
        spans = [(at, at + 1, at, at + 1) for at in unequal]
    return tuple(
        Difference(
            _joined(ours[a:b]),
            _joined(theirs[c:d]),
            all(token.in_code for token in (*ours[a:b], *theirs[c:d])),
        )
        for a, b, c, d in spans
    )


def differ_in_substance(one: str, other: str) -> bool:
    """Whether they are nearly identical but for a value, a command or a denial."""
    if not (found := differences(one, other)):
        return False
    if any(it.in_code or _is_other_value(it) for it in found):
        return True
    return any(_denies(it.ours) != _denies(it.theirs) for it in found) and _turned(one, other)


def differ_in_reach(one: str, other: str) -> bool:
    """Whether they are nearly identical but for a small word such as "only", "some" or "may"."""
    found = differences(one, other) or ()
    return any(_reach(it.ours) != _reach(it.theirs) for it in found)


def without_shared_sentences(one: str, other: str) -> tuple[str, str]:
    """Only the start of a text is read, so what both say must not hide what follows it."""
    ours, theirs = sentences(one), sentences(other)
    shared = {plain(it) for it in ours} & {plain(it) for it in theirs}
    left, right = (
        " ".join(it for it in side if plain(it) not in shared) for side in (ours, theirs)
    )
    return (left, right) if shared and left and right else (one, other)


def _said(words: str) -> list[str]:
    usual = {it: group[0] for group in listed("relation")["sure"]["rewordings"] for it in group}
    return [it.key for it in content_words(plain(usual.get(words.lower(), words)))]


def _reach(words: str) -> set[str]:
    said = set(words.lower().split())
    return {group for group in listed("relation")["sure"]["reach"] if said & set(group.split())}


def _denies(words: str) -> bool:
    return any(it.denied for it in content_words(plain(f"{words} something")))


def _turned(one: str, other: str) -> bool:
    """One denial in place of another, as in "avoid" and "never use", turns nothing."""
    ours, theirs = map(by_key, without_shared_sentences(one, other))
    return any(ours[key].denied != theirs[key].denied for key in ours.keys() & theirs)


def _is_other_value(difference: Difference) -> bool:
    ours, theirs = _values(difference.ours), _values(difference.theirs)
    return bool(ours - theirs and theirs - ours)


def _values(text: str) -> set[str]:
    lists = choices().excludes
    found = {
        word.key
        for word in content_words(plain(text))
        if not _FLAG.match(word.key)  # `-f` is not `-F`, so flags are taken as written
        if word.number
        or word.literal
        or any(word.key in lists[name] for name in ("rivals", "opposites", "settings"))
    }
    return found | {it for it in text.split() if _OPERATOR.fullmatch(it) or _FLAG.match(it)}


def _tokens(text: str) -> list[_Token]:
    found = []
    for number, part in enumerate(re.split(r"`+", fold(text))):
        for written in re.findall(_TOKEN, part):
            word = written if _OPERATOR.fullmatch(written) else written.strip(_MARKUP)
            word = word.rstrip(".").strip(_MARKUP) if any(map(str.isalnum, word)) else word
            if any(map(str.isalnum, word)) or _OPERATOR.fullmatch(word):
                key = word if _FLAG.match(word) else word.lower()
                key = "never" if key in ("do not", "don't") else key
                # What is stripped from `wait(5)` must not leave it half open.
                word += ")" * (word.count("(") - word.count(")")) * (")" in written)
                found.append(_Token(word, key, number % 2 == 1))
    return found


def _joined(tokens: list[_Token]) -> str:
    return re.sub(rf"(?<=[{CJK}]) (?=[{CJK}])", "", " ".join(it.written for it in tokens))
