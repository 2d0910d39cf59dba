"""Reads the text that users hand in, replaces a file in one step, and locks one."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pi_memory.model.errors import BadInput, NotFound, StoreLocked, TooLarge

_PIECE_BYTES = 2**20


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or UTF-32 as text, without a byte order mark and with line feeds only."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name} is not UTF-8 or UTF-16 at line {line}. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    """Read a file of at most `limit` bytes, however its encoding and line endings were saved."""
    return decode(read_bytes(path, limit), str(path))


def read_bytes(path: Path, limit: int) -> bytes:
    data = bytearray()
    try:
        with path.open("rb") as file:
            # In pieces: a pipe has no size, and one large read reserves all that it may need.
            size = path.stat().st_size
            while max(size, len(data)) <= limit and (piece := file.read(_PIECE_BYTES)):
                data += piece
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"There is no file at {path}. Check the path.") from None
    except OSError as error:
        raise BadInput(f"{path} could not be read: {error.strerror}. Check the path.") from None
    if max(size, len(data)) > limit:
        raise TooLarge(f"{path} is over the limit of {limit:,} bytes. Split it up.")
    return bytes(data)


def partial_of(path: Path) -> Path:
    """Where to write a file before it takes its name."""
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name}.{os.urandom(4).hex()}.partial")


def write_file(
    path: Path, content: str | bytes, *, private: bool = False, partial: Path | None = None
) -> None:
    """The file is whole or as it was. It keeps links to it, and its mode unless it is `private`."""
    target, partial = Path(os.path.realpath(path)), partial or partial_of(path)
    try:
        target.parent.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
        keeps_mode = target.exists() and not private
        partial.touch(mode=0o600 if private or keeps_mode else 0o666, exist_ok=False)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            if keeps_mode:
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"{path} could not be written: {error.strerror}. Check it.") from None


@contextmanager
def locked(path: Path, seconds: float, busy_with: str) -> Iterator[None]:
    """Excludes other processes for longer than a transaction. The system frees it if one dies."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(f"{path}.lock", timeout=seconds, mode=0o600):
            yield
    except Timeout:
        raise StoreLocked(f"Another process is {busy_with}. Try again when it is done.") from None
