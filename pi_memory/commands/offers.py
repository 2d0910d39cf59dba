"""A guard that is offered, as a person reads it in any front."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from pi_memory.commands.lines import Line, faint, name
from pi_memory.model.times import shown

if TYPE_CHECKING:
    from pi_memory.operations.backtest import Backtest, Hit


def hit_rows(hits: Iterable["Hit"]) -> list[tuple[str, str]]:
    return [
        (shown(it.time, "%Y-%m-%d %H:%M") if it.time else "undated", it.command or it.file or "")
        for it in hits
    ]


def backtest_lines(backtest: "Backtest", width: int = 100) -> list[str]:
    """Its count, then a line for each hit."""
    lines = (f"{time}  {text}" for time, text in hit_rows(backtest.hits))
    cut = (it if len(it) <= width else f"{it[: width - 1]}…" for it in lines)
    return [backtest.wording, *cut]


def guard_step(command: str | None) -> Iterator[Line]:
    if command:
        yield (faint("To guard it: "), name(command))
