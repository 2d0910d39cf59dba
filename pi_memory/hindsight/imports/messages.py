"""What an entry of a pi session contributes to an import, by the import's mode."""

import json

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts import pi
from pi_memory.exchange.transcripts.lines import Entry
from pi_memory.hindsight.imports.batch import Message
from pi_memory.hindsight.settings.schema import Settings
from pi_memory.text.secrets.turns import redact_turn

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
        time = pi.time_of(entry)
        stamp = {"timestamp": time.isoformat(timespec="seconds")} if time else {}
        wanted = filter(None, map(self._wanted, pi.parts(entry)))
        return [message | stamp for message in wanted if message["content"].strip()]

    def _wanted(self, part: pi.Part) -> Message | None:
        role, curated = part.role, self._curated
        if role in ("user", "assistant"):
            return self._said(role, part.typed if curated and role == "user" else part.text)
        if role in ("toolCall", "toolResult", "toolError"):
            results = self._settings.tool_results if curated else "content"
            if _is_memory_tool(part.tool) or (role, results) == ("toolResult", "errors-only"):
                return None
            called = role == "toolCall"
            text = (_as_lines(part.arguments) or "(no arguments)") if called else part.text
            brief = curated if called else results != "content"
            return self._said(role, text, brief=brief) | {"tool": part.tool}
        forensic = self._settings.import_mode == "forensic"
        kept = not curated if role in ("thinking", "shell") else forensic
        return self._said(role, part.text) if kept else None

    def _said(self, role: str, text: str, *, brief: bool = False) -> Message:
        limit = self._settings.tool_result_chars if brief else len(text)
        kept = redact_turn(self._engine.screen.clean(text[: limit + _MARGIN]))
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
