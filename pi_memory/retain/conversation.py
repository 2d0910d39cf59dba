"""The stored state of a conversation, and which conversation a caller means."""

import os
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.conversation import ALWAYS, Conversation, Mode
from pi_memory.model.errors import NotFound

Change = Callable[[Conversation], Conversation]

# A host that is killed never says that its conversation has ended.
_AT_WORK_FOR = timedelta(hours=12)
_OPEN_FOR = timedelta(days=7)
_CONTROLS_LOST = "controls_lost"


def find(engine: Engine, conversation_id: str) -> Conversation | None:
    return engine.store.conversations.get(conversation_id)


def current(engine: Engine) -> Conversation:
    """The conversation that the engine's thread names, or how a new one would start."""
    return with_preset(engine, find(engine, engine.thread or ""))


def with_preset(engine: Engine, stored: Conversation | None) -> Conversation:
    """The environment's mode holds whether or not it could be stored when it was set."""
    mode, state = preset_mode() or Mode.NORMAL, stored or new(engine)
    lost = controls_lost(engine)
    in_doubt = lost and (stored is None or stored.updated_at < lost)
    if in_doubt and mode is Mode.NORMAL:
        mode = Mode.READ_ONLY
    if mode.strictness > state.mode.strictness:
        # All that was said since it was last heard from may have been said in this mode.
        since = min(stored.updated_at, engine.now()) if stored else ALWAYS
        state = state.changed(since, mode=mode)
    return replace(state, updated_at=max(lost, state.updated_at)) if lost else state


def new(engine: Engine) -> Conversation:
    now, id_ = engine.now(), engine.thread or ""
    state = Conversation(id=id_, scope=engine.place.scope, created_at=now, updated_at=now)
    return state.changed(ALWAYS, mode=preset_mode() or Mode.NORMAL)


def lose_controls(engine: Engine) -> None:
    """Any conversation that was running may have been off the record."""
    with engine.store.write():
        engine.store.meta.set(_CONTROLS_LOST, engine.now().isoformat())


def controls_lost(engine: Engine) -> datetime | None:
    """When that was, while a window from then may still be open."""
    noted = engine.store.meta.get(_CONTROLS_LOST)
    lost = datetime.fromisoformat(noted) if noted else None
    return lost if lost and engine.now() - lost < _OPEN_FOR else None


def running(engine: Engine, *, idle_too: bool = False) -> list[Conversation]:
    """This project's open conversations, the one last heard from first."""
    since = engine.now() - (_OPEN_FOR if idle_too else _AT_WORK_FOR)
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
    """A misspelt mode was meant to keep something out."""
    if preset_problem():
        return Mode.IGNORED
    return Mode(_preset()) if _preset() else None


def preset_problem() -> str | None:
    if _preset() in ("", *Mode):
        return None
    return (
        f"PI_MEMORY_MODE must be one of: {', '.join(Mode)}. "
        "Until you correct or unset it, conversations are ignored."
    )


def _preset() -> str:
    return os.environ.get("PI_MEMORY_MODE", "").strip().lower().replace("_", "-")
