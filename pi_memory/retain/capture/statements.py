"""Picks out of a prompt the sentences that may hold beyond the task at hand.

Most of what people type is an order for now, a question or a paste, and most corrections settle
one step of one task. So a sentence needs wording that generalises, and is dropped on any doubt.
"""

import re
from itertools import dropwhile, islice

from msgspec import Struct

from pi_memory.judge.worth.signals import has_signal, signals_in, word_count
from pi_memory.model.enums import Decision
from pi_memory.model.inbox import Worth
from pi_memory.retain.capture.own_words import own_paragraphs
from pi_memory.text.normalise import fold, sentences
from pi_memory.text.word_lists import pattern

_SENTENCE_CHARS = 400
_MOST_STATEMENTS = 8
# An objection colours its own sentence and the next two.
_OBJECTION_REACH = 3


class Remark(Struct, frozen=True):
    """A statement, and the exact words that it was taken from."""

    text: str
    quote: str
    # The user was putting the agent right.
    corrects: bool
    # Its wording alone makes it a rule. Any other has to be judged worth keeping.
    explicit: bool

    def passes(self, worth: Worth) -> bool:
        if self.explicit:
            return worth.decision is not Decision.REJECT
        return worth.decision is Decision.CANDIDATE


def statements_in(prompt: str) -> list[Remark]:
    found: list[Remark] = []
    since_objection = _OBJECTION_REACH
    for paragraph in own_paragraphs(prompt):
        parts = sentences(paragraph)
        while parts:
            quote = parts.pop(0)
            since_objection = 0 if _has("objects", quote) else since_objection + 1
            objected = since_objection < _OBJECTION_REACH
            text = _tidy(quote)
            if len(text) > _SENTENCE_CHARS or (explicit := _lasts(text, objected)) is None:
                continue
            if parts and _completes(text, following := _tidy(parts[0])):
                text, quote = f"{text} {following}", _span(paragraph, quote, parts.pop(0))
            found.append(Remark(text, quote, objected or _has("objects", text), explicit))
    return found[:_MOST_STATEMENTS]


def objections_in(prompt: str) -> list[Remark]:
    """What a prompt says from its first objection on, whether or not it is meant to last."""
    rest = dropwhile(lambda quote: not _has("objects", quote), own_sentences(prompt))
    return [
        Remark(text, quote, corrects=True, explicit=False)
        for quote in islice(rest, _OBJECTION_REACH)
        if len(quote) <= _SENTENCE_CHARS and word_count(text := _tidy(quote)) >= 2
        if not has_signal(text, "question") and not _has("this_once", text)
    ]


def own_sentences(prompt: str) -> list[str]:
    return [part for paragraph in own_paragraphs(prompt) for part in sentences(paragraph)]


def _lasts(text: str, objected: bool) -> bool | None:
    """True if the wording makes it a rule, False if it may be one, None if it is not."""
    # Most sentences end here, before the costlier search for every signal.
    signs = ("of_the_project", "chooses", "obliges")
    if not (objected or has_signal(text, "standing", "asks_to_keep") or _has_any(signs, text)):
        return None
    signals = signals_in(text)
    if word_count(text) < 2 or "question" in signals or _has("this_once", text):
        return None
    if _has("reports", text) or _has("hedged", text):
        return None
    if "asks_to_keep" in signals:
        return True
    # "Never do that" means nothing in another conversation.
    points = _has("this_thing", " ".join(text.split()[:4]))
    if "standing" in signals or _has("of_the_project", text) or _has("chooses", text):
        if points:
            return False if word_count(text) > 6 else None
        # "Use a map instead of the loop" is an order for now, unless it puts the agent right.
        corrects = _has("chooses", text) and not _has("one_case", text)
        return corrects or _has("commands", text) or _has("of_the_project", text)
    if points or "passing" in signals:
        return None
    general = (
        "obliges" in signals
        or "general" in signals
        or "states_fact" in signals
        or "convention" in signals
    )
    return False if _has("obliges", text) or (objected and general) else None


def _completes(text: str, following: str) -> bool:
    """Whether the next sentence gives the reason for this one, or what to do instead."""
    if len(following) > _SENTENCE_CHARS or not _has("elaborates", following):
        return False
    signals = signals_in(following)
    forbids = text.lower().startswith(("no ", "don", "do not", "never", "stop", "avoid"))
    explains = following.lower().startswith(("because", "otherwise"))
    return (forbids or explains) and not ("question" in signals or "passing" in signals)


def _tidy(sentence: str) -> str:
    return _pattern("filler").sub("", _pattern("swearing").sub("", sentence)).strip()


def _span(paragraph: str, first: str, last: str) -> str:
    start = paragraph.index(first)
    return paragraph[start : paragraph.index(last, start + len(first)) + len(last)]


def _has(name: str, text: str) -> bool:
    return _pattern(name).search(fold(text)) is not None


def _has_any(names: tuple[str, ...], text: str) -> bool:
    return any(_has(name, text) for name in names)


def _pattern(name: str) -> re.Pattern[str]:
    return pattern("capture", "patterns", name)
