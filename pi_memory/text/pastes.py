"""Tells what a person wrote from what they pasted: code, logs, traces and quotations."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pi_memory.text.terms import in_latin_script

_LINE_CHARS = 400
_PLAIN_SHARE = 0.7
# Compilers underline with tildes, so those count as a fence only at the start of a line.
_FENCED = r"```[^\s`]*(.*?)(?:```|\Z)|^~~~\w*[ \t\r]*$(.*?)(?:^~~~[ \t\r]*$|\Z)"
_MACHINE_LINE = r"""^(\ {4}|\t)(?!\s*([-*]|\d+\.)\ )|\S\ {4,}\S|[;{]\s*$|^\s*+(
    [>$➜❯│|⎿⏺●+{}<\[]|[\])]+[;,]?$|\#+\ |\#\d+\ |//|/\*|--|@@\ |/[\w:-]+$|[^\w\s]{3}[\W\d]*$
    |traceback\b|during\ handling|caused\ by|exception\ in\ thread|thread\ '.*'\ panicked
    |file\ ".*",\ line\ \d|at\ \S+\ ?\(|(at|from)\ \S+:\d|\S+:\d+[:)]|\S+\.\w{1,4}:\d|goroutine\ \d
    |\.\.\.\ \d+\ more|\d+:\ +\S+$|\d+\ *\||diff\ --git|npm\ (err|warn)|"[\w-]+":\ |note:\ run\ with
    |[\w.$]*(error|exception|warning|fatal|panic|hint)\w*(\[\w+\]|\ \w+\d)?(\s?[:(]|$)
    |\d{2,4}[-:/]\d\d|\w{3}\ +\d+\ \d\d:\d\d:\d\d|(\d{1,3}\.){3}\d{1,3}\ -\s
    |(?-i:(INFO|WARN|WARNING|ERROR|DEBUG|FATAL|PASS|FAIL|FAILED)\b|E\ {3}|[A-Z]{4,5}\ .*=))"""
_PLAIN_WORD = r"""[("'`]?(?:[^\W\d_]+(?:['’-][^\W\d_]+)*|\d{1,4})[)"'`]?[,.:;?!]*"""


class Paragraph(NamedTuple):
    """Its lines. A sentence in the middle of a log is part of the log."""

    before: list[str]
    pasted: list[str]
    after: list[str]
    fenced: bool = False


def paragraphs(text: str) -> Iterator[Paragraph]:
    """A fenced block is one paragraph, all of it pasted."""
    alone = "\n" not in text.strip()
    for number, section in enumerate(re.split(_FENCED, text, flags=re.DOTALL | re.MULTILINE)):
        if section and number % 3:
            yield Paragraph([], section.splitlines(), [], fenced=True)
        elif section:
            for part in re.split(r"\n\s*\n", section.strip("\r\n")):
                yield _parted(part.splitlines(), alone)


def prose(text: str) -> str:
    """The text without what was pasted into it."""
    written = ("\n".join((*each.before, *each.after)) for each in paragraphs(text))
    return "\n\n".join(filter(None, written)).strip()


def _parted(lines: list[str], alone: bool) -> Paragraph:
    starts = (line[:_LINE_CHARS].rstrip() for line in lines)
    # A line that is typed alone may be all names and flags, and still be the person's own.
    pasted = [
        number
        for number, line in enumerate(starts)
        if _machine_line().search(line) or not (alone or _reads_as_words(line))
    ]
    if not pasted:
        return Paragraph(lines, [], [])
    end = pasted[-1] + 1
    while end < len(lines) and lines[end].startswith(" "):  # as the source line under a frame
        end += 1
    return Paragraph(lines[: pasted[0]], lines[pasted[0] : end], lines[end:])


def _reads_as_words(line: str) -> bool:
    if len(in_latin_script(line)) < len(line) * _PLAIN_SHARE:
        return True
    words = re.sub(r"`[^`]+`", "code", line).lstrip("-*• ").split()
    plain = sum(1 for word in words if re.fullmatch(_PLAIN_WORD, word))
    # One name in a short request, as in "fix src/app.py", does not make it output.
    return plain > 0 and plain + 1 >= len(words) * _PLAIN_SHARE


@cache
def _machine_line() -> re.Pattern[str]:
    return re.compile(_MACHINE_LINE, re.VERBOSE | re.IGNORECASE)
