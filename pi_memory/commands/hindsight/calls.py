"""hindsight tools and tool: list the tools, and call any by name."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command
from pi_memory.commands.framework.lines import Line, Table, faint, good, name, next_step, strong
from pi_memory.hindsight.settings.consent import configuration
from pi_memory.model.errors import BadUsage
from pi_memory.tools.hindsight.declaration import PREFIX, Declaration
from pi_memory.tools.hindsight.surface import SURFACE, named


def _tools(result: dict[str, Any]) -> Iterator[Line]:
    listed = result["tools"]
    if len(listed) > 1:
        rows = [
            (name(it["name"]), (good if it["offered"] else faint)(it["group"]), it["description"])
            for it in listed
        ]
        yield Table(rows, header=("tool", "group", ""))
        yield next_step("To offer agents more groups", "hindsight config tools core,inspect")
        return
    (tool,) = listed
    yield (strong(tool["name"]), faint(f" ({tool['group']}) "), tool["description"])
    required = tool["arguments"].get("required", ())
    yield Table(
        [
            (name(key), "required" if key in required else "", _described(schema))
            for key, schema in tool["arguments"]["properties"].items()
        ],
        indent=2,
    )


def _described(schema: dict[str, Any]) -> str:
    kind = "|".join(schema.get("enum", ())) or schema.get("type", "")
    default = f" Default: {json.dumps(schema['default'])}." if "default" in schema else ""
    return f"{kind and f'{kind}. '}{schema.get('description', '')}{default}".replace("  ", " ")


@command("hindsight tools", slash="hindsight:tools", view=_tools)
def tools(
    call: Call, tool: Annotated[str | None, Arg("Show this one's arguments.", "TOOL")] = None
) -> dict[str, Any]:
    """List Hindsight's tools, and which of them agents are offered."""
    found = configuration(call.engine)
    return {
        "tools": [
            {
                "name": it.name,
                "group": it.group,
                "offered": not found.off and it.is_offered(found.settings),
                "description": it.description,
                "arguments": it.for_agents().schema,
            }
            for it in ([named(tool)] if tool else SURFACE.values())
        ]
    }


@command(
    "hindsight tool",
    slash="hindsight:tool",
    view=lambda result: [json.dumps(result, indent=2, ensure_ascii=False)],
)
def call_tool(
    call: Call,
    tool: Annotated[str, Arg(f"Its name, with or without `{PREFIX}`.", "TOOL")],
    arguments: Annotated[Sequence[str], Arg("NAME=VALUE, or a JSON object.", "ARGUMENT")] = (),
) -> dict[str, Any]:
    """Call any of Hindsight's tools, whether or not agents are offered it."""
    chosen = named(tool)
    return chosen.for_person(call.engine, _given(chosen, arguments))


def _given(tool: Declaration, words: Sequence[str]) -> dict[str, Any]:
    """A value is text unless its argument is a list or an object. A repeated name makes a list."""
    properties = tool.for_agents().schema["properties"]
    given: dict[str, Any] = {}
    for word in words:
        key, equals, value = word.partition("=")
        kind = properties.get(key, {}).get("type")
        if word.lstrip().startswith("{"):
            given |= _json(word)
        elif not equals:
            raise BadUsage(f"Write each argument as NAME=VALUE, not as {word[:40]!r}.")
        elif kind != "string" and value.startswith(("[", "{")):
            given[key] = _json(value)
        else:
            earlier = given.get(key) if isinstance(given.get(key), list) else []
            given[key] = [*(earlier or []), value] if kind == "array" else value
    return {key: value for key, value in given.items() if value is not None}


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise BadUsage(f"{text[:40]!r} is not valid JSON. Check its quotes.") from None
