"""Puts a backup in the store's place, without bringing back what has been forgotten since."""

import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pi_memory.engine import Engine
from pi_memory.engine.home import BACKUPS, STORE
from pi_memory.govern.audit import audit
from pi_memory.govern.purge import enforce
from pi_memory.govern.sweep import PENDING
from pi_memory.model.errors import NotFound, StoreDamaged
from pi_memory.model.values import new_id
from pi_memory.store.store import Store, check_store, copy_store, salvage_tombstones


def check_backup(backup: Path) -> None:
    if not backup.is_file():
        raise NotFound(f"There is no backup at {backup}. `pi-memory backup --list` shows them.")
    try:
        check_store(backup)
    except StoreDamaged as error:
        raise StoreDamaged(
            f"{backup} is damaged or is not a backup, so nothing was changed. "
            "`pi-memory backup --list` shows the others."
        ) from error


def restore(engine: Engine, backup: Path, damaged: Path | None = None) -> Path:
    """Returns a backup of the state that was replaced. Other processes may stay open.

    `damaged` is a store that was set aside. Its tombstones hold too, if they can be read.
    """
    live = engine.store
    tombstones = live.tombstones.all()
    if damaged and (salvaged := salvage_tombstones(damaged)) is not None:
        tombstones += salvaged
    elif damaged:
        engine.notify(
            "The damaged store's tombstones could not be read. A record that was deleted after "
            "this backup was made comes back, as does a purged one if it was kept elsewhere."
        )
    # Staged outside the home folder, where a purged text must never be, even for a moment.
    with TemporaryDirectory(prefix="pi-memory-") as folder, live.exclusively():
        copy_store(backup, staged_path := Path(folder) / STORE)
        with closing(Store(staged_path)) as staged:
            copy = engine.over(staged)
            if faults := audit(copy):
                raise StoreDamaged(f"{backup} fails verification: {faults[0]} Choose another.")
            enforce(copy, tombstones)
            with staged.write():
                staged.turns.forget(live.turns.forgotten())
                if all(collection.vectors.drop_orphans() for collection in staged.collections):
                    staged.meta.set(PENDING, live.meta.get(PENDING))
                staged.meta.renew("vector_epoch")
            staged.shed()
            replaced = damaged or live.backup_into(engine.home / BACKUPS, "before-restore")
            staged.db.copy_to(live.db)
    return replaced


def set_aside(home: Path) -> Path:
    """Move a store that cannot be opened out of the way of a restore."""
    target = home / BACKUPS / f"{new_id('damaged')}.db"
    target.parent.mkdir(mode=0o700, exist_ok=True)
    for suffix in ("", "-wal", "-shm"):
        if (file := home / f"{STORE}{suffix}").exists():
            shutil.move(file, f"{target}{suffix}")
    return target
