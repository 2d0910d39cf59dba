"""Streams a JSON Lines file, however it was saved, in memory that does not grow with it."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from msgspec import Struct

from pi_memory.model.errors import BadInput, NotFound

LINE_CHARS = 64_000_000
# Parsed, a line of tiny values takes twenty times its size.
LINE_VALUES = 3_000_000
BAD_LINES_KEPT = 100
OPENS_DOCUMENT = "it starts a JSON array or document, and a transcript has one object on each line"

Entry = dict[str, Any]

_CHUNK = 1 << 16
_LINE_ENDS = ("\n", "\r")


class BadLine(Struct, frozen=True):
    line: int
    reason: str


class Lines:
    """One pass over a file's objects. Its attributes tell how far it got, and what it met."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        # Where the last whole line ends, in bytes.
        self.offset = offset
        self.number = 0
        self.bytes_read = 0
        self.torn = False
        self.bad: list[BadLine] = []
        self.bad_count = 0

    def __iter__(self) -> Iterator[Entry]:
        with _opened(self.path) as (file, text):
            # Only a host's own file is resumed. One that is shorter now has been written anew.
            resumes = text.buffer is file and text.encoding == "utf-8"
            fits = resumes and self.offset <= self.path.stat().st_size
            self.offset = text.seek(self.offset) if fits else 0
            while line := text.readline(LINE_CHARS + 1):
                self.number += 1
                self.bytes_read = file.tell()
                if len(line) > LINE_CHARS:
                    self.report(f"it is over the limit of {LINE_CHARS:,} characters")
                    self.offset += _pass_over(line, text)
                    continue
                try:
                    entry = parse_line(line)
                except BadInput as error:
                    # The host may still be writing it, so the next pass starts here.
                    if not line.endswith(_LINE_ENDS):
                        self.torn = True
                        return
                    entry = None
                    self.report(str(error))
                self.offset += _size(line)
                if entry is not None:
                    yield entry

    def report(self, reason: str) -> None:
        """Count the current line as bad."""
        self.bad_count += 1
        if len(self.bad) < BAD_LINES_KEPT:
            self.bad.append(BadLine(self.number, reason))


def text_at(entry: object, *keys: str) -> str:
    """The string at a path of keys. Hosts change their formats, so anything else reads as empty."""
    value = value_at(entry, *keys)
    return value if isinstance(value, str) else ""


def word_at(entry: object, *keys: str) -> str:
    """A type or a role, whatever its case."""
    return text_at(entry, *keys).strip().lower()


def value_at(entry: object, *keys: str) -> object:
    for key in keys:
        entry = entry.get(key) if isinstance(entry, dict) else None
    return entry


def parse_line(line: str) -> Entry | None:
    if len(line) > LINE_VALUES and sum(map(line.count, "{[,")) > LINE_VALUES:
        raise BadInput(f"it is over the limit of {LINE_VALUES:,} values")
    try:
        # Joined files carry a byte order mark in the middle, and a crash can leave NULs.
        text = line.encode().decode().strip("\ufeff\0 \t\r\n")
        if text in ("[", "{") or text.startswith("[{"):
            raise BadInput(OPENS_DOCUMENT)
        entry = json.loads(text, strict=False) if text else None
    except UnicodeEncodeError:
        raise BadInput("it is not UTF-8") from None
    except RecursionError:
        raise BadInput("it is nested too deeply") from None
    except ValueError:
        raise BadInput("it is not valid JSON") from None
    if text and not isinstance(entry, dict):
        raise BadInput("it is not a JSON object")
    return entry


def _pass_over(part: str, text: IO[str]) -> int:
    """Read to the end of the line that starts with `part`, and return its size."""
    size = _size(part)
    while not part.endswith(_LINE_ENDS) and (part := text.readline(_CHUNK)):
        size += _size(part)
    return size


def _size(line: str) -> int:
    return len(line.encode(errors="surrogateescape"))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], io.TextIOWrapper]]:
    """The file itself, and its text."""
    from zstandard import FRAME_HEADER, ZstdDecompressor, ZstdError

    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a regular file. Save the transcript to a file first.")
        with path.open("rb", buffering=_CHUNK) as file:
            stream: Any = file
            if stream.peek().startswith(FRAME_HEADER):
                stream = ZstdDecompressor().stream_reader(file, read_across_frames=True)
                stream = io.BufferedReader(stream, _CHUNK)
            # The NULs that a crash can leave would pass for UTF-32.
            start = b"" if stream.peek().startswith(bytes(4)) else stream.peek()
            # A byte order mark stays in its line, so that offsets count it.
            encoding = json.detect_encoding(start).removesuffix("-sig")
            errors = "surrogateescape" if encoding == "utf-8" else "replace"
            # Where lines end in line feeds, a carriage return is part of some text.
            newline = "\n" if encoding == "utf-8" and b"\n" in start else ""
            with io.TextIOWrapper(stream, encoding, errors, newline=newline) as text:
                yield file, text
    except FileNotFoundError:
        raise NotFound(f"There is no file at {path}. Check the path.") from None
    except OSError as error:
        raise BadInput(f"{path} could not be read: {error.strerror}. Check the path.") from None
    except ZstdError as error:
        raise BadInput(f"{path} is a damaged .zst file ({error}). Use another copy.") from None
