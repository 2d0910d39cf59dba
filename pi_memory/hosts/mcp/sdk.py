"""The official SDK's server, which takes over from the handshake."""

import asyncio
import json
import threading
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO, cast

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pi_memory.hosts.mcp import prompts
from pi_memory.hosts.mcp.elicitation import Elicitations, client_of
from pi_memory.hosts.mcp.handshake import Opening, request_in
from pi_memory.hosts.mcp.tools import INSTRUCTIONS, NAME, Tools
from pi_memory.hosts.typed import DIALOG_TOOL

_LAST_ANSWERS_SECONDS = 5.0


class _Resumed:
    """The client's streams, with what the SDK missed put back, and without a second answer."""

    def __init__(self, incoming: TextIO, outgoing: TextIO, opening: Opening) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._missed, self._answered = list(opening.lines), opening.answered
        self._owed: list[object] = []
        self._settled = threading.Condition()
        self.flush = outgoing.flush

    def readline(self) -> str:
        line = self._missed.pop(0) if self._missed else self._incoming.readline()
        method, id_, params = request_in(line)
        with self._settled:
            if not line:
                # The SDK drops the requests that are under way when its input ends.
                self._settled.wait_for(lambda: not self._owed, _LAST_ANSWERS_SECONDS)
            elif method == "notifications/cancelled":
                self._settle(params.get("requestId"))
            elif method and id_ is not None:
                self._owed.append(id_)
        return line

    def write(self, line: str) -> int:
        message = json.loads(line)
        # The server's own requests are numbered apart from the client's.
        id_ = None if "method" in message else message.get("id")
        if self._answered is not None and id_ == self._answered:
            self._answered = None
        else:
            self._outgoing.write(line)
            self._outgoing.flush()
        self._settle(id_)
        return len(line)

    def _settle(self, id_: object) -> None:
        with self._settled:
            if id_ in self._owed:
                self._owed.remove(id_)
                self._settled.notify_all()


def server_of(tools: Tools) -> Server[Any]:
    elicitations = Elicitations(tools.dialogs)

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate(await asyncio.to_thread(tools.listed))

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name == DIALOG_TOOL:
            return await elicitations.call(context, params)
        named = dict(context.meta or {}).get("sessionId")
        text, failed = await asyncio.to_thread(
            tools.call, params.name, params.arguments or {}, named
        )
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    async def list_prompts(
        context: ServerRequestContext[Any], _params: object
    ) -> types.ListPromptsResult:
        return types.ListPromptsResult.model_validate(prompts.listed(*client_of(context)))

    async def get_prompt(
        context: ServerRequestContext[Any], params: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        return await elicitations.prompt(context, params, Path(tools.started_in))

    return Server(
        NAME,
        version=version(NAME),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


def take_over(incoming: TextIO, outgoing: TextIO, tools: Tools, opening: Opening) -> None:
    """Until the input ends."""
    server = server_of(tools)

    async def run() -> None:
        stream = anyio.wrap_file(cast(TextIO, _Resumed(incoming, outgoing, opening)))
        async with stdio_server(stream, stream) as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    asyncio.run(run())
