"""What hosts and recall ask of Hindsight. It never harms them, and is free while it is off."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from pi_memory.engine import Engine
from pi_memory.hindsight.settings.paths import may_be_on
from pi_memory.model.errors import PiMemoryError

if TYPE_CHECKING:
    from pi_memory.exchange.transcripts.tool_use import ToolUse
    from pi_memory.hindsight.connection import Connection
    from pi_memory.model.conversation import Conversation
    from pi_memory.model.recall import Remote
    from pi_memory.model.turn import Turn

_FORGETTING_SECONDS = 10.0


def connection_if_on(engine: Engine) -> Connection | None:
    """None also when the settings are broken; `hindsight status` says why."""
    if may_be_on(engine):
        from pi_memory.hindsight.connection import connect

        with suppress(PiMemoryError):
            return connect(engine)
    return None


def recall(engine: Engine, prompt: str, *, keep: bool, seconds: float = 60.0) -> Sequence[Remote]:
    """What the server adds to a block. With `keep`, a snapshot is saved if the user wants one."""
    if connection := connection_if_on(engine):
        from pi_memory.hindsight import remote

        with _reported(engine), connection, connection.client.within(seconds):
            return remote.recall(connection, prompt, keep=keep)
    return ()


def retains(engine: Engine) -> bool:
    """Whether the user has opted in to sending conversations."""
    connection = connection_if_on(engine)
    return bool(connection and connection.settings.retain)


def retain_turns(
    engine: Engine,
    conversation: Conversation,
    turns: Sequence[Turn],
    uses: Sequence[ToolUse] = (),
    *,
    late: bool = False,
) -> None:
    """Queue new turns and tool use as an append to the conversation's document.

    They are `late` if they were read from the transcript, after a hook passed on the answer.
    """
    turns = [turn for turn in turns if turn.typed]
    connection = connection_if_on(engine) if (turns or uses) and conversation.captures else None
    if connection and connection.settings.retain:
        from pi_memory.hindsight.appends import queue_turns

        with _reported(engine):
            queue_turns(connection, conversation, turns, uses, late=late)


def deliver(engine: Engine, seconds: float) -> None:
    """Send what is due, within this time. What is left stays queued."""
    if connection := connection_if_on(engine):
        from pi_memory.hindsight.sync.flush import flush

        with _reported(engine), connection, connection.client.within(seconds):
            flush(connection)


def after_forgetting(engine: Engine) -> None:
    """Take what was forgotten off the server now, or say that it is still there."""
    from pi_memory.model.sync import Source
    from pi_memory.model.wording import count

    told = []
    if connection := connection_if_on(engine):
        from pi_memory.hindsight.sync.flush import flush
        from pi_memory.hindsight.sync.unreadable import NEXT_STEP, unreadable

        with _reported(engine), connection, connection.client.within(_FORGETTING_SECONDS):
            flush(connection, wait=_FORGETTING_SECONDS)
            if told := unreadable(connection):
                engine.notify(
                    f"Hindsight may still hold it in {count(len(told), 'document')} whose text "
                    f"it does not keep. {NEXT_STEP}"
                )
    sync, place = engine.store.sync, engine.place
    removals = (Source.PURGE, Source.ERASURE, Source.DELETION)
    here = sync.jobs.visible(place)
    jobs, unchecked = sync.jobs.census(here, removals), sync.unchecked(place)
    waiting = jobs or sync.jobs.census(here, (Source.RECORD,))
    if waiting or any(link not in told for link in unchecked):
        engine.notify("Hindsight may still hold it. Run `pi-memory hindsight flush`.")
    if sync.jobs.census([], removals) != jobs or sync.unchecked(None) != unchecked:
        engine.notify(
            "Hindsight may still hold it in what your other projects have sent. "
            "Run `pi-memory hindsight flush` in each."
        )


def status_line(engine: Engine) -> str:
    """Empty while Hindsight is off."""
    if connection := connection_if_on(engine):
        from pi_memory.hindsight.sync.queue import summary

        with suppress(PiMemoryError):
            return f"Hindsight: {summary(connection)}"
    return ""


@contextmanager
def _reported(engine: Engine) -> Iterator[None]:
    try:
        yield
    except (PiMemoryError, OSError) as error:
        engine.notify(f"Hindsight: {error}")
