"""The agent's tools over MCP. None of them approves a candidate or changes a record."""

import asyncio
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pi_memory.commands.framework.outcome import failure
from pi_memory.engine import Engine
from pi_memory.model.errors import PiMemoryError
from pi_memory.operations.caller import in_calling_conversation
from pi_memory.policy.files import load_policy
from pi_memory.tools import memory as memory_tools
from pi_memory.tools.tool import Effect, Tool

_INSTRUCTIONS = (
    "The user's memory of this project: rules, decisions and facts from earlier conversations. "
    "Search it before you assume a convention. When the user states something lasting, propose it "
    "with memory_write. A person reviews every proposal."
)
# Claude Code hides other tools behind a search, and would then never think of these.
_ALWAYS_LOADED = ("memory_search", "memory_write")


def serve(opened: Callable[[], Engine]) -> None:
    """Until the input ends. `opened` may fail, and is tried again at each request."""

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        offered = await asyncio.to_thread(_offered, opened)
        return types.ListToolsResult(tools=[_described(tool) for tool in offered])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        def call() -> str:
            engine = _for_request(opened(), dict(context.meta or {}).get("sessionId"))
            return memory_tools.named(engine, params.name).call(engine, params.arguments or {})

        try:
            text, failed = await asyncio.to_thread(call), False
        except Exception as error:
            text, failed = failure(error)["message"], True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    server: Server[Any] = Server(
        "pi-memory",
        version=version("pi-memory"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())


def _offered(opened: Callable[[], Engine]) -> list[Tool]:
    try:
        return memory_tools.offered(opened())
    except PiMemoryError:  # each call then says what is wrong with the store
        return list(memory_tools.MEMORY_TOOLS)


def _for_request(engine: Engine, named: object) -> Engine:
    """With today's policy, in the conversation that is calling, so that its controls apply."""
    engine = engine.at(cwd=Path.cwd())
    engine.policy = load_policy(engine.home)
    return engine if engine.thread else in_calling_conversation(engine, named)


def _described(tool: Tool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema,
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect is Effect.READS,
            destructive_hint=tool.effect is Effect.DESTROYS,
            open_world_hint=tool.group is not None,
        ),
        _meta={"anthropic/alwaysLoad": True} if tool.name in _ALWAYS_LOADED else None,
    )
