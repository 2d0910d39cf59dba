"""Tool calls and their results, in the same terms for every host."""

import json
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from pi_memory.exchange.transcripts import pi
from pi_memory.exchange.transcripts.content import reply_in
from pi_memory.exchange.transcripts.lines import Entry, text_at, value_at, word_at
from pi_memory.exchange.transcripts.pi import Part
from pi_memory.exchange.transcripts.transcript import Format, Reading
from pi_memory.model.turn import Role, Turn

CALL, RESULT, ERROR = "toolCall", "toolResult", "toolError"

# Codex flags no failure. It gives a command's exit code above its output, or else only says so.
_OUTPUT = re.compile(r"(?:[A-Z][^\n]{0,80}\n){1,6}?Output:\s*")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_REFUSAL = re.compile(
    r"(?:\w+ ){0,2}(?:error|failed|unable|unsupported|invalid|rejected|blocked|aborted)\b",
    re.IGNORECASE,
)


class ToolUse(NamedTuple):
    part: Part
    time: datetime | None


def parts_in(format_: Format, entry: Entry) -> Iterator[Part]:
    """A result may not name its tool. `Part.call` then leads to it."""
    if format_ is Format.PI:
        yield from (it for it in pi.parts(entry) if it.role in (CALL, RESULT, ERROR))
    elif format_ is Format.CLAUDE_CODE:
        content = value_at(entry, "message", "content")
        yield from filter(None, map(_claude_part, content if isinstance(content, list) else ()))
    elif format_ is Format.CODEX and word_at(entry, "type") == "response_item":
        yield from filter(None, [_codex_part(entry.get("payload"))])
    elif format_ is Format.COPILOT:
        yield from filter(None, [_copilot_part(word_at(entry, "type"), entry.get("data"))])


def with_tool_use(format_: Format, reading: Reading) -> Iterator[Turn | ToolUse]:
    """A reading's turns, and what the tools did between them."""
    waiting: deque[ToolUse] = deque()
    answered = 0

    def note(entry: Entry) -> None:
        # A result that holds the user's words is a turn, and can be erased as one.
        is_subagents = entry.get("isSidechain") or entry.get("agentId")
        if not is_subagents and reading.lines.number != answered:
            waiting.extend(ToolUse(it, pi.time_of(entry)) for it in parts_in(format_, entry))

    for turn in reading.turns(after_each=note):
        # Copilot's reader holds a prompt back until the answer, past the calls that it led to.
        is_late = format_ is Format.COPILOT and turn.role is Role.USER
        while waiting and not (is_late and _follows(waiting[0], turn)):
            yield waiting.popleft()
        answered = reading.lines.number if turn.role is Role.USER else answered
        yield turn
    yield from waiting


def _follows(use: ToolUse, turn: Turn) -> bool:
    return bool(use.time and turn.time and use.time >= turn.time)


def cursor_parts(tool: str, arguments: object, output: str, failed: bool) -> list[Part]:
    """From a hook after a call. To Cursor, a command that exits with an error has succeeded."""
    with suppress(ValueError, RecursionError):
        result = json.loads(output)
        if code := value_at(result, "exitCode"):
            printed = filter(None, (text_at(result, it) for it in ("stderr", "stdout", "output")))
            output, failed = "\n".join((f"Exit code {code}", *printed)), True
    call = Part(CALL, "", tool, arguments=arguments, call=tool)
    return [call, Part(ERROR if failed else RESULT, output, call=tool)]


def _claude_part(block: object) -> Part | None:
    if (kind := word_at(block, "type")) == "tool_use":
        tool, arguments = text_at(block, "name"), value_at(block, "input")
        return Part(CALL, "", tool, arguments=arguments, call=text_at(block, "id"))
    if kind != "tool_result":
        return None
    role = ERROR if value_at(block, "is_error") else RESULT
    return Part(role, reply_in(value_at(block, "content")), call=text_at(block, "tool_use_id"))


def _copilot_part(kind: str, data: object) -> Part | None:
    tool, call = text_at(data, "toolName"), text_at(data, "toolCallId")
    if kind == "tool.execution_start":
        tool = "write" if tool == "create" else tool
        return Part(CALL, "", tool, arguments=value_at(data, "arguments"), call=call)
    if kind != "tool.execution_complete":
        return None
    if not value_at(data, "success"):
        # The person's reason for a refusal follows it, and is a turn.
        refusal = text_at(data, "error", "message").partition(" User feedback: ")[0]
        return Part(ERROR, refusal, call=call)
    role = ERROR if value_at(data, "shellExecution", "exitCode") else RESULT
    return Part(role, text_at(data, "result", "content"), call=call)


def _codex_part(item: object) -> Part | None:
    kind, call = word_at(item, "type"), text_at(item, "call_id")
    if kind == "local_shell_call":
        return Part(CALL, "", "local_shell", arguments=value_at(item, "action"), call=call)
    if kind in ("function_call", "custom_tool_call"):
        arguments = value_at(item, "arguments") or value_at(item, "input")
        return Part(CALL, "", text_at(item, "name"), arguments=arguments, call=call)
    if kind not in ("function_call_output", "custom_tool_call_output"):
        return None
    output = value_at(item, "output")
    blocks = output if isinstance(output, list) else ()
    text, code = _codex_output(
        text_at(item, "output") or "\n".join(text_at(it, "text") for it in blocks)
    )
    if code:
        return Part(ERROR, f"Exit code {code}\n{text}", call=call)
    return Part(ERROR if code is None and _REFUSAL.match(text) else RESULT, text, call=call)


def _codex_output(text: str) -> tuple[str, object]:
    """What the tool printed, and its exit code if it has one. Older versions wrap both in JSON."""
    if header := _OUTPUT.match(text):
        code = _EXIT_CODE.search(header[0])
        return text[header.end() :], code and int(code[1])
    if text.startswith('{"output"'):
        with suppress(ValueError, RecursionError):
            wrapped = json.loads(text)
            return text_at(wrapped, "output"), value_at(wrapped, "metadata", "exit_code")
    return text, None
