"""The controls of a conversation. They reach the thread's, or the latest."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import refuse_secret
from pi_memory.model.conversation import Conversation, Mode
from pi_memory.model.errors import BadUsage, NotFound, Refused, TooLarge
from pi_memory.model.limits import LABEL_CHARS, LABELS, check_text
from pi_memory.operations.deferred import as_deferred
from pi_memory.operations.live_transcript import hear_out
from pi_memory.retain.conversation import (
    change,
    current,
    latest,
    preset_mode,
    preset_problem,
    update,
    with_preset,
)


class Controls(Struct, frozen=True, kw_only=True):
    id: str
    host: str
    # Whether a host has started it and not ended it.
    running: bool
    mode: Mode
    retain: bool
    next_opt_out: bool
    # Whether what is said now is kept.
    captures: bool
    tags: tuple[str, ...]


def controls(engine: Engine, **changes: Any) -> Controls:
    """After any changes to `mode`, `retain` or `next_opt_out`."""
    if problem := preset_problem():
        raise BadUsage(problem)
    engine = latest(engine)
    now = _set(engine, changes) if changes else current(engine)
    shown = {name: getattr(now, name) for name in Controls.__struct_fields__ if name != "running"}
    return Controls(running=bool(now.host) and not now.ended, **shown)


def _set(engine: Engine, changes: dict[str, Any]) -> Conversation:
    preset = preset_mode() or Mode.NORMAL
    if changes.get("mode", preset).strictness < preset.strictness:
        raise Refused(f"PI_MEMORY_MODE is {preset} here. Start the agent without it.")
    # What the host has written so far belongs to the time before the change.
    hear_out(engine)
    now = engine.now()

    def changed(before: Conversation) -> Conversation:
        heard = replace(before.heard(now), updated_at=min(now, before.updated_at))
        return heard.changed(now, **changes, parent_unknown=False)

    return change(engine, changed)


def add_tag(engine: Engine, tag: str) -> Controls:
    check_text(tag, LABEL_CHARS, "tag")
    with (engine := latest(engine)).write():
        tags = tuple(dict.fromkeys((*current(engine).tags, refuse_secret(tag.strip()))))
        if len(tags) > LABELS:
            raise TooLarge(f"A conversation takes at most {LABELS} tags. Remove one first.")
        update(engine, tags=tags)
    return controls(engine)


def remove_tag(engine: Engine, tag: str) -> Controls:
    with (engine := latest(engine)).write():
        tags = current(engine).tags
        if tag.strip() not in tags:
            raise NotFound("The conversation has no such tag. See `pi-memory conversation show`.")
        update(engine, tags=tuple(other for other in tags if other != tag.strip()))
    return controls(engine)


def require_agent_may(engine: Engine, *, write: bool) -> None:
    now = with_preset(engine, as_deferred(engine))
    if not now.recalls:
        raise Refused("The user has switched memory off for this conversation. Go on without.")
    if write and not now.accepts_writes:
        raise Refused("The user has made memory read-only for this conversation. Go on without.")
