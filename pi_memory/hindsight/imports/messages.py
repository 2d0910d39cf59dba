"""What a conversation's turns and tool calls become in a bank, imported or retained live."""

import json
import re
from contextlib import suppress
from datetime import datetime

from pi_memory.engine import Engine
from pi_memory.engine.screen import sanitised
from pi_memory.exchange.transcripts import pi
from pi_memory.exchange.transcripts.lines import Entry
from pi_memory.exchange.transcripts.tool_use import CALL, ERROR, RESULT, ToolUse
from pi_memory.hindsight.imports.batch import Message
from pi_memory.hindsight.settings.schema import Settings
from pi_memory.model.turn import Turn
from pi_memory.text.json_text import unescaped
from pi_memory.text.normalise import sentences
from pi_memory.text.secrets.scan import redact
from pi_memory.text.secrets.turns import redact_turn

# What these say is memory already, and must not come back as new. Through MCP, a tool's name
# comes after its server's.
_MEMORY_TOOL = re.compile(r"(?:^|__|[-.:])(?:hindsight_|memory_|session_search|scratchpad)")
# The same through a shell or a script, where the arguments may be what is being forgotten.
_MEMORY_COMMAND = re.compile(r"\bpi[-_]memory(?:__|(?:\.exe)?(?![\w./\\-]))", re.IGNORECASE)
# Copilot's. What the user answers is a turn, and can be erased as one.
_QUESTION = "ask_user"
# Cleaned with room to spare, so that a cut cannot part a secret from its label.
_MARGIN = 4_000
# A longer piece is more likely data or code than part of a statement.
_SENTENCE_CHARS = 300


def message_of(turn: Turn) -> Message:
    speaker = {"speaker": turn.speaker} if turn.speaker else {}
    content = redact_turn(sanitised(turn.text))
    return {"role": turn.role.value} | speaker | _stamp(turn.time) | {"content": content}


class Messages:
    """Takes one conversation, in order. A `live` one is curated, and all its results are cut."""

    def __init__(self, engine: Engine, settings: Settings, *, live: bool = False) -> None:
        self._engine = engine
        self._settings = settings
        self._curated = live or settings.import_mode == "curated"
        self._results = settings.tool_results if self._curated else "content"
        self._whole_results = self._results == "content" and not live
        # Of a text that is cut short.
        self.chars_read = settings.tool_result_chars + _MARGIN
        # The tool of each call, by its id. That of a call which is left out is empty.
        self._tools: dict[str, str] = {}

    def of(self, entry: Entry) -> list[Message]:
        """For an entry of a pi session, by the import's mode."""
        time = pi.time_of(entry)
        found = filter(None, (self._of_part(part, time) for part in pi.parts(entry)))
        return [message | _stamp(time) for message in found if message["content"].strip()]

    def wanted(self, use: ToolUse) -> ToolUse | None:
        """With its tool and its text. None for an unknown call's result, which may be memory."""
        part = use.part
        tool, text = self._tools.get(part.call, part.tool), part.text
        if part.role == CALL:
            named = _named(part.arguments)
            commands = (named.get(it, "") for it in ("command", "cmd", "code", "input"))
            memory = _MEMORY_TOOL.search(part.tool) or any(map(_MEMORY_COMMAND.search, commands))
            tool = "" if memory else part.tool
            text = (
                "\n".join(f"{name}: {value}" for name, value in named.items()) or "(no arguments)"
            )
            if part.call:
                self._tools[part.call] = tool
        unwanted = part.role == RESULT and (self._results == "errors-only" or tool == _QUESTION)
        if unwanted or not tool or _MEMORY_TOOL.search(tool):
            return None
        return ToolUse(part._replace(tool=tool, text=text), use.time)

    def of_tool(self, use: ToolUse) -> Message:
        """For one that is `wanted`."""
        part = use.part
        brief = self._curated if part.role == CALL else not self._whole_results
        text = part.text[: self.chars_read] if brief else part.text
        # Purged and recalled text is found only unescaped, and some secrets only as they were.
        message = self._said(part.role, unescaped(redact(text)) if "\\" in text else text)
        if brief:
            message["content"] = _cut(message["content"], self._settings.tool_result_chars)
        return message | {"tool": part.tool} | _stamp(use.time)

    def _of_part(self, part: pi.Part, time: datetime | None) -> Message | None:
        role, curated = part.role, self._curated
        if role in ("user", "assistant"):
            return self._said(role, part.typed if curated and role == "user" else part.text)
        if role in (CALL, RESULT, ERROR):
            use = self.wanted(ToolUse(part, time))
            return self.of_tool(use) if use else None
        if role == "shell" and _MEMORY_COMMAND.search(part.text):
            return None
        forensic = self._settings.import_mode == "forensic"
        kept = not curated if role in ("thinking", "shell") else forensic
        return self._said(role, part.text) if kept else None

    def _said(self, role: str, text: str) -> Message:
        return {"role": role, "content": redact_turn(self._engine.screen.clean(text))}


def _cut(text: str, limit: int) -> str:
    """At a sentence's end if one is near, since a later purge would not know half a statement."""
    if len(text) <= limit:
        return text
    *whole, last = sentences(text[: limit + 1]) or [""]
    halved = whole and len(last) <= _SENTENCE_CHARS
    return f"{text[: text.rindex(last, 0, limit + 1) if halved else limit]}…"


def _stamp(time: datetime | None) -> dict[str, str]:
    return {"timestamp": time.isoformat(timespec="seconds")} if time else {}


def _named(arguments: object) -> dict[str, str]:
    """Each value beside its name, which is how a secret is found."""
    if isinstance(text := arguments, str):
        # Codex gives JSON as text, and a patch or a script as it is.
        with suppress(ValueError, RecursionError):
            arguments = json.loads(text)
        arguments = arguments if isinstance(arguments, dict) else {"input": text}
    named = arguments.items() if isinstance(arguments, dict) else ()
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in named
    }
