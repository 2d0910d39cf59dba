"""What an agent's tool is. Each is declared once, and offered by pi and over MCP alike."""

from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.model.errors import BadUsage, Refused
from pi_memory.retain import conversation
from pi_memory.text.secrets.scan import redact


class Arguments(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a tool takes. Its fields, with their `Meta` descriptions, are the tool's schema."""


class Tool(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    arguments: type[Arguments]
    # Returns text for the model. Anything else is sent as JSON.
    run: Callable[[Engine, Any], object]
    read_only: bool = False
    destructive: bool = False
    # It talks to a server.
    remote: bool = False

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def schema(self) -> dict[str, Any]:
        """JSON Schema in its plainest form, which every model provider accepts."""
        (root,), definitions = msgspec.json.schema_components(
            [self.arguments], ref_template="{name}"
        )
        schema: dict[str, Any] = _plain(root, definitions)
        return schema

    def call(self, engine: Engine, given: dict[str, Any]) -> str:
        try:
            # Models send null for what they mean to leave out.
            present = {name: value for name, value in given.items() if value is not None}
            arguments = msgspec.convert(present, self.arguments, strict=False)
        except msgspec.ValidationError as error:
            takes = ", ".join(it.encode_name for it in msgspec.structs.fields(self.arguments))
            raise BadUsage(
                f"Bad arguments for {self.name}: {redact(str(error))[:200]}. It takes: {takes}."
            ) from None
        if not conversation.current(engine).recalls:
            raise Refused("The user has switched memory off for this conversation. Go on without.")
        result = self.run(engine, arguments)
        return redact(result if isinstance(result, str) else msgspec.json.encode(result).decode())


def require_writes(engine: Engine) -> None:
    if not conversation.current(engine).accepts_writes:
        raise Refused("The user has made memory read-only for this conversation. Go on without.")


def _plain(schema: Any, definitions: dict[str, Any]) -> Any:
    """Without references, titles, and the nulls and empty defaults of optional arguments."""
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if name := schema.pop("$ref", None):
        named = {k: v for k, v in definitions[name].items() if k not in ("title", "description")}
        return _plain(named | schema, definitions)
    if choices := [it for it in schema.pop("anyOf", ()) if it != {"type": "null"}]:
        if len(choices) == 1:
            return _plain(choices[0] | schema, definitions)
        schema["anyOf"] = [_plain(it, definitions) for it in choices]
    if "enum" in schema and all(isinstance(it, str) for it in schema["enum"]):
        schema["type"] = "string"
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: _plain(it, definitions) for name, it in fields}
    for key in {"items", "additionalProperties"} & set(schema):
        schema[key] = _plain(schema[key], definitions)
    return {
        key: value
        for key, value in schema.items()
        if key not in ("default", "required") or value not in (None, "", [], (), {})
    }
