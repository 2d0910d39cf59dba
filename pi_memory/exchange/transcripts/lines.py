"""Streams a JSON Lines file, however it was saved, in memory that does not grow with it."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from msgspec import Struct

from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.times import encoding_of

LINE_BYTES = 64_000_000
# Parsed, a line of tiny values takes twenty times its size.
LINE_VALUES = 3_000_000
BAD_LINES_KEPT = 100
OPENS_DOCUMENT = "it starts a JSON array or document, and a transcript has one object on each line"

Entry = dict[str, Any]

_CHUNK = 1 << 16
_ZSTANDARD_MAGIC = b"\x28\xb5\x2f\xfd"


class BadLine(Struct, frozen=True):
    line: int
    reason: str


class Lines:
    """One pass over a file's objects. Its attributes tell how far it got, and what it met."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        # The end of the last whole line, in the file's text as UTF-8.
        self.offset = offset
        self.number = 0
        self.bytes_read = 0
        self.torn = False
        self.bad: list[BadLine] = []
        self.bad_count = 0

    def __iter__(self) -> Iterator[Entry]:
        with _opened(self.path) as (file, stream):
            self._skip(stream)
            while line := stream.readline(LINE_BYTES + 1):
                self.number += 1
                self.bytes_read = file.tell()
                if len(line) > LINE_BYTES:
                    self.report(f"it is over the limit of {LINE_BYTES:,} bytes")
                    self.offset += len(line) + (0 if line.endswith(b"\n") else _drain(stream))
                    continue
                try:
                    entry = _parse(line)
                except BadInput as error:
                    # The host may still be writing it, so the next pass starts here.
                    if not line.endswith(b"\n"):
                        self.torn = True
                        return
                    entry = None
                    self.report(str(error))
                self.offset += len(line)
                if entry is not None:
                    yield entry

    def report(self, reason: str) -> None:
        """Count the current line as bad."""
        self.bad_count += 1
        if len(self.bad) < BAD_LINES_KEPT:
            self.bad.append(BadLine(self.number, reason))

    def _skip(self, stream: IO[bytes]) -> None:
        if stream.seekable():
            # A file that is shorter than the offset has been written anew.
            size = stream.seek(0, io.SEEK_END)
            self.offset = stream.seek(self.offset if self.offset <= size else 0)
            return
        left = self.offset
        while left and (chunk := stream.read(min(left, _CHUNK))):
            left -= len(chunk)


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


def _parse(line: bytes) -> Entry | None:
    if len(line) > LINE_VALUES and sum(map(line.count, b"{[,")) > LINE_VALUES:
        raise BadInput(f"it is over the limit of {LINE_VALUES:,} values")
    try:
        # Joined files carry a byte order mark in the middle, and a crash can leave NULs.
        text = line.decode().strip("\ufeff\0 \t\r\n")
        if text in ("[", "{") or text.startswith("[{"):
            raise BadInput(OPENS_DOCUMENT)
        entry = json.loads(text, strict=False) if text else None
    except UnicodeDecodeError:
        raise BadInput("it is not UTF-8") from None
    except RecursionError:
        raise BadInput("it is nested too deeply") from None
    except ValueError:
        raise BadInput("it is not valid JSON") from None
    if text and not isinstance(entry, dict):
        raise BadInput("it is not a JSON object")
    return entry


def _drain(stream: IO[bytes]) -> int:
    """Pass over the rest of a line, and return its length."""
    length = 0
    while chunk := stream.readline(_CHUNK):
        length += len(chunk)
        if chunk.endswith(b"\n"):
            break
    return length


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The file itself, and its text as UTF-8."""
    try:
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a regular file. Save the transcript to a file first.")
        with path.open("rb", buffering=_CHUNK) as file:
            stream = cast(io.BufferedReader, file)
            if stream.peek().startswith(_ZSTANDARD_MAGIC):
                stream = _streamed(_decompressed(file, path))
            start = stream.peek()
            encoding = encoding_of(start)
            if encoding != "utf-8-sig" or (b"\r{" in start and b"\n" not in start):
                stream = _streamed(_transcoded(stream, encoding))
            yield file, stream
    except FileNotFoundError:
        raise NotFound(f"There is no file at {path}. Check the path.") from None
    except OSError as error:
        raise BadInput(f"{path} could not be read: {error.strerror}. Check the path.") from None


def _decompressed(file: IO[bytes], path: Path) -> Iterator[bytes]:
    import zstandard

    reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    try:
        while chunk := reader.read(_CHUNK):
            yield chunk
    except zstandard.ZstdError as error:
        raise BadInput(f"{path} is a damaged .zst file ({error}). Use another copy.") from None


def _transcoded(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    with io.TextIOWrapper(stream, encoding, errors="replace") as text:
        while chunk := text.read(_CHUNK):
            yield chunk.encode()


def _streamed(chunks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Chunks(chunks), _CHUNK)


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._left = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or next(self._chunks, b"")
        part, self._left = self._left[: len(buffer)], self._left[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)
