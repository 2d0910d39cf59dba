"""Takes a prompt apart, so that a pasted log or a long preamble does not drown the question."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pi_memory.text.terms import terms

_SHORT_CHARS = 240
_PART_CHARS = 400
_LINE_CHARS = 200
# People ask before what they paste, or after it. Only this much of each end is read.
_END_CHARS = 20_000
_MOST_PARTS = 4
_MOST_TERMS = 64
_PROSE_SHARE = 0.7

_WORD = re.compile(r"""[("'`]?(?:[^\W\d_]+(?:['’-][^\W\d_]+)*|\d{1,4})[)"'`]?[,.:;?!]*""")
_FENCE = re.compile(r"```[^\s`]*")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])")
_FRAME = re.compile(r"""\s+(?:at |File "|from \S+:\d|\d+: |\S+:\d)|\s*(?:#\d+ |\d+ {2}|\d* *\|)""")
_MACHINE_START = re.compile(
    r"Traceback|During handling|Caused by|[\w.]*(?:Error|Exception)\b.*:|[$>\[{]"
    r"|(?:error|warning|fatal|panic|note)\b\S*:|npm (?:ERR|WARN|error|warn)"
    r"|(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAIL|FAILED)\b"
)
# Letters outside the Latin alphabets, with the punctuation that goes with them.
_OTHER_SCRIPT = "[\u0370-\u1dff\u2e80-\ud7ff\uf900-\ufdff\uff00-\uffef\U00020000-\U0003ffff]+"


class Prompt(NamedTuple):
    # What the person wrote, without what they pasted.
    said: str
    # The pieces that are embedded one by one. What was said comes first.
    parts: tuple[str, ...]
    terms: tuple[str, ...]
    # Whether the last part holds pasted text.
    has_paste: bool = False


def read(text: str) -> Prompt:
    text = text.strip()
    if len(text) <= _SHORT_CHARS and "\n" not in text:
        return Prompt(text, (text,), _distinct(terms(text)))
    if len(text) > 2 * _END_CHARS:
        text = f"{text[:_END_CHARS]}\n\n{text[-_END_CHARS:]}"
    prose, pasted = _separate(text)
    said = _ends(_pieces(prose), _MOST_PARTS)
    gist = _gist(pasted)
    parts = said
    if gist:
        parts = [*said, " ".join((*said[-1:], *gist))]
    elif len(said) > 1:
        parts = [*said, text[: 2 * _PART_CHARS]]
    words = terms(" ".join((*said[-1:], *said[:-1], *gist)) or text)
    return Prompt("\n".join(said), tuple(parts or [text]), _distinct(words), bool(gist))


def has_other_script(text: str) -> bool:
    return not text.isascii() and re.search(_OTHER_SCRIPT, text) is not None


def in_latin_script(text: str) -> str:
    """The text without the scripts that a model of English cannot read."""
    return text if text.isascii() else " ".join(re.sub(_OTHER_SCRIPT, " ", text).split())


def _separate(text: str) -> tuple[list[str], list[str]]:
    """The lines of prose, and those of code or a program's output."""
    prose, pasted = [], []
    for at, section in enumerate(_FENCE.split(text)):
        for paragraph in _BLANK_LINE.split(section):
            lines = [line for line in paragraph.splitlines() if any(map(str.isalnum, line))]
            machine = [n for n, line in enumerate(lines) if at % 2 or not _is_prose(line)]
            # A sentence in the middle of a log is part of the log.
            start, end = (machine[0], machine[-1] + 1) if machine else (0, 0)
            prose += [*lines[:start], *lines[end:]]
            pasted += lines[start:end]
    return prose, pasted


def _is_prose(line: str) -> bool:
    line = line[:_PART_CHARS]
    if line.startswith("\t") or "   " in line or _MACHINE_START.match(line) or _FRAME.match(line):
        return False
    if not line.isascii() and len(in_latin_script(line)) < len(line) * _PROSE_SHARE:
        return True
    words = line.lstrip("-*# ").split()
    plain = sum(1 for word in words if _WORD.fullmatch(word))
    # One name in a short request, as in "fix src/app.py", does not make it output.
    return plain > 0 and plain + 1 >= len(words) * _PROSE_SHARE


def _gist(pasted: Sequence[str]) -> list[str]:
    """A trace states its error first or last, and its outer frames say where it was."""
    starts = [line[:_LINE_CHARS] for line in pasted]
    frames = [line for line in starts if _FRAME.match(line)]
    others = [line for line in starts if not _FRAME.match(line)]
    return [line.strip() for line in (*_ends(others, 6), *_ends(frames, 4))]


def _pieces(lines: Sequence[str]) -> list[str]:
    """Short prose whole. Of long prose, the first and last sentence apart from the runs between."""
    whole = " ".join(lines)
    if len(whole) <= _SHORT_CHARS:
        return [whole] if whole else []
    sentences = [
        sentence[start : start + _PART_CHARS]
        for line in lines
        for sentence in _SENTENCE_END.split(line)
        for start in range(0, len(sentence), _PART_CHARS)
    ]
    runs: list[str] = []
    for sentence in sentences[1:-1]:
        if runs and len(runs[-1]) + len(sentence) < _PART_CHARS:
            runs[-1] += f" {sentence}"
        else:
            runs.append(sentence)
    return [sentences[0], *runs, *sentences[1:][-1:]]


def _ends(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else [*items[: most // 2], *items[-(most // 2) :]]


def _distinct(words: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words))[:_MOST_TERMS]
