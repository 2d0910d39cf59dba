"""The stored state of a conversation, and which conversation a caller means."""

import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from pi_memory.engine import Engine
from pi_memory.model.conversation import ALWAYS, Conversation, Mode, Pause
from pi_memory.model.errors import BadUsage, NotFound

Change = Callable[[Conversation], Conversation]

# A host that is killed never says that its conversation has ended.
_OPEN_FOR = timedelta(hours=12)


def find(engine: Engine, conversation_id: str) -> Conversation | None:
    return engine.store.conversations.get(conversation_id)


def current(engine: Engine) -> Conversation:
    """The conversation that the engine's thread names, or how a new one would start."""
    return with_preset(engine, find(engine, engine.thread or ""))


def with_preset(engine: Engine, stored: Conversation | None) -> Conversation:
    """The environment's mode holds whether or not it could be stored when it was set."""
    mode = preset_mode() or Mode.NORMAL
    if stored is None:
        now, pauses = engine.now(), () if mode is Mode.NORMAL else (Pause(ALWAYS),)
        scope, id_ = engine.place.scope, engine.thread or ""
        return Conversation(
            id=id_, scope=scope, created_at=now, updated_at=now, mode=mode, pauses=pauses
        )
    if mode.strictness <= stored.mode.strictness:
        return stored
    # All that was said since it was last heard from may have been said in this mode.
    return stored.changed(min(stored.updated_at, engine.now()), mode=mode)


def running(engine: Engine) -> list[Conversation]:
    """This project's open conversations, the one last heard from first."""
    since = engine.now() - _OPEN_FOR
    return engine.store.conversations.latest(engine.place, open_since=since)


def latest(engine: Engine) -> Engine:
    """The engine in its own conversation, or else in the one last heard from."""
    if engine.thread:
        return engine
    found = running(engine) or engine.store.conversations.latest(engine.place, 1)
    if not found:
        raise NotFound(
            "No conversation has run in this project. Start one in your agent, "
            "or name one with --thread."
        )
    return engine.at(thread=found[0].id)


def update(engine: Engine, **changes: Any) -> Conversation:
    return change(engine, lambda before: before.changed(engine.now(), **changes))


def change(engine: Engine, how: Change) -> Conversation:
    with engine.write():
        after = how(current(engine))
        if engine.thread:
            engine.store.conversations.save(after)
    return after


def preset_mode() -> Mode | None:
    chosen = os.environ.get("PI_MEMORY_MODE", "").strip().lower().replace("_", "-")
    if chosen and chosen not in tuple(Mode):
        raise BadUsage(f"PI_MEMORY_MODE must be one of: {', '.join(Mode)}. Correct or unset it.")
    return Mode(chosen) if chosen else None
