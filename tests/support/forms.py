"""A real MCP client that makes the call of a host's hook, and answers the forms as it is told."""

import json
from pathlib import Path

from mcp import Client, types

from pi_memory.hosts.mcp.access import Access
from pi_memory.hosts.mcp.sdk import server_of
from pi_memory.hosts.mcp.tools import Tools
from pi_memory.hosts.setup import plans
from pi_memory.operations.opening import open_engine


class Forms:
    def __init__(self, cli, host, mode="auto", server=None):
        """Without a `server` to start, it runs in this process."""
        plans.carry_out(plans.Host(host), plans.plan(plans.Host(host)))
        self.cli, self._host, self._mode = cli, host, mode
        self.server = server or server_of(Tools(open_engine, Access().shared))

    async def run(self, prompt, *answers, able=True, conversation="talk", meta=None):
        """Returns what the person is told. An answer is an option, a reply, or gives either."""
        given = {"host": self._host, "prompt": prompt, "conversation": conversation}
        async with self.client(*answers, able=able) as client:
            arguments = given | {"folder": str(Path.cwd())}
            result = await client.call_tool("typed_command", arguments, meta=meta)
        output = json.loads(result.content[0].text)
        assert output.get("decision") == ("block" if output else None)
        return output.get("reason")

    def client(self, *answers, able=True, name="an editor"):
        self.shown, self.options, left = [], [], list(answers)

        async def answer(_context, form):
            [(name, field)] = form.requested_schema["properties"].items() or [("answer", {})]
            self.shown.append("\n".join(filter(None, (form.message, field.get("description")))))
            self.options.append(field.get("enum"))
            given = left.pop(0) if left else "Stop"
            given = await given() if callable(given) else given
            if isinstance(given, str):
                return types.ElicitResult(action="accept", content={name: given})
            return given

        return Client(
            self.server,
            elicitation_callback=answer if able else None,
            mode=self._mode,
            client_info=types.Implementation(name=name, version="1"),
        )
