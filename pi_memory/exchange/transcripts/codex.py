"""Codex's rollouts. Prompts are read from events: `response_item` lines mix in injected text."""

from collections.abc import Iterable, Iterator

from pi_memory.exchange.transcripts.answers import codex_answers
from pi_memory.exchange.transcripts.content import prompt_in, reply_in, time_in
from pi_memory.exchange.transcripts.lines import Entry, text_at, value_at, word_at
from pi_memory.model.turn import Role, Turn

_UNATTENDED = ("exec", "mcp", "automation", "schedule", "heartbeat")
_LEGACY = {"user_message": Role.USER, "agent_message": Role.ASSISTANT}
_PAGINATED = {"usermessage": Role.USER, "agentmessage": Role.ASSISTANT}


def is_attended(entry: Entry, originator: str, so_far: bool) -> bool:
    """After this line. A conversation can be resumed either way, so each exchange says anew."""
    begun_by = ""
    if word_at(entry, "type") == "session_meta":
        begun_by = text_at(entry, "payload", "source")
    elif word_at(entry, "payload", "type") == "task_started":
        begun_by = text_at(entry, "payload", "turn_attribution", "turn_trigger")
    # Front ends that are built on the SDK run `codex exec` for what a person types.
    if begun_by == "exec" and "sdk" in originator:
        return True
    return not begun_by.startswith(_UNATTENDED) if begun_by else so_far


def turns(
    entries: Iterable[Entry], conversation: str, originator: str, attended: bool
) -> Iterator[Turn]:
    previous, questions = None, set()
    for entry in entries:
        attended = is_attended(entry, originator, attended)
        call = text_at(entry, "payload", "call_id")
        if text_at(entry, "payload", "name") == "request_user_input":
            questions.add(call)
        elif call in questions and (
            text := prompt_in(codex_answers(value_at(entry, "payload", "output")))
        ):
            time = time_in(entry.get("timestamp"))
            yield Turn(conversation=conversation, role=Role.USER, text=text, time=time)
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
            typed=attended or role is not Role.USER,
        )
