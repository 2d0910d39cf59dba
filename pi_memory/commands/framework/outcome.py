"""Runs a command, and words its result or its failure for any front."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Command
from pi_memory.commands.lines import Line
from pi_memory.model.errors import BadUsage, PiMemoryError
from pi_memory.model.values import encodable, map_text


@dataclass(frozen=True)
class CommandRun:
    command: Command
    result: Any

    @property
    def failed(self) -> bool:
        return bool(self.command.fails and self.command.fails(self.result))

    def lines(self) -> list[Line]:
        return list(self.command.view(self.result)) if self.command.view else []


def run(command: Command, call: Call, arguments: Mapping[str, Any]) -> CommandRun:
    """Output is redacted again here, whatever the command has read."""
    if command.run is None:
        raise BadUsage(f"`{command.name}` needs one more word. See `pi-memory {command.name} -h`.")
    values = {
        name: call.path(value) if isinstance(value, Path) else value
        for name, value in arguments.items()
    }
    result = command.run(call, **values)
    return CommandRun(command, map_text(result, _redact) if command.redacted else result)


def failure(error: Exception) -> dict[str, str]:
    """The code and message of any error. No traceback reaches a user."""
    if isinstance(error, PiMemoryError):
        code, message = error.code, str(error)
    elif isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        code, message = "io", f"{where}{error.strerror or error}. Check it and try again."
    elif isinstance(error, MemoryError):
        code, message = "too_large", "There is not enough memory for this. Try a smaller input."
    else:
        code = "internal"
        message = (
            f"An unexpected {type(error).__name__} stopped the command: {str(error)[:300]}. "
            "Run `pi-memory doctor`, and set PI_MEMORY_DEBUG=1 to see where it happened."
        )
    return {"code": code, "message": _redact(message)}


def as_json(result: Any) -> str:
    try:
        return msgspec.json.encode(result, enc_hook=_path_as_text).decode()
    except UnicodeEncodeError:
        return as_json(map_text(result, encodable))


def _path_as_text(value: object) -> str:
    if not isinstance(value, Path):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return encodable(value)


def _redact(text: str) -> str:
    from pi_memory.text.secrets.scan import redact

    return redact(text)
