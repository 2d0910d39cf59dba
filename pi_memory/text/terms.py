"""The terms by which a text is indexed and searched.

A term holds no whitespace, and of ASCII only lower-case letters, digits and `_+#`.
Stores hold terms, so a change to the result needs a reindex.
"""

import re
import unicodedata
from functools import lru_cache

from pi_memory.text.normalise import fold

# Hashes and blobs are told apart by their start.
TERM_CHARS = 64

_HIRAGANA = "\u3041-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HANGUL = "\uac00-\ud7af"
_THAI_AND_LAO = "\u0e01-\u0eff"
_UNSPACED = _HIRAGANA + _KATAKANA + _HAN + _HANGUL + _THAI_AND_LAO
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
# `\w` leaves out the combining marks that Indic, Hebrew and Arabic words are spelled with.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0970-\u0dff"

_SHAPE = r"{0}+(?:(?:[-./\\'@]|::){0}+)*(?:\+\+(?!\w)|#(?!\w))?"
_ASCII_TOKEN = re.compile(_SHAPE.format(r"\w"), re.ASCII)
_SPACED_TOKEN = _SHAPE.format(f"(?:[^\\W{_UNSPACED}]|[{_MARKS}])")
_TOKEN = f"[{_UNSPACED}]+|[{_EMOJI}]|{_SPACED_TOKEN}"
_PATH_STEP = re.compile(r"[/\\]|::")
_JOINT = re.compile(r"[-._@]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_VOWEL = re.compile("[aeiouy]")

_STOP_WORDS = """
    a about above after again all also am an and any are aren't as at be because been before being
    below between both but by can can't cannot could couldn't did didn't do does doesn't doing don't
    down during each few for from further had hadn't has hasn't have haven't having he her here hers
    him his how i if in into is isn't it its itself just let me more most my no nor not now of off
    on once only or other our ours out over own please same she should shouldn't so some such than
    that the their theirs them then there these they this those through to too under until up us
    very was wasn't we were weren't what when where which while who whom why will with won't would
    wouldn't you your yours
    的 了 是 在 和 与 或 我 你 他 她 它 们 这 那 吗 呢 吧 啊 请 把 被 就 都 也 还 个 么 什 怎 应 该
    我们 你们 这个 那个 什么 怎么 如何 应该 可以 一个 一下 帮我 是否 需要 请问 哪个 哪些
"""
STOP_WORDS = frozenset(_STOP_WORDS.replace("'", "").split())
# Letters outside the Latin alphabets, with the punctuation that goes with them.
_OTHER_SCRIPT = "[\u0370-\u1dff\u2e80-\ud7ff\uf900-\ufdff\uff00-\uffef\U00020000-\U0003ffff]+"


def terms(text: str, *, stop_words: bool = False) -> list[str]:
    """The terms of a text, in order.

    Stop words are left out unless they are asked for or the text has nothing else. Index with
    them, so that a query such as `NOT` finds the records that say it.
    """
    tokens = _ASCII_TOKEN.findall(text) if text.isascii() else _any_token().findall(fold(text))
    analysed = [_cached(token) if len(token) <= TERM_CHARS else _analyse(token) for token in tokens]
    if not stop_words and (content := [term for _, kept in analysed for term in kept]):
        return content
    return [term for every, _ in analysed for term in every]


def is_unspaced(term: str) -> bool:
    """Whether a term is a character or pair from a script that is written without spaces."""
    return not term.isascii() and _unspaced().match(term) is not None


def is_stop_term(term: str) -> bool:
    return term in STOP_WORDS or (is_unspaced(term) and _is_grammar(term))


def _analyse(token: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Every term of a token, and those of them that are not stop words."""
    if is_unspaced(token):
        grams = _grams(token)
        return grams, tuple(gram for gram in grams if not _is_grammar(gram))
    words = [_plain(word) for word in _words(token)]
    return (
        tuple(stem(word) for word in words if word),
        tuple(stem(word) for word in words if word and word not in STOP_WORDS),
    )


_cached = lru_cache(maxsize=16_384)(_analyse)


def _words(token: str) -> list[str]:
    """A path or identifier whole, then its parts. `userId` and `user_id` are one whole."""
    steps = _PATH_STEP.split(token)
    found = [_whole(_JOINT.split("_".join(steps)))] if len(steps) > 1 else []
    for step in steps:
        parts = [part for piece in _JOINT.split(step) for part in _HUMP.split(piece) if part]
        if len(parts) > 1:
            found.append(_whole(parts))
        found += parts
    return found


def _whole(parts: list[str]) -> str:
    # Digits stay apart: 1.23 is not 12.3.
    return "".join(
        f"_{part}" if at and part[:1].isdigit() else part for at, part in enumerate(parts)
    )


def _plain(word: str) -> str:
    """In lower case, without a clitic or a Latin letter's accents."""
    word = word.casefold()
    if "'" in word:
        word = re.sub(r"'(?:s|d|ll|m|re|ve)$|^(?:[cdjlmnst]|qu)'|'", "", word)
    if not word.isascii():
        word = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
    return word[:TERM_CHARS]


def stem(word: str) -> str:
    """Drop English inflection, so that `caches`, `cached` and `caching` meet."""
    if len(word) < 4 or not (word.isascii() and word.isalpha()) or word in STOP_WORDS:
        return word
    root = word
    if root.endswith(("ies", "ied")) and len(root) > 4:
        root = root[:-3] + "y"
    elif root[-1] == "s" and not root.endswith(("ss", "us", "sis")):
        root = root[:-1]
    root = _without_tense(root)
    if len(root) > 7 and root.endswith(("ation", "ment")):
        root = root[:-3] if root[-1] == "n" else root[:-4]
    if len(root) > 3 and root[-1] == "e" and root[:-1] not in STOP_WORDS:
        root = root[:-1]
    return root


def _without_tense(word: str) -> str:
    root = word.removesuffix("ing") if word[-1] == "g" else word.removesuffix("ed")
    if root == word or word.endswith("eed") or not _VOWEL.search(root):
        return word
    if len(root) < 3 or root in STOP_WORDS:
        return root + "e"
    doubled = len(root) > 3 and root[-1] == root[-2] and root[-1] not in "aeiouflsz"
    return root[:-1] if doubled else root


def _grams(run: str) -> tuple[str, ...]:
    """Each character and each pair, since word boundaries are not written."""
    found = []
    for at, character in enumerate(run):
        found.append(character)
        if at + 1 < len(run):
            found.append(run[at : at + 2])
    return tuple(found)


def _is_grammar(gram: str) -> bool:
    """Kana spell sounds: one alone, or hiragana without a kanji before it, is rarely a word."""
    first = gram[0]
    if gram in STOP_WORDS or "\u3041" <= first <= "\u309f":
        return True
    if len(gram) == 1:
        return first <= "\u30ff" and first != "\u3005"
    return "\u30a1" <= first <= "\u30ff" and "\u3041" <= gram[1] <= "\u309f"


# These two take milliseconds to compile, and ASCII text needs neither.
@lru_cache(maxsize=1)
def _any_token() -> re.Pattern[str]:
    return re.compile(_TOKEN)


@lru_cache(maxsize=1)
def _unspaced() -> re.Pattern[str]:
    return re.compile(f"[{_UNSPACED}]")


def has_other_script(text: str) -> bool:
    return not text.isascii() and re.search(_OTHER_SCRIPT, text) is not None


def in_latin_script(text: str) -> str:
    """The text without the scripts that a model of English cannot read."""
    return text if text.isascii() else " ".join(re.sub(_OTHER_SCRIPT, " ", text).split())
