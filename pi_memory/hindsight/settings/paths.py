"""Where the settings files are. Every prompt asks, so this reads none and imports little."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from pi_memory.workspace.git import Checkout

if TYPE_CHECKING:
    from pi_memory.engine import Engine

_SWITCHES = ("HINDSIGHT_BASE_URL", "PI_HINDSIGHT_ENABLED")


def may_be_on(engine: Engine) -> bool:
    return _is_on_everywhere() or bool(project_file(engine))


def may_be_on_around(folder: Path) -> bool:
    """Without the store, which says which of the folders around this one is the project's."""
    roots = (*folder.parents, folder, Checkout(folder).path)
    return _is_on_everywhere() or any(_file_in(root / ".pi") for root in roots)


def user_file() -> Path | None:
    folder = os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"
    return _file_in(Path(os.path.expanduser(folder)))  # noqa: PTH111 - Path's raises with no home


def project_file(engine: Engine) -> Path | None:
    """A linked worktree without a file of its own uses that of the main one."""
    checkout = engine.checkout
    return _file_in(checkout.root / ".pi") or _file_in(checkout.path / ".pi")


def _is_on_everywhere() -> bool:
    return any(os.environ.get(name, "").strip() for name in _SWITCHES) or bool(user_file())


def _file_in(folder: Path) -> Path | None:
    files = (folder / "hindsight.json", folder / "hindsight.jsonc")
    return next(filter(os.path.isfile, files), None)
