"""Answers hooks over a private socket, each in the environment and folder of its caller."""

from __future__ import annotations

import fcntl
import gc
import os
import signal
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import pi_memory
from pi_memory.engine import deferred, hook_log
from pi_memory.hosts.hooks import wire
from pi_memory.hosts.hooks.dialects import Moment, Reply
from pi_memory.hosts.hooks.hook_call import HookCall

if TYPE_CHECKING:
    from pi_memory.engine.kept import KeptStore

_BACKLOG = 128
# A hook reads its input between the greeting and the request.
_SILENCE_SECONDS = 2.0
# Between its making and its first listening, a socket refuses as a dead one does.
_NEW_SECONDS = 1.0
# An input stays in reference cycles, whose collector counts objects and not their size.
_UNCOLLECTED_BYTES = 2_000_000
# Looking at every source file is too slow to do for each of a burst of hooks.
_UNCHECKED_SECONDS = 1.0
# These give the host nothing, and doing them twice stores nothing twice.
_REPEATABLE = (Moment.ANSWER, Moment.COMPACT, Moment.END)


class _OutOfTime(BaseException):
    """Like `_Abandoned`, it passes the handlers that keep a step going after a failure."""


class _Abandoned(BaseException):
    """The hook has gone, or has taken the work back."""


class Listener:
    """The socket. Making one changes the working folder, so no other thread may be running."""

    def __init__(self) -> None:
        self._identity = wire.identity()
        self._answered = Counter[str]()
        self._uncollected = 0
        self._sources: dict[str, int] = {}
        self._checked = time.monotonic()
        folder = Path(wire.folder(os.environ))
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        folder.chmod(0o700)
        self._key = folder / wire.KEY
        self._key.touch(mode=0o600)
        self._path = folder / f"{os.getppid()}-{os.urandom(4).hex()}{wire.SOCKET}"
        self._remover = _remover_of(self._path)
        self._socket = socket.socket(socket.AF_UNIX)
        with wire.Within(str(folder)):
            _remove_dead()
            self._socket.bind(self._path.name)
        self._socket.listen(_BACKLOG)
        self._path.chmod(0o600)

    def serve(self, kept: KeptStore, alone: Callable[[], AbstractContextManager[bool]]) -> None:
        """In the main thread, until the installation changes. `alone` keeps the others still."""
        signal.signal(signal.SIGALRM, _out_of_time)
        self._sources = _times_of(map(str, Path(pi_memory.__file__).parent.rglob("*.py")))
        while True:
            line, _ = self._socket.accept()
            with line, suppress(Exception, _Abandoned, _OutOfTime), alone() as is_alone:
                if not self._is_current():
                    return
                if is_alone:
                    self._answer(line, kept)
            if self._uncollected > _UNCOLLECTED_BYTES:
                self._uncollected = 0
                gc.collect()

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self._socket.close()
        with suppress(subprocess.TimeoutExpired, OSError, ValueError):
            self._remover.communicate(timeout=_SILENCE_SECONDS)

    def _is_current(self) -> bool:
        """An upgrade changes the identity. In a checkout, a pull changes only some files."""
        with suppress(OSError):
            if time.monotonic() - self._checked > _UNCHECKED_SECONDS:
                self._checked = time.monotonic()
                if _times_of(self._sources) != self._sources:
                    return False
            return wire.identity() == self._identity
        return False

    def _answer(self, line: socket.socket, kept: KeptStore) -> None:
        line.settimeout(_SILENCE_SECONDS)
        wire.send_bytes(line, self._identity)
        if not self._is_shown_key(line):
            return
        argv, variables, folder, parent_id, data = wire.receive(line)
        self._uncollected += len(data)
        hook = _ServedCall(parent_id, line)
        hook.kept, hook.server = kept, {"pid": os.getpid(), "answered": self._answered}
        with _as_caller(variables, folder):
            try:
                with _deadline(wire.deadline()):
                    if event := hook.read(argv, lambda: data):
                        hook.answer(event)
                        self._answered[hook.caller] += 1
            except _OutOfTime:
                kept.close()
                hook.give_up()
            except Exception as error:
                kept.close()
                hook.complain(hook_log.cause_of(error))
            output = hook.finish()
        wire.send(line, wire.DONE, output, hook.complaints)

    def _is_shown_key(self, line: socket.socket) -> bool:
        _, shown, _, _ = socket.recv_fds(line, 1, 1)
        try:
            return any(
                os.path.samestat(os.fstat(it), self._key.stat())
                and fcntl.fcntl(it, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
                for it in shown
            )
        finally:
            for it in shown:
                os.close(it)


class _ServedCall(HookCall):
    def __init__(self, parent_id: int, line: socket.socket) -> None:
        super().__init__(parent_id)
        self._line = line

    def before_storing(self, change: deferred.Deferred | None, reply: Reply | None = None) -> None:
        if self.event and self.event.moment in _REPEATABLE:
            return
        output = self.output(reply or self.reply)
        try:
            wire.send(self._line, wire.STORING, output, deferred.encoded(change) if change else b"")
            if self._line.recv(1):
                return
        except OSError:
            pass
        raise _Abandoned


def _times_of(files: Iterable[str]) -> dict[str, int]:
    return {file: os.stat(file).st_mtime_ns for file in files}  # noqa: PTH116 - Path's is slower


def _remover_of(path: Path) -> subprocess.Popen[bytes]:
    """A shell that removes the file and ends, once this process closes its input or dies.

    Copilot kills a server and all its children too soon for any handler, so it is no child.
    """
    remover = subprocess.Popen(
        ["/bin/sh", "-c", 'exec 3<&0; (read _ <&3; exec rm -f -- "$0") &', path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.environ.get("PATH") or os.defpath},
        cwd="/",
        start_new_session=True,
    )
    remover.wait()
    return remover


def _remove_dead() -> None:
    """The sockets in the working folder that were left by a crash of the machine."""
    for path in Path().glob(f"*{wire.SOCKET}"):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as line:
            line.setblocking(False)
            try:
                line.connect(path.name)
            except ConnectionRefusedError:
                if abs(time.time() - path.stat().st_mtime) > _NEW_SECONDS:
                    path.unlink()


@contextmanager
def _as_caller(variables: Mapping[str, str], folder: str) -> Iterator[None]:
    """The whole process takes them on, so that libraries and git see them too."""
    with ExitStack() as undo:
        undo.enter_context(wire.Within(folder))
        undo.callback(_set_environment, dict(os.environ))
        _set_environment(variables)
        yield


def _set_environment(variables: Mapping[str, str]) -> None:
    now = dict(os.environ)
    for name in now.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables.items() - now.items())
    time.tzset()


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _out_of_time(*_: object) -> None:
    raise _OutOfTime
