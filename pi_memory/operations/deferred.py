"""Stores the events that were put by while the store was locked."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from pi_memory.engine import Engine, deferred
from pi_memory.engine.deferred import Deferred
from pi_memory.exchange.transcripts.content import typed_words
from pi_memory.hindsight.live import retain_turns, retains
from pi_memory.model.conversation import Conversation
from pi_memory.model.turn import Arrival, Role, Turn
from pi_memory.retain.capture.arrivals import just_said
from pi_memory.retain.capture.turns import Capture, Captured
from pi_memory.workspace.git import GitFailed


def catch_up(engine: Engine, most: int | None = None) -> None:
    """The oldest first, and all those of the engine's own conversation. Each is stored once."""
    waiting = list(deferred.waiting(engine.home))
    others = (path for path, event in waiting if event.after.id != engine.thread)
    later = set(islice(others, most, None)) if most is not None else set()
    for path, event in waiting:
        if path not in later:
            # It waits for git to answer there again, and holds up no other project.
            with suppress(GitFailed):
                if event.prompt:
                    _store_prompt(engine, event.after, event.prompt)
                else:
                    _store(engine, event)
                path.unlink(missing_ok=True)


def as_deferred(engine: Engine) -> Conversation | None:
    """The engine's conversation as it will be once its events are stored."""
    state = engine.store.conversations.get(engine.thread or "")
    for _, event in deferred.waiting(engine.home):
        if event.after.id == engine.thread and not event.prompt:
            state = _after(state, event)
    return state


def keep_turns(
    engine: Engine,
    state: Conversation,
    said: list[Arrival],
    host: str,
    recalled: Iterable[str] | None = None,
) -> Captured:
    """Stored and queued for Hindsight in one write: a second try would not find them new."""
    if not said:
        return Captured()
    queues = retains(engine)
    if queues and any(it.turn.role is Role.USER for it in said):
        engine.embedding.load()
    with engine.write() if queues else nullcontext():
        captured = Capture(engine, live=True, source=host, recalled=recalled).keep(said)
        if queues:
            retain_turns(engine, state, captured.turns)
    return captured


def _after(stored: Conversation | None, event: Deferred) -> Conversation:
    """If its controls have been set since, they stand."""
    if stored is None or stored == event.before:
        return event.after
    return stored.with_pauses_of(event.after)


def _store(engine: Engine, event: Deferred) -> None:
    after = event.after
    engine = engine.within(after.scope, Path(after.root), after.id)
    conversations = engine.store.conversations
    with engine.write():
        conversations.save(_after(conversations.get(after.id), event))
    _store_turns(engine, after, event.arrivals, after.host)


def _store_prompt(engine: Engine, where: Conversation, prompt: Turn) -> None:
    if not Path(where.root).is_dir():
        return
    engine = engine.at(cwd=where.root, thread=where.id)
    engine.profile, engine.resource = where.scope.profile, where.scope.resource
    state = engine.store.conversations.get(where.id) or replace(where, scope=engine.place.scope)
    turn = replace(prompt, text=typed_words(prompt.text), typed=not state.unattended)
    arrival = just_said(engine.store.turns, turn, where.updated_at, where.host)
    if arrival:
        _store_turns(engine, state, [arrival], where.host)


def _store_turns(engine: Engine, state: Conversation, said: list[Arrival], host: str) -> None:
    if engine.policy.capture.enabled:
        keep_turns(engine, state, said, host)
