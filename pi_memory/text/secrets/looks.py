"""How much a name or a value looks like that of a secret, whatever stands around it."""

import re
from enum import IntEnum, auto
from functools import cache, lru_cache

from pi_memory.text.terms import STOP_WORDS
from pi_memory.text.word_lists import pattern, word_set

COMMIT_DIGITS = 40


class Name(IntEnum):
    OTHER = 0
    MAYBE = auto()
    SECRET = auto()
    PASSWORD = auto()


class Look(IntEnum):
    """The surer a place is to hold a secret, the less its value needs to look like one."""

    HARMLESS = 0  # true, 5433, $TOKEN, src/app.py
    REFERENCE = auto()  # settings.api_key
    COMMON = auto()  # production
    INFLECTED = auto()  # mirrored, morning
    WORD = auto()  # marmalade
    JOINED = auto()  # maple-otter-violin
    MIXED = auto()  # hunter22, a commit hash
    OPAQUE = auto()  # a key, or a password made to satisfy a policy


def rule(table: str, name: str, *, cased: bool = False) -> re.Pattern[str]:
    return pattern("secrets", table, name, re.ASCII if cased else re.IGNORECASE)


@lru_cache(maxsize=8)
def has_stem(text: str) -> bool:
    """Whether a secret-like name may be in it. Several finders ask this of each line."""
    # Ignoring case would take several times as long.
    return pattern("secrets", "names", "stems", re.NOFLAG).search(text.lower()) is not None


def listed_words(name: str) -> frozenset[str]:
    return word_set("secrets", "words", name)


@cache
def _grammar() -> frozenset[str]:
    return STOP_WORDS | listed_words("grammar")


def is_grammar(word: str) -> bool:
    return word.lower().replace("'", "") in _grammar()


@lru_cache(maxsize=4096)
def name_of(name: str) -> Name:
    """What the last secret-like part of a name says, unless a later part takes it back."""
    if not rule("names", "stems").search(name):
        return Name.OTHER
    humps = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", name)
    parts = re.findall(r"[^\W\d_]+", humps.lower())
    found, most = Name.OTHER, Name.PASSWORD
    for at in reversed(range(len(parts))):
        part = parts[at]
        found = max(found, min(most, _part(part, parts[at - 1] if at else "", name.isupper())))
        if parts[at - 1 : at + 1] == ["secret", "id"]:
            return max(found, Name.MAYBE)
        if part in listed_words("about"):
            break
        if not (name.isupper() or part in listed_words("stages")):
            most = Name.MAYBE
    return found


def _part(part: str, before: str, shouted: bool) -> Name:
    if part in ("key", "pass") and before in listed_words("not_locks"):
        return Name.OTHER
    if rule("names", "password").fullmatch(part):
        return Name.PASSWORD
    if rule("names", "secret").fullmatch(part):
        return Name.SECRET
    if part == "key" and before and (shouted or before in listed_words("locks")):
        return Name.SECRET
    return Name.MAYBE if rule("names", "maybe").fullmatch(part) else Name.OTHER


def look_of(value: str) -> Look:
    value = value[:300].replace("\0", "")
    if " " in value.strip():
        if _is("stand_in", value):
            return Look.HARMLESS
        return Look.JOINED if is_phrase(value) else Look.WORD
    lowered = value.lower()
    if len(value) < 3 or lowered in listed_words("literals") or is_grammar(value):
        return Look.HARMLESS
    if any(_is(kind, value) for kind in ("stand_in", "amount", "place")):
        return Look.HARMLESS
    if is_password_like(value):
        return Look.OPAQUE
    if _is("call", value):
        return Look.REFERENCE
    if any(map(is_random, re.findall(r"[A-Za-z0-9]{8,}", value))):
        return Look.OPAQUE
    return _spelled_look(value[:80])


def _spelled_look(value: str) -> Look:
    lowered = value.lower()
    if _is("reference", value) or _is("mailbox", value):
        return Look.REFERENCE
    if lowered in listed_words("common") or _is("describes", lowered):
        return Look.COMMON
    if _is("inflected", lowered):
        return Look.INFLECTED
    bare = rule("values", "term").sub("", value)
    if len(value) >= 6 and re.search(r"\d|\w[!#$%^&*@]\w", bare):
        return Look.MIXED
    if bare != value and len(bare) < 8:
        return Look.COMMON
    return Look.JOINED if _is("joined", value) else Look.WORD


