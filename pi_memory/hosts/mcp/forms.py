"""A question as the forms that a host draws for an MCP elicitation.

No form has a default that decides anything, and its first option changes nothing. So a client that
accepts forms by itself, empty or as they stand, approves nothing.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from pi_memory.text.wrapper import printable

FIELD = "answer"

# Claude Code shows four lines of a message and one of a field's description, and wraps none.
_ROWS = {"claude-code": 4}
_MOST_ROWS = 10
_MARGIN, _DESCRIPTION_MARGIN = 6, 14
_COLUMNS = 80


class Form(NamedTuple):
    message: str
    schema: dict[str, Any]


class Page(NamedTuple):
    lines: list[str]
    # One more line, which goes under the field.
    last: str = ""


def line_width() -> int:
    """The server shares the host's terminal. Without one, the narrowest that is usual."""
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
        return max((os.get_terminal_size(terminal.fileno()).columns or _COLUMNS) - _MARGIN, 30)
    return _COLUMNS - _MARGIN


def pages_of(question: str, host: str, width: int) -> list[Page]:
    """Every word of it, in pieces that the host shows whole."""
    lines = [part for line in printable(question).split("\n") for part in _wrapped(line, width)]
    rows, pages = _ROWS.get(host, _MOST_ROWS), list[Page]()
    # A later page starts by saying what it is about.
    about = Text(f"Continued: {''.join(lines[1:2]).strip()}")
    about.truncate(width, overflow="ellipsis")
    while lines:
        lines = [about.plain, *lines] if pages else lines
        shown, lines = lines[:rows], lines[rows:]
        fits = host in _ROWS and lines and cell_len(lines[0].strip()) <= width - _DESCRIPTION_MARGIN
        pages.append(Page(shown, lines.pop(0).strip() if fits else ""))
    return pages


def choice(page: Page, options: Sequence[str]) -> Form:
    described = {"description": page.last} if page.last else {}
    return _form("\n".join(page.lines), title="Decision", enum=list(options), **described)


def text_entry(question: str, default: str) -> Form:
    return _form(printable(question), title="Text", default=printable(default))


def notice(text: str) -> Form:
    return Form(printable(text), {"type": "object", "properties": {}})


def _form(message: str, **field: Any) -> Form:
    properties = {FIELD: {"type": "string", **field}}
    return Form(message, {"type": "object", "properties": properties, "required": [FIELD]})


def _wrapped(line: str, width: int) -> list[str]:
    """Indented as it was, so that a later part of stored text cannot pass for a title."""
    indent = " " * min(len(line) - len(line.lstrip()), 6)
    parts = Text(line.strip()).wrap(Console(), width - len(indent), overflow="fold")
    return [f"{indent}{part.plain.rstrip()}" for part in parts if part.plain.strip()]
