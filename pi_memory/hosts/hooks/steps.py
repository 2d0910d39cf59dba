"""What each moment of a conversation means, in the hosts that speak through hooks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.content import typed_words
from pi_memory.hindsight.live import deliver
from pi_memory.hosts import hearing, recalling
from pi_memory.hosts.hooks.dialects import CONTEXT_TOKENS, SECONDS, HookEvent, Moment, Reply
from pi_memory.memory import open_engine
from pi_memory.model.conversation import Mode, Pause
from pi_memory.model.turn import Role, Turn
from pi_memory.retain import conversation
from pi_memory.retain.inbox import announcement

# A turn that a lock keeps out is read from the transcript later.
_LOCK_SECONDS = 1.0
# Codex gives its last hook three seconds in all.
_LAST_DELIVERY_SECONDS = 1.0
_NAMELESS = "unnamed"


def take_steps(
    event: HookEvent, reply: Reply, complain: Callable[[str], None], **scope: str
) -> None:
    with open_engine(
        cwd=event.cwd,
        thread=event.conversation or _NAMELESS,
        download=False,
        lock_seconds=_LOCK_SECONDS,
        notify=complain,
        **scope,
    ) as engine:
        _STEPS[event.moment](engine, event, reply)


def _start(engine: Engine, event: HookEvent, reply: Reply) -> None:
    known = conversation.find(engine, engine.thread or "")
    held = _held(engine, event) if event.source == "resume" else {}
    if (conversation.preset_mode() or conversation.current(engine).mode) is not Mode.IGNORED:
        sent = recalling.for_prompt(engine, "", held, SECONDS, CONTEXT_TOKENS)
        reply.block, held = sent.text, held | sent.holds
        if event.source != "compact":
            reply.notice = announcement(engine) or ""
    changes = _whereabouts(engine, event) | {"in_context": held, "passed_over": ()}
    parent = None
    if not known and event.source == "resume":
        # What was said before pi-memory was listening is for `import transcript` to bring in.
        changes["transcript_offset"] = _size_of(event.transcript)
    elif not known and event.source == "fork":
        # The history that a fork copies was captured, or skipped, where it was said.
        new = conversation.current(engine)
        parent = replace(new, pauses=(Pause(conversation.ALWAYS, engine.now()), *new.pauses))
    conversation.begin(engine, parent, **changes)


def _prompt(engine: Engine, event: HookEvent, reply: Reply) -> None:
    """Recall comes first: a prompt needs no reminder of itself, and capture may meet a lock."""
    words, held, sent = typed_words(event.text), _held(engine, event), recalling.Sent()
    if not words:
        return
    if conversation.current(engine).recalls:
        sent = recalling.for_prompt(engine, words, held, SECONDS, CONTEXT_TOKENS)
        reply.block = sent.text
    changes = _whereabouts(engine, event) | {"in_context": held | sent.holds, "passed_over": ()}
    now = conversation.prompted(engine, engine.now(), **changes)
    turn = Turn(conversation=now.id, role=Role.USER, text=words)
    reply.notice = hearing.notice_of(hearing.hear(engine, [turn], recalled=held))


def _action(engine: Engine, event: HookEvent, reply: Reply) -> None:
    now, held = conversation.current(engine), _held(engine, event)
    if not now.recalls:
        return
    settled = event.settled(held, now.passed_over if event.conversation else ())
    sent, cued = recalling.for_action(engine, [event.tool_input], settled, CONTEXT_TOKENS)
    reply.block = sent.text
    recalling.note(
        engine,
        in_context=held if event.subagent else held | sent.holds,
        passed_over=(*now.passed_over, *(f"{event.subagent}/{id_}" for id_ in cued)),
        **({} if now.root else _whereabouts(engine, event)),
    )


def _answer(engine: Engine, event: HookEvent, _reply: Reply) -> None:
    now = conversation.update(engine, **_whereabouts(engine, event))
    # The transcript may lag behind. Its copy of the answer takes this one's place.
    hearing.hear(engine, [Turn(conversation=now.id, role=Role.ASSISTANT, text=event.text)])
    hearing.catch_up(engine)
    deliver(engine, hearing.DELIVERY_SECONDS)


def _compact(engine: Engine, event: HookEvent, _reply: Reply) -> None:
    conversation.update(engine, **_whereabouts(engine, event))
    try:
        hearing.catch_up(engine)
    finally:
        conversation.update(engine, in_context={}, passed_over=())


def _end(engine: Engine, event: HookEvent, _reply: Reply) -> None:
    conversation.update(engine, ended=True, **_whereabouts(engine, event))
    hearing.catch_up(engine)
    conversation.answered(engine, engine.now())
    deliver(engine, _LAST_DELIVERY_SECONDS)


_STEPS = {
    Moment.START: _start,
    Moment.PROMPT: _prompt,
    Moment.ACTION: _action,
    Moment.ANSWER: _answer,
    Moment.COMPACT: _compact,
    Moment.END: _end,
}


def _held(engine: Engine, event: HookEvent) -> dict[str, int]:
    """Without an id, there is no telling whether this is the conversation that got a block."""
    held = conversation.current(engine).in_context if event.conversation else {}
    return recalling.still_true(engine, held)


def _whereabouts(engine: Engine, event: HookEvent) -> dict[str, Any]:
    place = engine.place
    found: dict[str, Any] = {"host": event.host, "root": str(place.root), "scope": place.scope}
    if event.transcript and event.transcript != conversation.current(engine).transcript:
        found |= {"transcript": event.transcript, "transcript_offset": 0}
    return found


def _size_of(transcript: str | None) -> int:
    path = Path(transcript or "")
    return path.stat().st_size if path.is_file() else 0
