"""Prints figures side by side."""

from collections.abc import Mapping


def table(columns: Mapping[str, Mapping[str, float]]) -> str:
    """A Markdown table with a row for each figure that any column has."""
    names = dict.fromkeys(name for figures in columns.values() for name in figures)
    rows = [["", *columns]]
    rows += [[name, *(_shown(figures.get(name)) for figures in columns.values())] for name in names]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _shown(value: float | None) -> str:
    if value is None:
        return ""
    if isinstance(value, int) or value >= 100:
        return f"{value:,.0f}"
    return f"{value:.3f}" if value <= 1 else f"{value:.2f}"
