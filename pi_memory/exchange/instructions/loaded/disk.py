"""Reads files as a host does. What cannot be read is simply not there."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pi_memory.files import decode, read_bytes
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.limits import SETTINGS_BYTES
from pi_memory.model.recall import Loaded

FILES = 200

_WORKTREES = "/.git/worktrees/"


def read(path: Path, before: float | None = None) -> Loaded | None:
    """None for a file that was written to after `before`."""
    data = data_of(path, before)
    # Hosts read UTF-8 alone, so the model cannot make out any other encoding.
    if data is not None and b"\0" not in data:
        with suppress(PiMemoryError):
            return Loaded(str(path), decode(data, path.name))
    return None


def data_of(path: Path, before: float | None = None) -> bytes | None:
    with suppress(PiMemoryError, OSError, ValueError):
        if path.is_file() and (before is None or path.stat().st_mtime < before):
            return read_bytes(path, SETTINGS_BYTES)
    return None


def first_of(folder: Path, names: Iterable[str]) -> Path | None:
    return next((folder / name for name in names if os.path.isfile(folder / name)), None)  # noqa: PTH113


def under(folder: Path, suffix: str, before: float | None = None) -> Iterator[Loaded]:
    walk = islice(os.walk(folder), FILES)
    paths = (Path(parent, name) for parent, _, names in walk for name in sorted(names))
    wanted = islice((path for path in paths if path.suffix == suffix), FILES)
    return filter(None, (read(path, before) for path in wanted))


def upwards(cwd: Path) -> list[Path]:
    """A folder and those above it. In a worktree inside its main checkout, hosts skip that one."""
    folders = [cwd, *cwd.parents]
    link = next(filter(None, (read(folder / ".git") for folder in folders)), None)
    if not link or _WORKTREES not in link.text:
        return folders
    main = Path(link.path).parent / link.text.removeprefix("gitdir: ").partition(_WORKTREES)[0]
    return [folder for folder in folders if folder != Path(os.path.realpath(main))]
