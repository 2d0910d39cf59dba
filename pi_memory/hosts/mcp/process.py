"""The server's process: MCP in one thread, hooks in the main one, and one open store for both."""

from __future__ import annotations

import gc
import io
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from pi_memory.engine.kept import KeptStore
from pi_memory.hosts.mcp import heap
from pi_memory.hosts.mcp.access import Access
from pi_memory.hosts.mcp.handshake import shake_hands
from pi_memory.hosts.mcp.resting import rest_when_idle
from pi_memory.hosts.mcp.tools import Tools

if TYPE_CHECKING:
    from pi_memory.engine import Engine
    from pi_memory.hosts.hooks.server import Listener

# Loading would slow the list of tools, so it waits this long for a client to ask for that.
_LISTING_SECONDS = 0.5
# A hook waits this long for a tool call to end, and then does its own work.
_BUSY_SECONDS = 0.1
_LAST_HOOK_SECONDS = 1.0


def serve(open_engine: Callable[..., Engine]) -> NoReturn:
    """Until the input ends, or a signal comes."""
    _Process(open_engine).run()


class _Process:
    def __init__(self, open_engine: Callable[..., Engine]) -> None:
        self._kept, self._access = KeptStore(), Access()
        self._open_engine = partial(open_engine, kept=self._kept)
        # Two threads that import one library at once can each get half of it.
        self._loading = threading.Lock()
        self._listed = threading.Event()
        self._listener: Listener | None = None

    def run(self) -> NoReturn:
        heap.share()
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: self._quit(0))
        # Python has no such sockets on Windows, and some file systems cannot hold one.
        if hasattr(socket, "AF_UNIX"):
            from pi_memory.hosts.hooks.server import Listener

            with suppress(OSError):
                self._listener = Listener()
        tools = threading.Thread(target=self._serve_tools, daemon=True)
        tools.start()
        threading.Thread(
            target=rest_when_idle, args=(self._kept, self._access), daemon=True
        ).start()
        if self._listener:
            try:
                self._listed.wait(_LISTING_SECONDS)
                self._warm_up()
                self._listener.serve(self._kept, self._for_hook)
            except Exception:  # the hooks do their own work, and the tools go on
                pass
            self._listener.close()
        tools.join()
        self._quit(0)

    def _serve_tools(self) -> None:
        incoming = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace")
        outgoing = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8", newline="\n")
        # What a library prints must not reach the client.
        self._stdout, sys.stdout = sys.stdout, sys.stderr
        tools = Tools(self._opened, self._for_tool)
        try:
            if opening := shake_hands(incoming, outgoing, tools, self._listed.set):
                from pi_memory.hosts.mcp.sdk import take_over

                take_over(incoming, outgoing, tools, opening)
        finally:
            self._quit(_LAST_HOOK_SECONDS)

    @contextmanager
    def _for_hook(self) -> Iterator[bool]:
        with self._access.alone(_BUSY_SECONDS) as is_alone:
            yield is_alone
        heap.give_back()

    @contextmanager
    def _for_tool(self) -> Iterator[None]:
        with self._access.shared():
            yield
        heap.give_back()

    def _opened(self, **options: object) -> Engine:
        with self._loading:
            return self._open_engine(**options)

    def _warm_up(self) -> None:
        with self._access.shared(), self._loading, suppress(Exception):
            from pi_memory.hosts.hooks import steps  # noqa: F401
            from pi_memory.operations.warming import warm_up

            warm_up(self._open_engine(download=False, upkeep=False, lock_seconds=1.0))
        gc.freeze()
        heap.give_back()

    def _quit(self, seconds: float) -> NoReturn:
        """A hook that is cut short finishes the work itself. A normal exit could hang on stdin."""
        try:
            if self._listener:
                self._listener.close()
            with self._access.alone(seconds) as is_alone:
                if is_alone:
                    self._kept.close()
        finally:
            os._exit(0)
