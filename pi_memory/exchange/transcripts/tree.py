"""The branches of a conversation that was rewound."""

from collections.abc import Iterator


class Tree:
    """Entries by line number. A parent always comes earlier, so no walk can loop."""

    def __init__(self) -> None:
        self.parents: dict[int, int | None] = {}
        self.lines: dict[str, int] = {}
        self._last: int | None = None

    def add(self, line: int, entry_id: str, parent_id: str | None) -> None:
        """An entry whose parent was lost to a bad line follows the entry before it."""
        self.parents[line] = None if parent_id is None else self.lines.get(parent_id, self._last)
        self.lines[entry_id] = self._last = line

    def branch(self, leaf: str | None = None) -> set[int]:
        """The lines from a root to a leaf. The active leaf is the last entry written."""
        return set(self._ancestry(self._last if leaf is None else self.lines[leaf]))

    def leaves(self) -> list[str]:
        """The active leaf, then the abandoned ones from newest to oldest."""
        inner = set(self.parents.values())
        ends = (entry_id for entry_id, line in self.lines.items() if line not in inner)
        return sorted(ends, key=self.lines.__getitem__, reverse=True)

    def _ancestry(self, line: int | None) -> Iterator[int]:
        while line is not None:
            yield line
            line = self.parents[line]
