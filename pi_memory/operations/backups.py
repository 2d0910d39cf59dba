"""Makes backups, lists them, and prunes those that were made unasked."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from pi_memory.engine import Engine, leftovers
from pi_memory.engine.home import BACKUPS
from pi_memory.model.errors import Refused
from pi_memory.store.copies import stores_in, with_side_files, write_copy
from pi_memory.store.store import backup_name

_AUTOMATIC_KEPT = 3
_AUTOMATIC = re.compile(r"memory-\d{8}-\d{6}-(?:before-restore|schema-\d{4})_[0-9a-f]{4}\.db")


def back_up(engine: Engine, target: Path | None) -> Path:
    if target is None or target.is_dir():
        target = (target or engine.home / BACKUPS) / backup_name("backup")
    if target.exists():
        raise Refused(f"{target} exists already. Name a new file.")
    # A purge must not pass by a backup that is half written.
    with engine.store.exclusively(), leftovers.noted(engine.home, target) as partial:
        return write_copy(engine.store.db, target, partial).absolute()


def list_backups(home: Path) -> list[Path]:
    return stores_in(home / BACKUPS)


def prune(engine: Engine) -> None:
    """Delete the automatic backups in which every live turn is past its time."""
    for path in _automatic(engine.home):
        made = datetime.strptime(path.name[7:22], "%Y%m%d-%H%M%S").replace(tzinfo=UTC)
        if made < engine.turns_kept_since():
            _delete(engine, path)


def keep_newest(engine: Engine, spared: Collection[Path]) -> None:
    """Each backup makes every later erasure slower."""
    for path in _automatic(engine.home)[:-_AUTOMATIC_KEPT]:
        if not any(map(path.samefile, spared)):
            _delete(engine, path)


def _automatic(home: Path) -> list[Path]:
    """Those that an upgrade or a restore made, the oldest first. An erasure renews their mtime."""
    made = (it for it in (home / BACKUPS).glob("*.db") if _AUTOMATIC.fullmatch(it.name))
    return sorted(made, key=lambda it: (it.name[:22], it.stat().st_mtime_ns))


def _delete(engine: Engine, path: Path) -> None:
    for file in with_side_files(path):
        file.unlink(missing_ok=True)
    engine.notify(f"Deleted the old automatic backup {path}.")
