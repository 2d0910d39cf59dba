"""What a view yields. Styles sit beside the text, so that no text is ever read as markup."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

from pi_memory.text.wrapper import printable

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text


@dataclass(frozen=True)
class Span:
    text: str
    style: str


Cell = str | Span | tuple[str | Span, ...]


@dataclass(frozen=True)
class Table:
    """Aligned columns. The last one wraps, so the long text goes there."""

    rows: Sequence[Sequence[Cell]]
    header: Sequence[str] = ()
    indent: int = 0


Line = Cell | Table


def strong(text: str) -> Span:
    return Span(text, "bold")


def faint(text: str) -> Span:
    return Span(text, "dim")


def name(text: str) -> Span:
    """An id, or a command to type."""
    return Span(text, "cyan")


def good(text: str) -> Span:
    return Span(text, "green")


def caution(text: str) -> Span:
    return Span(text, "yellow")


def bad(text: str) -> Span:
    return Span(text, "red")


def next_step(lead: str, arguments: str) -> Cell:
    return (faint(f"{lead}: "), name(f"pi-memory {arguments}"))


def problem_lines(problems: Sequence[str], most: int = 20) -> list[Line]:
    more = [f"And {len(problems) - most:,} more. --json lists them all."] * (len(problems) > most)
    return [caution(problem) for problem in (*problems[:most], *more)]


def plain(lines: Iterable[Line]) -> str:
    return "\n".join(_plain_table(it) if isinstance(it, Table) else _plain(it) for it in lines)


def styled(line: Line) -> "RenderableType":
    from rich.padding import Padding
    from rich.table import Table as Grid

    if not isinstance(line, Table):
        return _styled(line)
    grid = Grid(box=None, show_header=bool(line.header), header_style="dim", pad_edge=False)
    width = max(map(len, (line.header, *line.rows)))
    for number in range(width):
        title = line.header[number] if line.header else ""
        grid.add_column(title, no_wrap=number < width - 1, overflow="fold")
    for row in line.rows:
        grid.add_row(*(_styled(cell) for cell in row))
    return Padding(grid, (0, 0, 0, line.indent), expand=False)


def _spans(cell: Cell) -> list[Span]:
    parts = cell if isinstance(cell, tuple) else (cell,)
    spans = (part if isinstance(part, Span) else Span(part, "") for part in parts)
    return [Span(printable(span.text), span.style) for span in spans]


def _styled(cell: Cell) -> "Text":
    from rich.text import Text

    return Text.assemble(*((span.text, span.style) for span in _spans(cell)))


def _plain(cell: Cell) -> str:
    return "".join(span.text for span in _spans(cell))


def _plain_table(table: Table) -> str:
    rows = [[_plain(cell) for cell in row] for row in (table.header, *table.rows) if row]
    widths: dict[int, int] = {}
    for row in rows:
        for number, cell in enumerate(row[:-1]):
            widths[number] = max(widths.get(number, 0), _width(cell))
    lines = []
    for *cells, last in rows:
        lead = " " * table.indent
        lead += "".join(it + " " * (widths[n] - _width(it) + 2) for n, it in enumerate(cells))
        # Indented, so that a second line of stored text cannot pass for a row.
        lines.append((lead + last.replace("\n", "\n" + " " * _width(lead))).rstrip())
    return "\n".join(lines)


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text)
