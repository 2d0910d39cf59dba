"""Codex's rollouts. Only events are read: `response_item` lines mix injected text with prompts."""

from collections.abc import Iterable, Iterator

from pi_memory.exchange.transcripts.content import prompt_in, reply_in, time_in
from pi_memory.exchange.transcripts.lines import Entry, text_at, value_at, word_at
from pi_memory.model.turn import Role, Turn

_LEGACY = {"user_message": Role.USER, "agent_message": Role.ASSISTANT}
_PAGINATED = {"usermessage": Role.USER, "agentmessage": Role.ASSISTANT}


def turns(entries: Iterable[Entry], conversation: str) -> Iterator[Turn]:
    previous = None
    for entry in entries:
        if word_at(entry, "type") != "event_msg":
            continue
        event = word_at(entry, "payload", "type")
        paginated = event == "item_completed"
        item = value_at(entry, "payload", "item")
        role = _PAGINATED.get(word_at(item, "type")) if paginated else _LEGACY.get(event)
        if role is None:
            continue
        content = value_at(item, "content") if paginated else value_at(entry, "payload", "message")
        text = prompt_in(content) if role is Role.USER else reply_in(content)
        # One message in both encodings is one turn.
        if not text or previous == (role, text, not paginated):
            previous = None
            continue
        previous = (role, text, paginated)
        yield Turn(
            conversation=conversation,
            role=role,
            text=text,
            turn_id=text_at(item, "id") or None,
            time=time_in(entry.get("timestamp")),
        )
