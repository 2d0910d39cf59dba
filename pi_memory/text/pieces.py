"""Where a phrase may begin and end: at a word, or at a part of an identifier or path.

Tombstones hold hashes of `pieces`, so its result never changes. `parts` only says where else to
look, and may.
"""

import re
from collections.abc import Iterator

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
_JOINTS = ("_", "-", ".", "")

_COMPOUND = re.compile(r"\b(?=\w*?(?:[a-z][A-Z\d]|[A-Z]{2}[a-z]))\w{4,80}\b")
_SEAM = re.compile(r"_|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[^\W\d])(?=\d+$)")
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
    """Its pieces as written, and as an identifier would join its words."""
    written = pieces(phrase)
    if " " not in written or not all(it == " " or it.isalnum() for it in written):
        return [written]
    return [written, *(pieces("".join(written).replace(" ", joint)) for joint in _JOINTS)]


def parts(text: str) -> Iterator[str]:
    """What names such as `getEveNotes` and `eve2024` are made of, singly and in runs."""
    for name in set(_COMPOUND.findall(fold(text))):
        for word in name.split("_"):
            found = [] if _ONE_WORD.fullmatch(word) else _SEAM.split(word)
            for start in range(len(found)):
                ends = range(start + 1, len(found) + 1)
                yield from ("".join(found[start:end]).casefold() for end in ends)
