"""What an entry of a pi session contributes to an import, by the import's mode."""

import json
from collections.abc import Iterator

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.content import prompt_in, reply_in, time_in
from pi_memory.exchange.transcripts.lines import Entry, text_at, value_at
from pi_memory.govern.screen import clean
from pi_memory.hindsight.imports.batch import Message
from pi_memory.hindsight.settings.schema import Settings

# What these say is memory already, and must not come back as new.
_MEMORY_TOOLS = ("hindsight_", "memory_", "session_search", "scratchpad")
# Cleaned with room to spare, so that a cut cannot part a secret from its label.
_MARGIN = 4_000


class Messages:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._engine = engine
        self._settings = settings
        self._curated = settings.import_mode == "curated"

    def of(self, entry: Entry) -> list[Message]:
        time = time_in(entry.get("timestamp"), value_at(entry, "message", "timestamp"))
        stamp = {"timestamp": time.isoformat(timespec="seconds")} if time else {}
        return [part | stamp for part in self._parts(entry) if part["content"].strip()]

    def _parts(self, entry: Entry) -> Iterator[Message]:
        message = entry.get("message") if entry.get("type") == "message" else None
        role, content = text_at(message, "role"), value_at(message, "content")
        if role == "user":
            yield self._said("user", prompt_in(content) if self._curated else reply_in(content))
        elif role == "assistant":
            yield self._said("assistant", reply_in(content))
            for block in content if isinstance(content, list) else ():
                yield from self._block(block)
        elif role == "toolResult":
            yield from self._result(message, reply_in(content))
        elif role == "bashExecution" and not self._curated:
            if not value_at(message, "excludeFromContext"):
                lines = (text_at(message, "command"), text_at(message, "output"))
                yield self._said("shell", "\n".join(lines))
        elif self._settings.import_mode == "forensic":
            text = text_at(entry, "summary") or reply_in(content or entry.get("content"))
            yield self._said(role or text_at(entry, "type"), text)

    def _block(self, block: object) -> Iterator[Message]:
        kind, tool = text_at(block, "type"), text_at(block, "name")
        if kind == "thinking" and not self._curated:
            yield self._said("thinking", text_at(block, "thinking"))
        elif kind == "toolCall" and not _is_memory_tool(tool):
            arguments = _as_lines(value_at(block, "arguments")) or "(no arguments)"
            yield self._said("toolCall", arguments, brief=self._curated) | {"tool": tool}

    def _result(self, message: object, text: str) -> Iterator[Message]:
        tool, failed = text_at(message, "toolName"), bool(value_at(message, "isError"))
        wanted = self._settings.tool_results if self._curated else "content"
        if not _is_memory_tool(tool) and (failed or wanted != "errors-only"):
            role = "toolError" if failed else "toolResult"
            yield self._said(role, text, brief=wanted != "content") | {"tool": tool}

    def _said(self, role: str, text: str, *, brief: bool = False) -> Message:
        limit = self._settings.tool_result_chars if brief else len(text)
        kept = clean(self._engine, text[: limit + _MARGIN].encode(errors="replace").decode())
        cut = brief and len(kept) > limit
        return {"role": role, "content": f"{kept[:limit]}…" if cut else kept}


def _is_memory_tool(name: str) -> bool:
    """Through MCP, a tool's name comes after its server's."""
    return name.rpartition("__")[2].startswith(_MEMORY_TOOLS)


def _as_lines(arguments: object) -> str:
    """Each value beside its name and unescaped, which is how secrets and purged text are found."""
    named = arguments.items() if isinstance(arguments, dict) else ()
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in named
    )
