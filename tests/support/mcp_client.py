"""A real MCP client, connected to `pi-memory mcp`."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

ARGUMENTS = ["-m", "pi_memory", "mcp"]


def connected(talk, *more, cwd):
    async def run():
        server = StdioServerParameters(
            command=sys.executable, args=[*ARGUMENTS, *more], env=dict(os.environ), cwd=cwd
        )
        async with Client(server) as client:

            async def call(name, fails=False, meta=None, **arguments):
                result = await client.call_tool(name, arguments, meta=meta)
                assert result.is_error is fails, result
                return result.content[0].text

            await talk((await client.list_tools()).tools, call)

    asyncio.run(asyncio.wait_for(run(), 300))
