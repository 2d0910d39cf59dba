"""The stored state of a conversation, and the pauses that its controls leave in it."""

import os
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.conversation import Conversation, Mode, Pause
from pi_memory.model.errors import BadUsage, NotFound

ALWAYS = datetime.fromtimestamp(0, UTC)
# A host that is killed never says that its conversation has ended.
_OPEN_FOR = timedelta(hours=12)
_CONTROLS = ("mode", "retain", "next_opt_out", "opted_out", "tags", "pauses")


def find(engine: Engine, conversation_id: str) -> Conversation | None:
    return engine.store.conversations.get(conversation_id)


def current(engine: Engine) -> Conversation:
    """The conversation that the engine's thread names, or how a new one would start."""
    return find(engine, engine.thread or "") or _new(engine)


def running(engine: Engine) -> list[Conversation]:
    """This project's open conversations, the one last heard from first."""
    since = engine.now() - _OPEN_FOR
    latest = engine.store.conversations.latest(engine.place)
    return [it for it in latest if not it.ended and it.updated_at > since]


def addressed(engine: Engine) -> Engine:
    """The engine in the conversation that a command means: its thread, or else the latest."""
    if engine.thread:
        return engine
    latest = running(engine) or engine.store.conversations.latest(engine.place, 1)
    if not latest:
        raise NotFound(
            "No conversation has run in this project. Start one in your agent, "
            "or name one with --thread."
        )
    return engine.at(thread=latest[0].id)


def update(engine: Engine, *, at: datetime | None = None, **changes: Any) -> Conversation:
    """Change the current conversation. The time in which it does not capture is kept as a pause."""
    with engine.write():
        before = current(engine)
        after = replace(before, **changes)
        if before.captures and not after.captures:
            after = replace(after, pauses=(*after.pauses, Pause(at or engine.now())))
        elif after.captures and not before.captures:
            after = replace(after, pauses=_closed(after.pauses, at or engine.now()))
        if engine.thread:
            engine.store.conversations.save(after)
    return after


def _closed(pauses: tuple[Pause, ...], end: datetime) -> tuple[Pause, ...]:
    return tuple(Pause(pause.start, pause.end or end) for pause in pauses)


def begin(engine: Engine, parent: Conversation | None = None, **whereabouts: Any) -> Conversation:
    """A host starts or resumes the conversation. A fork takes over its parent's controls."""
    with engine.write():
        if parent and engine.thread and not find(engine, engine.thread):
            inherited = {name: getattr(parent, name) for name in _CONTROLS}
            engine.store.conversations.save(replace(_new(engine), **inherited))
        mode = preset_mode() or current(engine).mode
        return update(engine, mode=mode, ended=False, updated_at=engine.now(), **whereabouts)


def prompted(engine: Engine, at: datetime, **changes: Any) -> Conversation:
    """A prompt ends the exchange that was opted out, or begins the one that is to be."""
    with engine.write():
        before = current(engine)
        # One that is delivered again must not end its own opt-out.
        if before.prompted_at and at <= before.prompted_at:
            return before
        opted_out = before.next_opt_out and before.skipped(at)
        return update(
            engine,
            at=at,
            next_opt_out=before.next_opt_out and not opted_out,
            opted_out=opted_out,
            prompted_at=at,
            updated_at=at,
            ended=False,
            **changes,
        )


def answered(engine: Engine, at: datetime) -> None:
    """The agent has finished with the latest prompt."""
    before = current(engine)
    if before.opted_out and before.prompted_at and at > before.prompted_at:
        update(engine, at=at, opted_out=False)


def _new(engine: Engine) -> Conversation:
    mode, now = preset_mode() or Mode.NORMAL, engine.now()
    return Conversation(
        id=engine.thread or "",
        scope=engine.place.scope,
        created_at=now,
        updated_at=now,
        mode=mode,
        pauses=() if mode is Mode.NORMAL else (Pause(ALWAYS),),
    )


def preset_mode() -> Mode | None:
    """The mode in which the environment has conversations start and resume."""
    chosen = os.environ.get("PI_MEMORY_MODE", "").strip().lower().replace("_", "-")
    if chosen and chosen not in tuple(Mode):
        raise BadUsage(f"PI_MEMORY_MODE must be one of: {', '.join(Mode)}. Correct or unset it.")
    return Mode(chosen) if chosen else None
