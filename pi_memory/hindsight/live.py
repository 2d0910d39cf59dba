"""What a running conversation asks of Hindsight. None of it may harm the host."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pi_memory.engine import Engine
from pi_memory.hindsight.consent import configuration, may_be_on
from pi_memory.model.conversation import Conversation
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.sync import Source
from pi_memory.model.turn import Role, Turn

if TYPE_CHECKING:
    from pi_memory.hindsight.connection import Connection


def connection_if_on(engine: Engine) -> "Connection | None":
    """None also when the settings are broken; `hindsight status` says why."""
    if not may_be_on(engine):
        return None
    from pi_memory.hindsight.connection import Connection

    try:
        found = configuration(engine)
        return None if found.off else Connection(engine, found.settings)
    except PiMemoryError:
        return None


def retain_turns(engine: Engine, conversation: Conversation, turns: Sequence[Turn]) -> None:
    """Queue new turns as an append to the conversation's document, if the user has opted in."""
    connection = connection_if_on(engine) if turns and conversation.captures else None
    if not connection or not connection.settings.retain:
        return
    from pi_memory.hindsight import queue

    session = session_key(conversation)
    with _reported(engine):
        for name, chosen in _routed(connection, turns).items():
            job = queue.text_job(
                connection,
                connection.bank(name),
                Source.CONVERSATION,
                f"pi-session:{session}",
                [message_of(turn) for turn in chosen],
                context="A conversation between a developer and their coding agent",
                tags=(f"session:{session}", *conversation.tags),
                update_mode="append",
            )
            queue.enqueue(engine, job)


def deliver(engine: Engine, seconds: float) -> None:
    """Send what is due, within this time. What is left stays queued."""
    if connection := connection_if_on(engine):
        from pi_memory.hindsight.flush import flush

        with _reported(engine), connection, connection.client.within(seconds):
            flush(connection)


def session_key(conversation: Conversation) -> str:
    from pi_memory.hindsight.connection import digest

    return digest(conversation.id, 16) if conversation.id else "manual"


def message_of(turn: Turn) -> dict[str, Any]:
    time = turn.time and turn.time.isoformat(timespec="seconds")
    fields = {"role": turn.role.value, "speaker": turn.speaker, "timestamp": time}
    return {name: value for name, value in fields.items() if value} | {"content": turn.text}


def _routed(connection: "Connection", turns: Sequence[Turn]) -> dict[str, list[Turn]]:
    """The project bank gets the conversation. The router adds what the user says of themselves."""
    from pi_memory.hindsight.routing import route

    routed = {"project": list(turns)} if connection.project_bank else {}
    if connection.settings.routing == "router" and connection.global_bank:
        words = (turn for turn in turns if turn.role is Role.USER)
        routed["global"] = [it for it in words if route(it.text).route in ("global", "both")]
    return {name: chosen for name, chosen in routed.items() if chosen}


@contextmanager
def _reported(engine: Engine) -> Iterator[None]:
    try:
        yield
    except (PiMemoryError, OSError) as error:
        engine.notify(f"Hindsight: {error}")
