"""Picks out of a prompt the sentences that are plainly a rule.

People seldom word a lasting point as one. Those are for the agent to write, since it sees the
conversation, so a sentence is dropped here on any doubt.
"""

import re
from collections.abc import Iterable
from itertools import dropwhile, islice

from msgspec import Struct

from pi_memory.judge.retraction import retraction_in
from pi_memory.judge.support import bearing_on, has, is_bullet
from pi_memory.judge.worth.signals import has_signal, signals_in, word_count
from pi_memory.retain.capture.own_words import own_paragraphs
from pi_memory.text.normalise import fold, sentences
from pi_memory.text.word_lists import pattern

# So much prose may be a paste that nothing marks. Its sender speaks before it and after it.
_PROMPT_CHARS = 2_000
_PARAGRAPH_CHARS = 600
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


def statements_in(prompt: str) -> list[Remark]:
    found: list[Remark] = []
    since_objection = _OBJECTION_REACH
    own = list(own_paragraphs(prompt))
    if sum(map(len, own)) > _PROMPT_CHARS:
        own = [end for end in own[:1] + own[1:][-1:] if len(end) <= _PARAGRAPH_CHARS]
    every = _sentences_of(own)
    for paragraph in own:
        parts = sentences(paragraph)
        while parts:
            quote = parts.pop(0)
            since_objection = 0 if _has("objects", quote) else since_objection + 1
            objected = since_objection < _OBJECTION_REACH
            text = _tidy(quote)
            if len(text) > _SENTENCE_CHARS or not _is_rule(text, quote, objected):
                continue
            qualified = bearing_on(every, number := every.index(quote))
            if parts and _completes(text, following := _tidy(parts[0])):
                text, quote = f"{text} {following}", _span(paragraph, quote, parts.pop(0))
                qualified -= {number + 1}
            if qualified:
                continue
            found.append(Remark(text, quote, objected or _has("objects", text)))
    return found[:_MOST_STATEMENTS]


def objections_in(prompt: str) -> list[Remark]:
    """What a prompt says from its first objection on, whether or not it is meant to last."""
    rest = dropwhile(lambda quote: not _has("objects", quote), own_sentences(prompt))
    return [
        Remark(text, quote, corrects=True)
        for quote in islice(rest, _OBJECTION_REACH)
        if len(quote) <= _SENTENCE_CHARS and word_count(text := _tidy(quote)) >= 2
        if not has_signal(text, "question") and not _has("this_once", text)
    ]


def own_sentences(prompt: str) -> list[str]:
    return _sentences_of(own_paragraphs(prompt))


def _sentences_of(paragraphs: Iterable[str]) -> list[str]:
    """Words that led to a paste lose their colon, so that they head nothing which follows it."""
    found: list[str] = []
    for parts in filter(None, map(sentences, paragraphs)):
        if found and not is_bullet(parts[0]) and not has("negation", found[-1]):
            found[-1] = found[-1].removesuffix(":")
        found += parts
    return found


def _is_rule(text: str, quote: str, objected: bool) -> bool:
    worded = (
        _has("rule", text)
        or _has("rule_abroad", text)
        or (objected and _has("choice", text))
        or (_has("repeats", _without("filler", quote)) and _has("order", text))
    )
    if not worded or word_count(text) < 3 or text.endswith(":") or has_signal(text, "question"):
        return False
    unsure = any(_has(name, text) for name in ("doubtful", "this_once", "points"))
    return not (unsure or has("reported", text) or retraction_in(quote))


def _completes(text: str, following: str) -> bool:
    """Whether the next sentence gives the reason for this one, or what to do instead."""
    if len(following) > _SENTENCE_CHARS or not _has("elaborates", following):
        return False
    signals = signals_in(following)
    forbids = text.lower().startswith(("no ", "don", "do not", "never", "stop", "avoid"))
    explains = following.lower().startswith(("because", "otherwise"))
    return (forbids or explains) and not ("question" in signals or "passing" in signals)


def _tidy(sentence: str) -> str:
    sentence = sentence.replace("’", "'")
    for name in ("swearing", "filler", "repeats", "filler"):
        sentence = _without(name, sentence)
    return sentence


def _without(name: str, text: str) -> str:
    return _pattern(name).sub("", text).strip()


def _span(paragraph: str, first: str, last: str) -> str:
    start = paragraph.index(first)
    return paragraph[start : paragraph.index(last, start + len(first)) + len(last)]


def _has(name: str, text: str) -> bool:
    return _pattern(name).search(" ".join(fold(text).split())) is not None


def _pattern(name: str) -> re.Pattern[str]:
    return pattern("capture", "patterns", name)
