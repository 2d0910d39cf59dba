"""Where a phrase may begin and end: at a word, or at a part of an identifier or path.

Tombstones hold hashes of `pieces`, so its result never changes. `parts` only says where else to
look, and may.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote

from pi_memory.text.normalise import CJK, fold

# These scripts put no space between words, so a phrase may start at any character.
_UNSPACED = f"{CJK}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# Not `\W`, which would split a word at each vowel sign of Hindi.
_SYMBOLS = (
    r"!-/:-@\[-`{-~" "\u00a1-\u00bf\u0964\u2010-\u2bff\u3000-\u303f\ufe0f\U0001f000-\U0001faff"
)
# A short flag keeps its case, and "don't" holds no Don.
_PIECE = re.compile(rf"(?<!\S)-[A-Z]\b|[^\s{_SYMBOLS}{_UNSPACED}]+(?:'t\b)?|.")
_FLAG = re.compile(r"(?<!\S)(-[A-Z])\b")
_JOINTS = ("_", "-", ".", "+")

_NAME = re.compile(r"\w[\w.+-]{2,118}\w")
_JOINT = re.compile(r"[_.+-]+")
# In the shape of a word, which has "A" for a capital, "0" for a digit and "a" for the rest.
_SEAM = re.compile(r"(?<=[a0])(?=A)|(?<=A)(?=Aa)|(?<=[aA])(?=0+$|0{4})|(?<=0{4})(?=a)|(?:^0+)(?=a)")
_LONGEST_RUN = 6
# Capitals or digits inside these join nothing: there is no Java in JavaScript.
_ONE_WORD = re.compile(
    r"[\da-f]+|(?:Ma?c|De|Le|La|Di|i|e)[A-Z][a-z]+|(?:Java|Type|Coffee)Script|Git(?:Hub|Lab)"
    r"|(?:Postgre|My|No)SQL|GraphQL|macOS|YouTube|LinkedIn|PayPal|PowerShell|WordPress"
)


def pieces(text: str) -> list[str]:
    """Each run of letters and digits, each symbol and each space, in lower case."""
    spans = _FLAG.split(" ".join(fold(text).split()))
    spans[::2] = map(str.casefold, spans[::2])
    return _PIECE.findall("".join(spans))


def spellings(phrase: str) -> list[list[str]]:
    """Its pieces as written, and as an identifier or an address would join its words."""
    written = pieces(phrase)
    if " " not in written or not all(it == " " or it.isalnum() for it in written):
        return [written]
    found = [written, *(pieces("".join(written).replace(" ", joint)) for joint in _JOINTS)]
    joined = pieces("".join(written).replace(" ", ""))
    # With no seam it may be another word: there is no Lin Ting in "linting".
    return [*found, joined] if len(joined) > 1 else [*found, ["@", *joined], [*joined, "@"]]


def parts(text: str) -> Iterator[str]:
    """What names such as `getEveNotes`, `eve2024` and `Ann%20Lee` are made of, singly and in runs.

    A run comes as it would be written with underscores and, within one word, without.
    """
    plain = unescaped(text)
    for name in set(_NAME.findall("_".join(plain.split()))):
        cut = [_at_seams(word) for word in _JOINT.split(name)]
        if plain != fold(text) or any(len(word) > 1 for word in cut):
            yield from _runs([part for word in cut for part in word], "_")
            yield from (run for word in cut for run in _runs(word, ""))


def unescaped(text: str) -> str:
    """Folded, and with what a URL spells with percent signs written out."""
    return fold(unquote(text))


def _at_seams(word: str) -> list[str]:
    if (word.isalpha() and word[1:].islower()) or _ONE_WORD.fullmatch(word):
        return [word]
    shape = "".join("A" if it.isupper() else "0" if it.isdigit() else "a" for it in word)
    bounds = (0, *(seam.end() for seam in _SEAM.finditer(shape)), len(word))
    return [word[start:end] for start, end in pairwise(bounds)]


def _runs(found: list[str], joint: str) -> Iterator[str]:
    for start in range(len(found)):
        ends = range(start + 1, min(len(found), start + _LONGEST_RUN) + 1)
        yield from (joint.join(found[start:end]).casefold() for end in ends)
