"""Finds the earlier conversation that a prompt takes up. docs/conversations.md gives the rules."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.recall.turns.matching import Match, Matcher
from pi_memory.recall.turns.subject import Subject, asked_in, is_real, without_routine
from pi_memory.text.pastes import prose

__all__ = ["Earlier", "earlier_conversation", "is_real"]

# As much as this many terms that the project has never used. A short order has less.
_LEAST_WEIGHT = 3.0
# The mean of a match's share of the terms and its cosine. Without the model, its share alone.
_STRONG = 0.44
_STRONG_SHARE = 0.4
_COMPARED = 4


class Earlier(Struct, frozen=True):
    conversation: str
    # When the matter came up in it. A plain chat transcript may give no times.
    time: datetime | None


def earlier_conversation(engine: Engine, prompt: str) -> Earlier | None:
    """The latest conversation that strongly matches the prompt. Use within `store.read()`."""
    if not is_real(prompt):
        return None
    text, left_out = asked_in(prompt), _own(engine)
    matcher = Matcher(engine, Subject(text), left_out)
    sent = matcher.prompts()
    if (fresh := without_routine(text, sent.values()).strip()) != matcher.subject.text:
        matcher = Matcher(engine, Subject(fresh), left_out)
        sent = matcher.prompts()
    copies = {name for name, prompts in sent.items() if _repeats(fresh, text, prompts)}
    matches = [
        it for it in matcher.matches(_lines(prose(text))) if it.turn.conversation not in copies
    ]
    strong = [it for it in matches[:_COMPARED] if _strength(engine, matcher.subject, it) >= 1]
    if not strong:
        return None
    latest = max(strong, key=lambda it: it.said_at)
    return Earlier(latest.turn.conversation, latest.turn.time)


def _strength(engine: Engine, subject: Subject, match: Match) -> float:
    """From 1 up, the match is strong."""
    if match.weight < _LEAST_WEIGHT:
        return 0.0
    vectors = engine.embedding.vectors([subject.gist, *match.passages])
    if vectors is None:
        return match.share / _STRONG_SHARE
    return (match.share + float((vectors[1:] @ vectors[0]).max())) / 2 / _STRONG


def _own(engine: Engine) -> set[str]:
    """This conversation, and those that began with the same message, as its forks did."""
    conversations, thread = engine.store.conversations, engine.place.thread or ""
    own = conversations.get(thread)
    forks = conversations.all(opening=own.opening) if own and own.opening else []
    return {thread, *(it.id for it in forks)}


def _repeats(fresh: str, whole: str, prompts: Iterable[str]) -> bool:
    """Whether one of the prompts is this one, or the same template."""
    written = _lines(prose(fresh))
    return any(
        whole.split() == prompt.split()
        or 2 * sum(map(len, written & _lines(prompt))) > sum(map(len, written))
        for prompt in prompts
    )


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines()} - {""}
