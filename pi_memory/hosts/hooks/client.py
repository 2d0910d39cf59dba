"""`pi-memory hook HOST EVENT`. Whatever happens it exits 0, since 2 would block the prompt.

It hands the event to a running `pi-memory mcp`, and until that fails imports only what is built in.
"""

from __future__ import annotations

import _socket
import os
import select
import sys
import time

from pi_memory.hosts.hooks import wire

# A server that has not greeted by then is busy, or was stopped with its host.
_GREETING_SECONDS = 0.25
# One this young is loading what the hook would otherwise have to load itself.
_STARTING_SECONDS = 4.0
_MOST_WAITS = 2
_INPUT_SECONDS = 1.0
# A server would need several times as much memory for it, and might not give that back.
_HANDED_BYTES = 8_000_000
# The server gives up first, and says why.
_GRACE_SECONDS = 1.0


class Handover:
    """How far a server got with the event."""

    def __init__(self) -> None:
        # What has been read of stdin.
        self.input = b""
        # Once it is set, the server may have stored the event, and the work is not done again.
        self.output: str | None = None
        # That event, to be put by in case it was not.
        self.event = b""
        self.done = False


def main(argv: list[str]) -> int:
    handover = Handover()
    try:
        if line := _free_server(argv):
            try:
                _hand_over(line, argv, handover)
            finally:
                line.close()
    except KeyboardInterrupt:
        return 0
    except Exception:  # whatever went wrong, the hook can do the work itself
        pass
    if handover.output is not None:
        show(handover.output)
    if not handover.done:
        from pi_memory.hosts.hooks import entry

        entry.main(argv, handover)
    return 0


def show(output: str) -> None:
    try:
        sys.stdout.write(output)
        sys.stdout.flush()
    except OSError:
        # The host has gone. This keeps Python from failing on the same pipe at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _free_server(argv: list[str]) -> _socket.socket | None:
    """One that has greeted and has been shown the key."""
    folder = wire.folder({**os.environ, **_pinned(argv)})
    names = [name for name in os.listdir(folder) if name.endswith(wire.SOCKET)]
    if not names or sys.stdin.isatty() or sys.stdin.fileno() < 0:
        return None
    own, waits = f"{os.getppid()}-", 0
    starting = {name: _left_to_start(f"{folder}/{name}") for name in names}
    # Those that have loaded come first, and among them that of the hook's own host.
    for name in sorted(names, key=lambda name: (starting[name], not name.startswith(own))):
        line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        try:
            if _greets(line, folder, name, starting[name]):
                _show_key(line, folder)
                return line
        except TimeoutError:
            waits += 1
        except OSError:
            pass
        line.close()
        if waits == _MOST_WAITS:
            break
    return None


def _pinned(argv: list[str]) -> dict[str, str]:
    spaced = (word for flag, word in zip(argv, argv[1:], strict=False) if flag == "--env")
    joined = (word.removeprefix("--env=") for word in argv if word.startswith("--env="))
    return dict(setting.partition("=")[::2] for setting in (*spaced, *joined))


def _left_to_start(path: str) -> float:
    try:
        return max(_STARTING_SECONDS - abs(time.time() - os.stat(path).st_mtime), 0)
    except OSError:  # it has just quit
        return 0


def _greets(line: _socket.socket, folder: str, name: str, starting: float) -> bool:
    if os.stat(f"{folder}/{name}").st_uid != os.geteuid():
        return False
    line.settimeout(max(min(starting, wire.deadline() / 2), _GREETING_SECONDS))
    with wire.Within(folder):
        line.connect(name)
    return wire.receive_bytes(line) == wire.identity()


def _show_key(line: _socket.socket, folder: str) -> None:
    key = os.open(f"{folder}/{wire.KEY}", os.O_WRONLY)
    try:
        passed = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, key.to_bytes(4, sys.byteorder))
        line.sendmsg([b"k"], [passed])
    finally:
        os.close(key)


def _hand_over(line: _socket.socket, argv: list[str], handover: Handover) -> None:
    if not _read_input(handover):
        return
    line.settimeout(wire.deadline() + _GRACE_SECONDS)
    wire.send(line, argv, dict(os.environ), os.getcwd(), os.getppid(), handover.input)
    while True:
        kind, handover.output, extra = wire.receive(line)
        if kind == wire.DONE:
            handover.done = True
            sys.stderr.write(extra)
            return
        handover.event = extra
        line.sendall(b"y")


def _read_input(handover: Handover) -> bool:
    """False if it is slow to end, or too long. What is left of it is then for `entry` to read."""
    parts, size, until = [], 0, time.monotonic() + _INPUT_SECONDS
    try:
        while size <= _HANDED_BYTES:
            if not select.select([sys.stdin], [], [], max(until - time.monotonic(), 0))[0]:
                break
            if not (part := sys.stdin.buffer.read1(1 << 18)):  # type: ignore[union-attr]
                return True
            parts.append(part)
            size += len(part)
        return False
    finally:
        handover.input = b"".join(parts)
