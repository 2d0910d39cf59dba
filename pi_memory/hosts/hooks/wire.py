"""How a hook finds a running server, and how the two talk. It imports only what is built in.

1. The server greets with its `identity`, once it is free.
2. The hook sends `KEY`, open for writing, and then its request.
3. Before the server stores anything that must not be stored twice, it sends `STORING` with the
   output so far, and waits for a byte. From then on the hook will not do the work again.
4. The server sends `DONE` with the output.
"""

from __future__ import annotations

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from collections.abc import Mapping
    from typing import Any

SOCKET = ".sock"
# Only one who can write in the home folder can open it so. A sandboxed shell cannot.
KEY = "key"
STORING, DONE = "storing", "done"
# A tool's whole output comes along with its call.
INPUT_BYTES = 64_000_000
# When a hook gives up, which is before its host would.
SECONDS = 10.0

_MOST_SECONDS = 3600
_LENGTH_BYTES = 4


def folder(variables: Mapping[str, str]) -> str:
    """Where the sockets are. It spells out `find_home`, whose library is too slow to import."""
    if sys.platform == "darwin":
        data = "~/Library/Application Support"
    else:
        data = "~/.local/share"
    data = variables.get("XDG_DATA_HOME", "").strip() or data
    home = variables.get("PI_MEMORY_HOME") or f"{data}/pi-memory"
    return os.path.abspath(os.path.expanduser(f"{home}/sockets"))


class Within:
    """Works in a folder for a moment. A socket's whole path may have only about 100 bytes."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def __enter__(self) -> None:
        self._before = os.open(".", os.O_RDONLY)
        try:
            os.chdir(self._folder)
        except OSError:
            os.close(self._before)
            raise

    def __exit__(self, *_: object) -> None:
        os.fchdir(self._before)
        os.close(self._before)


def identity() -> bytes:
    """The same only for one installation, unchanged, that sees the same files."""
    code, root = os.stat(__file__), os.stat("/")
    facts = (sys.version, code.st_dev, code.st_ino, code.st_mtime_ns, root.st_dev, root.st_ino)
    return repr(facts).encode()


def deadline() -> float:
    try:
        seconds = float(os.environ.get("PI_MEMORY_TIMEOUT", ""))
    except ValueError:
        return SECONDS
    return min(seconds, _MOST_SECONDS) if seconds > 0 else SECONDS


def send(line: socket, *message: Any) -> None:
    send_bytes(line, marshal.dumps(message))


def receive(line: socket) -> Any:
    return marshal.loads(receive_bytes(line))


def send_bytes(line: socket, data: bytes) -> None:
    line.sendall(len(data).to_bytes(_LENGTH_BYTES) + data)


def receive_bytes(line: socket) -> bytes:
    return _exactly(line, int.from_bytes(_exactly(line, _LENGTH_BYTES)))


def _exactly(line: socket, size: int) -> bytes:
    parts = []
    while size:
        if not (part := line.recv(min(size, 1 << 18))):
            raise ConnectionResetError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
