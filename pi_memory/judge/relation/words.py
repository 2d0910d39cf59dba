"""Reads a statement as words that are each affirmed or denied, by the lists in policies/."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

from msgspec import Struct

from pi_memory.text.normalise import CJK, fold
from pi_memory.text.terms import STOP_WORDS, terms
from pi_memory.text.word_lists import listed, word_set

Phrase = tuple[str, ...]

_READ_CHARS = 600
_LONGEST_PHRASE = 3
# Compiled on first use, as its ranges take milliseconds.
_TOKEN = rf"""(?x)不要|不需要|不用|不得|不能|禁止|无需|ない|ません|않|금지|[{CJK}]
    |(?<![\w-])--?[a-z][\w-]*
    |(?<![\w.])v?\d+(?:[.:]\d+|,\d{{3}}(?!\d))*(?:e-?\d+)?
    |[a-z]+(?:-[a-z]+){{0,3}}-\d\w*|[^\W{CJK}]+/(?![\w.])
    |[~./@\#]*[^\W{CJK}]+(?:['./@:][^\W{CJK}]+)*(?:\+\+|\#)?
    |[,;.!?:()%—–。]|(?<=\s)-(?=\s)"""
_NUMBER = re.compile(r"v?\d+(?:[.:,]\d+)*(?:e-?\d+)?")
# Anywhere else, "us" is a pronoun.
_AMERICAN = re.compile(r"\bu\.?s\.?(?= (?:english|spelling))")
_LITERAL = re.compile(r"^-|[./@#_\d]")


class Word(Struct, kw_only=True):
    """A content word or known phrase. Spellings of one thing share a `key`."""

    key: str
    start: int
    end: int
    denied: bool = False
    number: bool = False
    # A path, flag or identifier, which means only itself.
    literal: bool = False


class Choices(Struct):
    keys: dict[Phrase, str]
    # For each list in the file, the keys that each key excludes.
    excludes: dict[str, dict[str, set[str]]]


def plain(text: str) -> str:
    """As much of a statement as is compared, in one spelling."""
    lines = fold(text[:_READ_CHARS]).lower().strip().replace("\n", "; ")
    lines = _AMERICAN.sub("american", lines)
    # A missing full stop would move every vector a little.
    return " ".join(lines.split()).rstrip(".。") + "."


@lru_cache(maxsize=64)
def content_words(text: str) -> list[Word]:
    """`text` is the result of `plain`."""
    tokens = list(re.finditer(_TOKEN, text))
    spelled = [token[0] for token in tokens]
    stems = [_stem(word) for word in spelled]
    denied = list(_denials(spelled))
    known, words, at = choices().keys, [], 0
    while at < len(tokens):
        size = next((n for n in range(_LONGEST_PHRASE, 1, -1) if _phrase(stems, at, n) in known), 1)
        word = Word(
            key=known.get(_phrase(stems, at, size), ""),
            start=tokens[at].start(),
            end=tokens[at + size - 1].end(),
            denied=denied[at],
        )
        if number := _number(spelled[at : at + 2]):
            word.key, word.number = number, True
        elif not word.key and _is_content(spelled[at]):
            word.key, word.literal = stems[at], bool(_LITERAL.search(spelled[at]))
        if word.key:
            words.append(word)
        at += size
    return words


def by_key(text: str) -> dict[str, Word]:
    """A statement's content words, in the order in which each first occurs."""
    return {word.key: word for word in content_words(plain(text))}


@cache
def choices() -> Choices:
    keys: dict[Phrase, str] = {}
    excludes: dict[str, dict[str, set[str]]] = {}
    for name, lines in listed("choices").items():
        excludes[name] = defaultdict(set)
        for line in lines:
            group = {_enter(entry, keys) for entry in line.split()}
            for key in group:
                excludes[name][key] |= group - {key}
    return Choices(keys, excludes)


def _enter(entry: str, keys: dict[Phrase, str]) -> str:
    spellings = (re.sub(r"(?<=\w)\+(?=\w)", " ", spelling) for spelling in entry.split("/"))
    phrases = [tuple(map(_stem, re.findall(_TOKEN, spelling))) for spelling in spellings]
    key = keys.get(phrases[0], " ".join(phrases[0]))
    for phrase in phrases:
        keys.setdefault(phrase, key)
    return key


def _phrase(stems: list[str], at: int, size: int) -> Phrase:
    return tuple(stems[at : at + size]) if at + size <= len(stems) else ()


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    return next(iter(terms(word, stop_words=True)), word) if word[0] != "-" else word


def _number(pair: list[str]) -> str | None:
    """A number's value. A duration is in seconds, so that two days equal 48 hours."""
    seconds = listed("relation")["seconds"]
    written = listed("relation")["numerals"].get(pair[0], pair[0])
    if not _NUMBER.fullmatch(written):
        return None
    written = written.lstrip("v").replace(",", "")
    if pair[-1] == "k" and written.isdecimal():
        return f"{written}000"
    if pair[-1] in seconds and written.isdecimal() and len(written) < 12:
        return f"{int(written) * seconds[pair[-1]]:g}s"
    return written.removesuffix(":00").lstrip("0") or "0"


def _is_content(word: str) -> bool:
    grammar = (
        word.replace("'", "") in STOP_WORDS
        or word in _words("fillers")
        or word in _words("contrasts")
    )
    return any(map(str.isalnum, word)) and not (grammar or _denies(word))


def _denies(word: str) -> bool:
    return word in _words("denials") or word.endswith("n't")


def _denials(words: list[str]) -> Iterator[bool]:
    """For each word, whether its clause rules it out."""
    clause: list[str] = []
    for word in (*words, "."):
        clause.append(word)
        if word in _words("clause_ends"):
            yield from _clause_denials(clause)
            clause = []


def _clause_denials(clause: list[str]) -> list[bool]:
    """A denial holds for the whole main part, its subject too. A contrast turns what follows it."""
    main, turned, turns = False, False, []
    for at, word in enumerate(clause):
        earlier = clause[:at]
        before = earlier[-1] if earlier else ""
        if _turns(word, earlier, turned):
            turned = not turned
        elif _denies(word) and not (word in ("no", "not") and before in ("with", "and")):
            main ^= not turned
        turns.append(turned)
    return [main != turn for turn in turns]


def _turns(word: str, earlier: list[str], turned: bool) -> bool:
    if not earlier:
        return word == "without"
    before = earlier[-1]
    if word in _words("contrasts") or (before, word) in (("instead", "of"), ("rather", "than")):
        return True
    if word in ("no", "not", "never") and before in ("with", "and"):
        return True
    if word == "not":  # "tabs not spaces", unlike "must not"
        return before not in _words("auxiliaries") and len(earlier) > 1
    if before == "replaced":
        return "was" not in earlier and "is" not in earlier
    if word == "from":
        return not _words("moves").isdisjoint(earlier)
    if turned:
        return (word == "to" and "from" in earlier) or (word == "with" and "replaced" in earlier)
    return (
        word in ("over", "to")
        and before not in _words("prefers")
        and not _words("prefers").isdisjoint(earlier)
    )


def _words(name: str) -> frozenset[str]:
    return word_set("relation", "words", name)
