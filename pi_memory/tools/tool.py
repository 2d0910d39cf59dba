"""What an agent's tool is. Each is declared once, and offered by pi and over MCP alike."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from pi_memory.model.errors import BadUsage
from pi_memory.model.values import without_none

if TYPE_CHECKING:
    from pi_memory.engine import Engine


class Arguments(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a tool takes. Its fields, with their `Meta` descriptions, are the tool's schema."""

    @property
    def only_looks(self) -> bool:
        """Whether this call of a tool that can write changes nothing."""
        return bool(getattr(self, "dry_run", False))


class Effect(Enum):
    READS = auto()
    WRITES = auto()
    # Needs `confirm: true`.
    ALTERS = auto()
    # Needs `confirm: true`, and cannot be taken back.
    DESTROYS = auto()


class Tool(Struct, frozen=True):
    name: str
    description: str
    arguments: type[Arguments]
    # Returns text for the model. Anything else is sent as JSON.
    run: Callable[[Engine, Any], Any]
    effect: Effect
    # Only Hindsight's tools have one. Its setting `tools` says which groups are offered.
    group: str | None = None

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

    def parse(self, given: dict[str, Any]) -> Any:
        from pi_memory.text.secrets.scan import redact

        try:
            # Models send null for what they mean to leave out.
            return msgspec.convert(without_none(given), self.arguments, strict=False)
        except msgspec.ValidationError as error:
            takes = ", ".join(info.encode_name for info in msgspec.structs.fields(self.arguments))
            raise BadUsage(
                f"Bad arguments for {self.name}: {redact(str(error))[:200]}. It takes: {takes}."
            ) from None

    def call(self, engine: Engine, given: dict[str, Any]) -> str:
        """For an agent, which the conversation's mode binds."""
        from pi_memory.operations.controls import require_agent_may
        from pi_memory.text.secrets.scan import redact

        arguments = self.parse(given)
        require_agent_may(engine, write=not (self.effect is Effect.READS or arguments.only_looks))
        result = self.run(engine, arguments)
        return redact(result if isinstance(result, str) else msgspec.json.encode(result).decode())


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
