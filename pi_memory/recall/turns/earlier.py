"""Finds the earlier conversation that a prompt takes up. See docs/internals/conversations.md."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.model.turn import Role
from pi_memory.recall.turns.matching import Match, Matcher
from pi_memory.recall.turns.subject import Subject, asked_in, is_real, without_routine
from pi_memory.text.pastes import prose
from pi_memory.text.word_lists import pattern

__all__ = ["Earlier", "earlier_conversation", "is_real"]

# As much as this many terms that the project has never used. A short order has less.
_LEAST_WEIGHT = 3.0
# Bars for `_reaches`. A later conversation that does not say that it reopens a matter needs more.
_STRONG = 0.38
_UNANNOUNCED = 0.5
# A chore matches many conversations alike, so each one that comes near the best raises the bar.
_NEAR = 0.75
_PER_RIVAL = 0.03
# Of those that come near, only the best and the latest few are given to the model.
_COMPARED = 2
# About how many turns it takes to raise a matter and settle it.
_SETTLING_TURNS = 8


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
    copied = _lines(prose(text))
    matches = [it for it in matcher.matches(copied) if it.turn.conversation not in copies]
    if not (found := _latest_strong(engine, matcher.subject, matches)):
        return None
    found = _reopening(engine, found, left_out | copies, copied) or found
    return Earlier(found.turn.conversation, found.turn.time)


def _reopening(engine: Engine, found: Match, left_out: set[str], copied: set[str]) -> Match | None:
    """One that amends a decision has the words of the decision, and few of the problem's."""
    name = found.turn.conversation
    turns = engine.store.turns.page(engine.place, name, found.turn, 0, _SETTLING_TURNS)
    subject = Subject("\n\n".join(asked_in(turn.text) for turn in turns))
    matches = Matcher(engine, subject, left_out | {name}).matches(copied)
    return _latest_strong(engine, subject, matches, after=found)


def _latest_strong(
    engine: Engine, subject: Subject, matches: list[Match], after: Match | None = None
) -> Match | None:
    most = max((it.weight for it in matches), default=0.0)
    near = [it for it in matches if it.weight >= _NEAR * most]
    fit = [it for it in near if it.weight >= _LEAST_WEIGHT]
    fit = [it for it in fit if not after or it.said_at > after.said_at]
    by_time = sorted(fit, key=lambda it: it.said_at, reverse=True)
    compared = (it for it in by_time if it in (*fit[:_COMPARED], *by_time[:_COMPARED]))
    for match in compared:
        bar = _UNANNOUNCED if after and not _refers_back(engine, match) else _STRONG
        if _reaches(engine, subject, match, bar + _PER_RIVAL * (len(near) - 1)):
            return match
    return None


def _refers_back(engine: Engine, match: Match) -> bool:
    """Whether the turns that lead up to it speak of something that was settled before."""
    turns, words = engine.store.turns, pattern("openings", "reopening", "refers_back")
    seqs = [it for it in turns.seqs_in(engine.place, match.turn.conversation) if it <= match.seq]
    leading = turns.at(seqs[-_SETTLING_TURNS:]).values()
    return any(words.search(asked_in(turn.text)) for turn in leading if turn.role is Role.USER)


def _reaches(engine: Engine, subject: Subject, match: Match, bar: float) -> bool:
    """By the mean of its share of the terms and its best cosine. Without the model, that share."""
    cosines = (engine.embedding.similarity(subject.gist, it) for it in match.passages)
    return any((match.share if it is None else (match.share + it) / 2) >= bar for it in cosines)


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
