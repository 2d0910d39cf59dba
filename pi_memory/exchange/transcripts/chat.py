"""The plain chat format: `{"session", "id", "role", "speaker"?, "time", "text"}` on each line.

The models' own APIs call the text `content`, and may give it as a list of blocks.
"""

from collections.abc import Iterator

from pi_memory.exchange.transcripts.content import reply_in, typed_words
from pi_memory.exchange.transcripts.lines import Entry, Lines, word_at
from pi_memory.model.errors import BadInput
from pi_memory.model.times import parse_time
from pi_memory.model.turn import Role, Turn

_ROLES = {
    **dict.fromkeys(("user", "human"), Role.USER),
    **dict.fromkeys(("assistant", "agent", "ai", "bot", "model"), Role.ASSISTANT),
    # Nobody said these.
    **dict.fromkeys(("system", "developer", "tool", "toolresult", "function", "summary"), None),
}
_TEXT_BLOCKS = ("", "text", "input_text", "output_text")


def is_turn(entry: Entry) -> bool:
    fields = _fields(entry)
    return "role" in fields and ("text" in fields or "content" in fields)


def turns(lines: Lines, conversation: str) -> Iterator[Turn]:
    """People write this format themselves, so a line that does not fit is reported."""
    for entry in lines:
        try:
            if turn := _turn(_fields(entry), conversation):
                yield turn
        except BadInput as error:
            lines.report(str(error))


def _fields(entry: Entry) -> Entry:
    return {key.strip().lower(): value for key, value in entry.items()}


def _turn(fields: Entry, conversation: str) -> Turn | None:
    name, text = _label(fields, "role").lower(), fields.get("text")
    if name not in _ROLES:
        raise BadInput('its "role" is not user, assistant, system or tool')
    if (role := _ROLES[name]) is None:
        return None
    if text is None:
        text = _content(fields)
    if not isinstance(text, str):
        raise BadInput('its "text" or "content" is missing or is not a string')
    if not (text := typed_words(text) if role is Role.USER else text.strip()):
        return None
    time = _label(fields, "time")
    return Turn(
        conversation=_label(fields, "session") or conversation,
        role=role,
        text=text,
        turn_id=_label(fields, "id") or None,
        time=parse_time(time) if time else None,
        speaker=_label(fields, "speaker") or None,
    )


def _content(fields: Entry) -> object:
    content = fields.get("content")
    if isinstance(content, list):
        return reply_in([_block(it) for it in content])
    # A message that only calls a tool says nothing.
    return "" if content is None and fields.get("tool_calls") else content


def _block(block: object) -> object:
    if isinstance(block, str):
        return {"type": "text", "text": block}
    if not isinstance(block, dict):
        raise BadInput('its "content" is not a string or a list of blocks')
    return block | {"type": "text"} if word_at(block, "type") in _TEXT_BLOCKS else block


def _label(fields: Entry, name: str) -> str:
    value = fields.get(name)
    if isinstance(value, dict | list):
        raise BadInput(f'its "{name}" is not a string or a number')
    return "" if value is None else str(value).strip()
