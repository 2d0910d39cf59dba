"""Reads the text files that users hand in."""

from pathlib import Path

from pi_memory.model.errors import BadInput, NotFound, TooLarge
from pi_memory.model.times import decode

_PIECE_BYTES = 2**20


def read_text(path: Path, limit: int) -> str:
    """Read a file of at most `limit` bytes, however its encoding and line endings were saved."""
    data = bytearray()
    try:
        with path.open("rb") as file:
            # In pieces: a pipe has no size, and one large read reserves all that it may need.
            size = path.stat().st_size
            while max(size, len(data)) <= limit and (piece := file.read(_PIECE_BYTES)):
                data += piece
    except FileNotFoundError:
        raise NotFound(f"There is no file at {path}. Check the path.") from None
    except OSError as error:
        raise BadInput(f"{path} could not be read: {error.strerror}. Check the path.") from None
    if max(size, len(data)) > limit:
        raise TooLarge(f"{path} is over the limit of {limit:,} bytes. Split it up.")
    return decode(bytes(data), str(path))
