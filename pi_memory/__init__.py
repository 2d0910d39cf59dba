"""Governed, local-first memory for coding agents."""

from pi_memory.model.errors import PiMemoryError

# Importing `typing` would take a hook longer than all the rest of its work.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from pi_memory.memory import Memory
    from pi_memory.model.enums import Decision, MatchKind

__all__ = ["Decision", "MatchKind", "Memory", "PiMemoryError"]

_HOMES = {"Memory": "memory", "Decision": "model.enums", "MatchKind": "model.enums"}


def __getattr__(name: str) -> object:
    # Loaded on first use: a hook imports this package before every prompt.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
