"""The backups that an upgrade or a restore made unasked, and how long they are kept."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from pi_memory.engine import Engine
from pi_memory.engine.home import BACKUPS
from pi_memory.store.copies import with_side_files

_AUTOMATIC_KEPT = 3
_AUTOMATIC = re.compile(r"memory-\d{8}-\d{6}-(?:before-restore|schema-\d{4})_[0-9a-f]{4}\.db")


def overdue(engine: Engine, now: datetime) -> list[Path]:
    """Those in which every live turn is past its time."""
    since = f"{engine.turns_kept_since(now).astimezone(UTC):%Y%m%d-%H%M%S}"
    return [path for path in _automatic(engine.home) if path.name[7:22] < since]


def prune(engine: Engine, now: datetime, *, quietly: bool = False) -> None:
    for path in overdue(engine, now):
        _delete(engine, path, quietly)


def keep_newest(engine: Engine, spared: Collection[Path]) -> None:
    """Each backup makes every later erasure slower."""
    for path in _automatic(engine.home)[:-_AUTOMATIC_KEPT]:
        if not any(map(path.samefile, spared)):
            _delete(engine, path)


def _automatic(home: Path) -> list[Path]:
    """Those that an upgrade or a restore made, the oldest first. An erasure renews their mtime."""
    made = (it for it in (home / BACKUPS).glob("*.db") if _AUTOMATIC.fullmatch(it.name))
    return sorted(made, key=lambda it: (it.name[:22], it.stat().st_mtime_ns))


def _delete(engine: Engine, path: Path, quietly: bool = False) -> None:
    for file in with_side_files(path):
        file.unlink(missing_ok=True)
    if not quietly:
        engine.notify(f"Deleted the old automatic backup {path}.")
