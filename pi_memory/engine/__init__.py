"""One open store, seen from one place, with its policy and its model."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pi_memory.engine.engine import Engine

__all__ = ["Engine"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that finding the home folder does not import SQLAlchemy.
    if name != "Engine":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pi_memory.engine.engine import Engine

    return Engine
