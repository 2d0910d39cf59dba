"""When two texts are the same statement.

Tombstones hold hashes of `words`, and the text behind them is gone. A change to its result needs
a new NORMALISER number, with this version kept for the tombstones that name it.
"""

import hashlib
import re
import unicodedata

NORMALISER = 1

CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")

_WORD = re.compile(f"[{CJK}]|[^\\s{CJK}。、]+")
_OPENERS = "\"'`*([{«“‘「『"
_CLOSERS = "\"'`*)]}»”’」』.,;:!?"
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,3}[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+|(?<=[。！？])|\n")


def fold(text: str) -> str:
    """One spelling for characters that look alike, without those that cannot be seen."""
    if text.isascii():
        return text
    return INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).replace("’", "'")


def words(text: str) -> list[str]:
    """The words of a statement. `C++` is not `C`, `-f` is not `-F`, and `>=` is not `<=`."""
    text = fold(text)
    if bullet := _BULLET.match(text):
        text = text[bullet.end() :]
    found = []
    for raw in _WORD.findall(text):
        word = raw.lstrip(_OPENERS).rstrip(_CLOSERS)
        if word:
            found.append(word if word[0] == "-" else word.casefold())
        elif raw.strip("`") in ("*", ".", ".."):
            found.append(raw.strip("`"))
    return found


def normalise(text: str) -> str:
    return " ".join(words(text))


def sentences(text: str) -> list[str]:
    """Split at sentence ends and line ends."""
    return [part for raw in _SENTENCE_END.split(text) if (part := raw.strip())]


def text_key(text: str) -> str:
    return hashlib.sha256(normalise(text).encode(errors="replace")).hexdigest()[:24]
