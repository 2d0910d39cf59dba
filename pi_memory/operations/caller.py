"""Which conversation a command or a tool call means, when its caller does not say."""

import os
from collections.abc import Callable, Sequence
from datetime import timedelta

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.conversation import Conversation
from pi_memory.model.errors import Ambiguous, Refused
from pi_memory.model.wording import age
from pi_memory.retain.conversation import find, latest, running
from pi_memory.text.wrapper import inert

# Given a question and its options, returns the one that a person chose.
Choose = Callable[[str, Sequence[str]], str | None]

# What each host puts in the environment of a command that it runs.
_NAMED_BY = {
    "claude-code": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_THREAD_ID",
    "copilot": "COPILOT_AGENT_SESSION_ID",
    "pi": "PI_SESSION_ID",
}
# A window starts its next conversation as soon as the last one's hooks have run.
_HANDOVER = timedelta(minutes=1)
_OPENING_CHARS = 60
# No two ids that hosts make up are this alike.
_RANDOM_ID_CHARS = 32
_SLIP = 0.9
_BOOKKEEPING_SECONDS = 0.3


def is_nested(host: str, conversation: str | None) -> bool:
    """Whether another conversation's agent started this host. Claude Code resets its own name."""
    others = (name for by, name in _NAMED_BY.items() if not by == host == "claude-code")
    return any(os.environ.get(name, "") not in ("", conversation) for name in others)


def addressed(engine: Engine, choose: Choose | None = None) -> Engine:
    """In the conversation that a person means. Among several it asks, and never guesses."""
    if engine.thread:
        return engine.at(thread=_in_full(engine, engine.thread))
    live = running(engine, idle_too=True)
    inside = [it for it in live if it.id in map(os.environ.get, _NAMED_BY.values())]
    if len(live := inside or live) < 2:
        return engine.at(thread=live[0].id) if live else latest(engine)
    options = {_described(engine, conversation): conversation.id for conversation in live}
    question = f"{len(live)} conversations are running in this project."
    if choose is None:
        listed = "".join(f"\n  {option}" for option in options)
        raise Ambiguous(f"{question} Nothing was changed. Name one with --thread:{listed}")
    if (chosen := choose(f"{question} Which one?", list(options))) is None:
        raise Refused("Nothing was changed.")
    return engine.at(thread=options[chosen])


def in_calling_conversation(engine: Engine, named: object) -> Engine:
    """For an MCP call. Codex names its conversation, and others the one that started the server."""
    id_ = named if named and isinstance(named, str) else _started_by(engine)
    own, seen = find(engine, id_ or ""), set()
    while own and own.ended and own.successor and own.id not in seen:
        seen.add(own.id)
        own = find(engine, own.successor) or own
    if id_ and not (own and own.ended):
        return engine.at(thread=own.id if own else id_)
    possible = [it for it in running(engine) if it.host != "pi"]
    if own:
        possible = [
            it for it in possible if it.host == own.host and it.created_at >= own.updated_at
        ]
    # Only an agent that is at work makes calls. In doubt, the strictest controls hold.
    working = [it for it in possible if it.prompted_at and not it.answered]
    caller = max(working, key=lambda it: it.strictness) if working else next(iter(possible), own)
    return engine.at(thread=caller.id if caller else None)


def follow_on(engine: Engine, started: Conversation) -> None:
    """Note which conversation this one takes the place of in its window."""
    conversations, since = engine.store.conversations, started.updated_at - _HANDOVER
    with engine.store.if_free(_BOOKKEEPING_SECONDS), engine.write():
        if ended := conversations.last_ended(started.host, since, started.updated_at):
            conversations.save(replace(ended, successor=started.id))


def _started_by(engine: Engine) -> str | None:
    """A host that another's agent runs has both names. Its own conversation is the younger."""
    ids = [id_ for by in ("claude-code", "copilot") if (id_ := os.environ.get(_NAMED_BY[by]))]
    if len(ids) < 2:
        return next(iter(ids), None)
    return max(ids, key=lambda id_: it.created_at if (it := find(engine, id_)) else engine.now())


def _in_full(engine: Engine, named: str) -> str:
    """An id that no host has used yet is taken as it is, unless it is a slip for a running one."""
    from difflib import get_close_matches

    known = find(engine, named)
    if known and known.host:
        return named
    live = running(engine, idle_too=True)
    long = [it.id for it in live if len(it.id) >= _RANDOM_ID_CHARS and it.id != named]
    starting = [id_ for id_ in long if id_.startswith(named.lower())]
    if len(starting) == 1:
        return starting[0]
    if alike := starting or get_close_matches(named, long, cutoff=_SLIP):
        meant = " or ".join(alike)
        raise Ambiguous(f"No conversation has that id. Nothing was changed. Did you mean {meant}?")
    return named


def _described(engine: Engine, conversation: Conversation) -> str:
    first = next(engine.store.turns.of(engine.place, conversation.id), None)
    opening = f": {inert(first.text)[:_OPENING_CHARS]}" if first else ""
    heard = age(max(engine.now() - conversation.updated_at, timedelta()))
    return f"{conversation.id} in {conversation.host}, {conversation.mode}, {heard} ago{opening}"
