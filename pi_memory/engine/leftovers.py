"""Remembers copies of the store that are being written elsewhere, in case their writer dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pi_memory.engine.home import LEFTOVERS
from pi_memory.files import partial_of
from pi_memory.store.copies import with_side_files


@contextmanager
def noted(home: Path, target: Path) -> Iterator[Path]:
    """Yields where to write `target` first. The writer renames or removes that, if it lives."""
    partial = partial_of(target)
    note = home / LEFTOVERS / os.urandom(8).hex()
    # A full home must not stand in the way of getting a copy out of it.
    with suppress(OSError):
        note.parent.mkdir(mode=0o700, exist_ok=True)
        note.touch(mode=0o600)
        note.write_bytes(os.fsencode(partial))
    try:
        yield partial
    finally:
        with suppress(OSError):
            note.unlink()


def left(home: Path) -> list[Path]:
    """The unfinished copies, with any file that SQLite keeps beside one."""
    return [file for note in sorted((home / LEFTOVERS).glob("*")) for file in _files(note)]


def forget_gone(home: Path) -> None:
    for note in (home / LEFTOVERS).glob("*"):
        if not _files(note):
            note.unlink(missing_ok=True)


def _files(note: Path) -> list[Path]:
    try:
        partial = os.fsdecode(note.read_bytes())
    except FileNotFoundError:
        return []
    return with_side_files(Path(partial)) if partial.endswith(".partial") else []
