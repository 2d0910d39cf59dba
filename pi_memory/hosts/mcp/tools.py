"""The agent's tools, in MCP's terms. The engine is loaded only when a request needs it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pi_memory.commands.framework.outcome import failure
from pi_memory.hindsight.settings.paths import may_be_on_around
from pi_memory.hosts.mcp.dialogs import Dialogs
from pi_memory.model.errors import PiMemoryError
from pi_memory.tools import memory as memory_tools
from pi_memory.tools.tool import Effect, Tool

if TYPE_CHECKING:
    from pi_memory.engine import Engine

NAME = "pi-memory"
INSTRUCTIONS = (
    "The user's memory of this project: rules, decisions and facts from earlier conversations. "
    "Search it before you assume a convention. When the user states something lasting, propose it "
    "with memory_write. A person reviews every proposal."
)
# Claude Code hides other tools behind a search, and would then never think of these.
_ALWAYS_LOADED = ("memory_search", "memory_write")


class Tools:
    def __init__(
        self, opened: Callable[..., Engine], shared: Callable[[], AbstractContextManager[None]]
    ) -> None:
        """`opened` may fail, and is tried again at each request."""
        self.dialogs = Dialogs(opened, shared)
        self._opened = opened
        self._shared = shared
        self.started_in = ""
        with suppress(OSError):
            self.started_in = str(Path.cwd())

    def listed(self) -> dict[str, Any]:
        offered: Sequence[Tool] = memory_tools.MEMORY_TOOLS
        # Each call then says what is wrong with the store.
        with self._shared(), suppress(PiMemoryError, OSError):
            self._come_back()
            if may_be_on_around(Path.cwd()):
                offered = memory_tools.offered(self._opened())
        return {"tools": [_described(tool) for tool in offered]}

    def call(self, name: str, arguments: dict[str, Any], conversation: object) -> tuple[str, bool]:
        """Its text, and whether it failed. The calling conversation's controls apply."""
        with self._shared():
            try:
                self._come_back()
                engine = self._opened().at(cwd=Path.cwd())
                from pi_memory.operations.caller import in_calling_conversation

                if not engine.thread:
                    engine = in_calling_conversation(engine, conversation)
                return memory_tools.named(engine, name).call(engine, arguments), False
            except Exception as error:
                return failure(error)["message"], True

    def _come_back(self) -> None:
        """The host goes by the path, so a checkout that was made anew there is the one it means."""
        with suppress(OSError):
            os.chdir(self.started_in)


def _described(tool: Tool) -> dict[str, Any]:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.schema,
        "annotations": {
            "readOnlyHint": tool.effect is Effect.READS,
            "destructiveHint": tool.effect is Effect.DESTROYS,
            "openWorldHint": tool.group is not None,
        },
        **({"_meta": {"anthropic/alwaysLoad": True}} if tool.name in _ALWAYS_LOADED else {}),
    }
