"""Reads the end of a file that a host is still writing. Hooks use it, so it imports little."""

import os
from contextlib import suppress
from pathlib import Path


def end_of(path: Path, most: int, offset: int = 0) -> tuple[int, bytes]:
    """Where its last `most` bytes after `offset` start, and those bytes.

    A file that is missing or cannot be read is empty. So is a pipe, which could block for ever.
    """
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return file.seek(max(file.seek(0, os.SEEK_END) - most, offset)), file.read(most)
    return 0, b""
