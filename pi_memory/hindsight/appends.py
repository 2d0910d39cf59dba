"""Queues what a running conversation adds to its document: turns, tool calls and tool errors."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.tool_use import ERROR, ToolUse
from pi_memory.hindsight import outbound
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.imports.batch import WHOLE_BYTES, Message
from pi_memory.hindsight.imports.messages import Messages, message_of
from pi_memory.hindsight.names import session_key
from pi_memory.hindsight.routing import route
from pi_memory.hindsight.sync.outgoing import rendered
from pi_memory.hindsight.sync.turn_marks import is_said
from pi_memory.model.conversation import Conversation
from pi_memory.model.sync import CONVERSATION_DOCUMENT, Delivery, Source, SyncJob
from pi_memory.model.turn import Role, Turn
from pi_memory.store.sync.jobs import document_key

# Of one exchange's calls and results, the latest. A hook has no time to clean any number of them.
TOOL_USES = 200
# How much of their text is cleaned, at about 6 ms a thousand. The rest keep their first lines.
TOOL_CHARS = 100_000
_OPENING_CHARS = 200


def queue_turns(
    connection: Connection,
    conversation: Conversation,
    turns: Sequence[Turn],
    uses: Sequence[ToolUse],
    *,
    late: bool,
) -> None:
    """The project bank gets the conversation. The router adds what the user says of themselves."""
    engine = connection.engine
    routed = [(connection.project_bank, list(_in_order(connection, turns, uses)))]
    if connection.settings.routing == "router":
        words = (turn for turn in turns if turn.role is Role.USER)
        personal = [turn for turn in words if route(turn.text).route in ("global", "both")]
        routed.append((connection.global_bank, [*map(message_of, personal)]))
    session = session_key(conversation.id)
    for bank, chosen in routed:
        if bank and (messages := outbound.cleaned(engine, chosen)):
            job = outbound.text_job(
                connection,
                bank,
                Source.CONVERSATION,
                CONVERSATION_DOCUMENT + session,
                messages,
                context="A conversation between a developer and their coding agent",
                tags=(f"session:{session}", *conversation.tags),
                update_mode="append",
            )
            with engine.write():
                if all(map(is_said, messages)) or not _joined(engine, job, late=late):
                    engine.store.sync.jobs.enqueue(job)


def _in_order(
    connection: Connection, turns: Sequence[Turn], uses: Sequence[ToolUse]
) -> Iterator[Message]:
    if not uses:
        yield from map(message_of, turns)
        return
    now, messages = (
        connection.engine.now(),
        Messages(connection.engine, connection.settings, live=True),
    )
    wanted = [use for use in map(messages.wanted, uses) if use][-TOOL_USES:]
    steps: list[Turn | ToolUse] = [*turns, *_within_allowance(wanted, messages.chars_read)]
    for step in sorted(steps, key=lambda it: it.time or now):
        yield message_of(step) if isinstance(step, Turn) else messages.of_tool(step)


def _within_allowance(uses: Sequence[ToolUse], chars_read: int) -> list[ToolUse]:
    """Errors are served first, and then the latest."""
    kept, left = list(uses), TOOL_CHARS
    for index in sorted(range(len(uses)), key=lambda n: (uses[n].part.role != ERROR, -n)):
        part, time = uses[index]
        left -= min(len(part.text), chars_read)
        if left < 0 and len(part.text) > _OPENING_CHARS:
            # Whole lines only, since a cut could part a secret from its label.
            opening = part.text[: part.text.rfind("\n", 0, _OPENING_CHARS) + 1]
            kept[index] = ToolUse(part._replace(text=f"{opening}…"), time)
    return kept


def _joined(engine: Engine, job: SyncJob, *, late: bool) -> bool:
    """Add a job's messages to the last that has not left yet, as the server takes one at a time.

    A hook passes on the answer first, so what is `late` goes in front of that.
    """
    jobs = engine.store.sync.jobs
    waiting = [
        it for it in jobs.waiting_under(job.document_id) if document_key(it) == document_key(job)
    ]
    last = waiting[-1] if waiting else None
    if not last or (last.source, last.status, last.tags) != (job.source, Delivery.QUEUED, job.tags):
        return False
    if not (isinstance(last.content, list) and isinstance(job.content, list)):
        return False
    if last.size + job.size > WHOLE_BYTES:
        return False
    content = [*last.content, *job.content]
    if late and last.content and (answer := last.content[-1])["role"] == Role.ASSISTANT:
        # Among those of the same second, the sort keeps this order.
        rest = sorted((*job.content, answer), key=lambda it: str(it.get("timestamp", "")))
        content = [*last.content[:-1], *rest]
    jobs.replace(replace(last, content=content, size=len(rendered(content).encode())))
    return True
