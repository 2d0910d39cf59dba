"""Makes backups and lists them."""

from pathlib import Path

from pi_memory.engine import Engine, leftovers
from pi_memory.engine.home import BACKUPS
from pi_memory.model.errors import Refused
from pi_memory.store.copies import stores_in, write_copy
from pi_memory.store.store import backup_name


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
