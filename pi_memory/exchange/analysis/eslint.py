"""The output of `eslint --format json` and of `--format json-with-metadata`."""

from typing import Any

import msgspec
from msgspec import Struct

from pi_memory.exchange.analysis.run import Problem, ToolRun

_ERROR = 2


class _Message(Struct, frozen=True, rename="camel"):
    message: str
    severity: int
    rule_id: str | None = None
    line: int | None = None


class _File(Struct, frozen=True, rename="camel"):
    file_path: str
    messages: tuple[_Message, ...]


def read_eslint(data: Any) -> ToolRun:
    results = data.get("results", data) if isinstance(data, dict) else data
    problems = (
        Problem(
            message=message.message,
            is_error=message.severity >= _ERROR,
            file=file.file_path,
            line=message.line,
            rule=message.rule_id or "",
        )
        for file in msgspec.convert(results, list[_File], strict=False)
        for message in file.messages
    )
    return ToolRun(tool="eslint", kind="lint", problems=tuple(problems))
