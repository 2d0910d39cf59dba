"""Figures that add up over projects, and the misses behind them."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from textwrap import shorten

_SHOWN_CHARS = 220


class Scores:
    """Each figure keeps its observations, so a total weighs every one of them alike."""

    def __init__(self) -> None:
        self._figures: dict[str, tuple[bool, list[float]]] = {}
        self.misses: dict[str, list[str]] = defaultdict(list)

    def count(self, name: str, number: int) -> None:
        self._observe(name, [number], averaged=False)

    def mean(self, name: str, observations: Iterable[float]) -> None:
        """Of truth values, the mean is a share."""
        self._observe(name, observations, averaged=True)

    def miss(self, heading: str, what: str, **details: str) -> None:
        lines = [f"- {_one_line(what)}"]
        lines += [f"    {name}: {_one_line(text)}" for name, text in details.items()]
        self.misses[heading].append("\n".join(lines))

    def figures(self) -> dict[str, float]:
        """A mean of nothing is left out."""
        return {
            name: fmean(observations) if averaged else sum(observations)
            for name, (averaged, observations) in self._figures.items()
            if observations
        }

    def include(self, other: "Scores") -> None:
        for name, (averaged, observations) in other._figures.items():
            self._observe(name, observations, averaged=averaged)

    def _observe(self, name: str, observations: Iterable[float], *, averaged: bool) -> None:
        self._figures.setdefault(name, (averaged, []))[1].extend(observations)


def _one_line(text: str) -> str:
    return shorten(text, _SHOWN_CHARS, placeholder=" ...")
