"""The typed commands as MCP prompts, for a client in which setup does not put them.

A person picks a prompt, but its result goes to the model. So all that the person is to read goes
into a form, and the result is the same whatever was shown or answered.
"""

from typing import Any

from pi_memory.hosts import typed

HOST = "mcp"
ARGUMENT = "arguments"
RESULT = (
    "The user ran a pi-memory command, and pi-memory answered them in a dialog. "
    "There is nothing for you to do."
)


def listed(client: object, capabilities: object) -> dict[str, Any]:
    """Nothing for a client that could show no answer, or that has the commands already."""
    name = str(client.get("name")).casefold() if isinstance(client, dict) else ""
    offered = shows_forms(capabilities) and not any(host in name for host in typed.SIGILS)
    return {"prompts": [_described(*it) for it in typed.COMMANDS.items() if offered]}


def shows_forms(capabilities: object) -> bool:
    """A client that names no mode of elicitation means forms."""
    modes = capabilities.get("elicitation") if isinstance(capabilities, dict) else None
    return isinstance(modes, dict) and ("form" in modes or "url" not in modes)


def _described(name: str, command: typed.Offered) -> dict[str, Any]:
    argument = {"name": ARGUMENT, "description": command.arguments, "required": False}
    arguments = [argument] if command.arguments else []
    return {"name": name, "description": command.description, "arguments": arguments}