def is_phrase(value: str) -> bool:
    """Several words with nothing to make them a sentence."""
    words = value.split()
    if len(words) < 3 or not all(word.isalnum() and not is_grammar(word) for word in words):
        return False
    return sum(look_of(word) < Look.INFLECTED for word in words) <= len(words) / 3


def is_nonsense(value: str) -> bool:
    """Words joined together, of which none is of the kind that things are named with."""
    parts = re.split("[-._+]", value)
    unusual = (look_of(part) > Look.COMMON and not name_of(part) for part in parts)
    return look_of(value) is Look.JOINED and all(unusual)


def is_random(run: str) -> bool:
    """Whether letters and digits spell too little to be a name. Hexadecimal is judged apart."""
    if len(run) < 8 or rule("values", "hex").fullmatch(run):
        return False
    run = run[:200]
    if run.isalpha() and (run.islower() or run.isupper()):
        vowels = len(re.findall("(?i)[aeiou]", run))
        return len(run) >= 16 and vowels < 0.25 * len(run) and not _can_be_said(run)
    pieces = _pieces(rule("values", "term").sub("", run) if len(run) < 16 else run)
    if len(pieces) < (5 if len(run) < 16 else 6):
        return len(run) >= 16 and len(pieces) >= 3 and _spelled_share(pieces) < 0.25
    return _spelled_share(pieces) < (0.6 if len(pieces) > len(run) / 3 else 0.4)


def is_password_like(value: str) -> bool:
    if not 7 <= len(value) <= 100 or _is("mailbox", value):
        return False
    if _is("made_up", value) or _is("grouped", value):
        return True
    if re.fullmatch(r"[A-Za-z0-9@$!_-]+", value) and not re.fullmatch("[0-9a-f-]+", value.lower()):
        swapped = rule("values", "leet", cased=True).findall(rule("values", "term").sub(" ", value))
        letters = sum(map(str.isalpha, value))
        if len(swapped) >= 2 and letters >= len(value) / 2 and not re.search("[0-9a-f]{7}", value):
            return True
    # Made by a generator. A regular expression is as dense, but has ranges and escapes.
    return (
        len(value) >= 10
        and all(re.search(it, value) for it in ("[a-z]", "[A-Z]", r"\d", r"\w.*[!@#$%^&*~].*\w"))
        and not re.search(r"""a-z|0-9|[\\"'`]|\$\{|://|\.\.|%[0-9A-F]{2}.*%[0-9A-F]{2}""", value)
        and _spelled_share(_pieces(value)) < (0.35 if len(value) < 16 else 0.5)
    )


def is_digest(line: str, start: int, end: int) -> bool:
    """Whether what stands there is said to be a hash or an id, or is a commit in talk of git."""
    if rule("values", "digest").search(line[max(0, start - 30) : start]):
        return True
    if not rule("values", "hex").fullmatch(line, start, end):
        return False
    around = line[max(0, start - 100) : end + 100]
    return end - start <= 12 or (
        end - start == COMMIT_DIGITS and rule("values", "of_git").search(around) is not None
    )


def _pieces(run: str) -> list[str]:
    return re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run)


def _spelled_share(pieces: list[str]) -> float:
    """A number counts once, or a date would make any name look random."""
    whole = sum(1 if piece.isdigit() else len(piece) for piece in pieces)
    return sum(len(piece) for piece in pieces if _can_be_said(piece)) / max(whole, 1)


def _can_be_said(piece: str) -> bool:
    if piece.isdigit() or len(piece) < 3:
        return piece in ("Id", "To", "Of", "In", "Is", "On", "By", "At", "is", "to", "on")
    return bool(re.search("(?i)[aeiouy]", piece)) and not re.search(
        "(?i)[^aeiouy]{5}|q[^ul]|[jvxz][^aeiouyptc]|[^aeiounbdy][jxz]", piece
    )


def _is(kind: str, value: str) -> bool:
    return rule("values", kind, cased=True).fullmatch(value) is not None
