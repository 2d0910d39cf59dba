"""glibc keeps what a process frees, in a heap for each thread. That is a sixth of this one."""

import ctypes
import sys

_ARENA_MAX = -8


def share() -> None:
    """Call it before a second thread starts."""
    _glibc("mallopt", _ARENA_MAX, 1)


def give_back() -> None:
    _glibc("malloc_trim", 0)


def _glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
