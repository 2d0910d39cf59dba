"""Finds a few entries near the end of a running conversation's file, and parses no others."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pi_memory.exchange.transcripts.file_end import end_of
from pi_memory.exchange.transcripts.lines import Entry, parse_line
from pi_memory.model.errors import BadInput
from pi_memory.model.times import parse_time

TAIL_BYTES = 16_000_000

_HEAD_BYTES = 65_536
_STAMP = re.compile(rb'"timestamp": ?"([\w:.+-]{20,40})"')


class Tail:
    """A mark is JSON as the host writes it. Its bare quotes keep it from matching inside a text.

    A file that is missing or cannot be read is empty.
    """

    def __init__(self, path: Path) -> None:
        start, self.data = end_of(path, TAIL_BYTES)
        self.is_whole = not start
        self._head = self.data[:_HEAD_BYTES]
        if start:
            with suppress(OSError), path.open("rb") as file:
                self._head = file.read(_HEAD_BYTES)

    @property
    def began(self) -> float:
        """When the file's first entry was written. Long ago, if it does not say."""
        with suppress(BadInput):
            if stamp := _STAMP.search(self._head):
                return parse_time(stamp[1].decode()).timestamp()
        return 0.0

    def starts(self, mark: bytes, after: int = 0) -> Iterator[int]:
        """Where each line with the mark starts, the latest first."""
        end = len(self.data)
        while (found := self.data.rfind(mark, after, end)) >= 0:
            end = self.start_of(found)
            yield end

    def start_of(self, position: int) -> int:
        return self.data.rfind(b"\n", 0, position) + 1

    def entry(self, start: int) -> Entry:
        """Empty for a line that is cut or damaged."""
        end = self.data.find(b"\n", start)
        with suppress(BadInput):
            line = self.data[start : end if end >= 0 else None]
            return parse_line(line.decode(errors="surrogateescape")) or {}
        return {}
