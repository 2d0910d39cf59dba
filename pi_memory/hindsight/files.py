"""The files that Hindsight's tools may read and write."""

import os
from pathlib import Path

from pi_memory.model.errors import Refused
from pi_memory.model.limits import check_text

_PATH_CHARS = 4_096


def given_path(folder: Path, path: str | Path) -> Path:
    check_text(str(path), _PATH_CHARS, "path")
    return folder / os.path.expanduser(path)  # noqa: PTH111 - Path's raises on an unknown user


def inside_project(root: Path, path: Path) -> Path:
    """The real path. A tool must not become a way to upload or overwrite any file on the disk."""
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root) or ".git" in real.relative_to(root).parts:
        raise Refused(f"{path} is not among the project's files in {root}. Copy it there first.")
    if real.exists() and not (real.is_file() or real.is_dir()):  # reading a pipe would never end
        raise Refused(f"{path} is not a regular file. Name one.")
    return real
