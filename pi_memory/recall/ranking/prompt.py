"""Takes a prompt apart, so that a pasted log or a long preamble does not drown the question."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pi_memory.recall.ranking.reply import accepted
from pi_memory.recall.ranking.steps import ordered_in
from pi_memory.text.normalise import sentences
from pi_memory.text.pastes import paragraphs
from pi_memory.text.terms import terms
from pi_memory.text.word_lists import pattern

_SHORT_CHARS = 240
_QUESTION_CHARS = 80
_PART_CHARS = 400
_LINE_CHARS = 200
# People ask before what they paste, or after it. Only this much of each end is read.
_END_CHARS = 20_000
_MOST_PARTS = 4
_MOST_TERMS = 64

_FRAME = re.compile(r"""\s+(?:at |File "|from \S+:\d|\d+: |\S+:\d)|\s*(?:#\d+ |\d+ {2}|\d* *\|)""")


class Prompt(NamedTuple):
    # What the person wrote, without what they pasted.
    said: str
    # The pieces that are embedded one by one. What was said comes first.
    parts: tuple[str, ...]
    terms: tuple[str, ...]
    # Whether the last part holds pasted text.
    has_paste: bool = False
    # Whether the agent's offer stands in for a reply that accepted it.
    accepts: bool = False
    # The steps that it orders, such as a commit.
    steps: tuple[str, ...] = ()

    @property
    def is_question(self) -> bool:
        """Whether it is a short question that one fact can answer."""
        asks = pattern("ranking", "prompt", "asks").match(self.said)
        return bool(asks) and len(self.said) <= _QUESTION_CHARS and not self.accepts


def read(text: str, preceding: str = "") -> Prompt:
    """`preceding` is what the agent had just said."""
    start = 0
    while preamble := pattern("ranking", "prompt", "preamble").match(text, start):
        start = preamble.end()
    text = text[start:].strip()
    if meant := accepted(text, preceding):
        parts = tuple(filter(None, meant))
        said = "\n".join(parts)
        return Prompt(said, parts, _distinct(terms(said)), accepts=True, steps=ordered_in(said))
    prompt = _taken_apart(text)
    return prompt._replace(steps=ordered_in(prompt.said))


def _taken_apart(text: str) -> Prompt:
    if len(text) <= _SHORT_CHARS and "\n" not in text:
        return Prompt(text, (text,), _distinct(terms(text)))
    if len(text) > 2 * _END_CHARS:
        text = f"{text[:_END_CHARS]}\n\n{text[-_END_CHARS:]}"
    found = list(paragraphs(text))
    prose = [line for each in found for line in (*each.before, *each.after) if line.strip()]
    said = _ends(_pieces(prose), _MOST_PARTS)
    gist = _gist([line for each in found for line in each.pasted if any(map(str.isalnum, line))])
    parts = said
    if gist:
        parts = [*said, " ".join((*said[-1:], *gist))]
    elif len(said) > 1:
        parts = [*said, text[: 2 * _PART_CHARS]]
    words = terms(" ".join((*said[-1:], *said[:-1], *gist)) or text)
    return Prompt("\n".join(said), tuple(parts or [text]), _distinct(words), bool(gist))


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
    pieces = [
        sentence[start : start + _PART_CHARS]
        for line in lines
        for sentence in sentences(line)
        for start in range(0, len(sentence), _PART_CHARS)
    ]
    runs: list[str] = []
    for sentence in pieces[1:-1]:
        if runs and len(runs[-1]) + len(sentence) < _PART_CHARS:
            runs[-1] += f" {sentence}"
        else:
            runs.append(sentence)
    return [pieces[0], *runs, *pieces[1:][-1:]]


def _ends(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most else [*items[: most // 2], *items[-(most // 2) :]]


def _distinct(words: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(words))[:_MOST_TERMS]
