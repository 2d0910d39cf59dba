"""The files that Hindsight's tools may read and write."""

import os
import shutil
from pathlib import Path

from pi_memory.model.errors import BadInput, NotFound, Refused, TooLarge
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
    return real


def read_bytes(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise NotFound(f"There is no file at {path}. Check the path.")
    try:
        if path.stat().st_size > limit:
            raise TooLarge(f"{path} takes the call over its limit. Send fewer or smaller files.")
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path} could not be read: {error.strerror}. Check it.") from None


def write_file(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, keeping its permissions."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(exist_ok=False)
        try:
            if path.exists():
                shutil.copymode(path, partial)
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"{path} could not be written: {error.strerror}. Check it.") from None
