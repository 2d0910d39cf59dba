"""hindsight tools and tool: list the tools, and call any by name."""

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from msgspec import Struct

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, Table, faint, good, name, next_step, strong
from pi_memory.hindsight.settings.consent import configuration
from pi_memory.model.errors import BadUsage
from pi_memory.tools.hindsight.declaration import PREFIX
from pi_memory.tools.hindsight.surface import SURFACE, call_for_person, named
from pi_memory.tools.tool import Tool


class ListedTool(Struct, frozen=True):
    name: str
    group: str
    offered: bool
    description: str
    arguments: dict[str, Any]


class Tools(Struct, frozen=True):
    tools: list[ListedTool]


def _tools(result: Tools) -> Iterator[Line]:
    listed = result.tools
    if len(listed) > 1:
        rows = [
            (name(tool.name), (good if tool.offered else faint)(tool.group), tool.description)
            for tool in listed
        ]
        yield Table(rows, header=("tool", "group", ""))
        yield next_step("To offer agents more groups", "hindsight config tools core,inspect")
        return
    (tool,) = listed
    yield (strong(tool.name), faint(f" ({tool.group}) "), tool.description)
    required = tool.arguments.get("required", ())
    yield Table(
        [
            (name(key), "required" if key in required else "", _described(schema))
            for key, schema in tool.arguments["properties"].items()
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
) -> Tools:
    """List Hindsight's tools, and which of them agents are offered."""
    found = configuration(call.engine)
    listed = []
    for each in [named(tool)] if tool else SURFACE.values():
        offered = not found.off and found.settings.offers(each.group)
        listed.append(
            ListedTool(each.name, str(each.group), offered, each.description, each.schema)
        )
    return Tools(listed)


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
    return call_for_person(call.engine, tool, _given(named(tool), arguments))


def _given(tool: Tool, words: Sequence[str]) -> dict[str, Any]:
    """A value is text unless its argument is a list or an object. A repeated name makes a list."""
    properties = tool.schema["properties"]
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
    return given


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise BadUsage(f"{text[:40]!r} is not valid JSON. Check its quotes.") from None
