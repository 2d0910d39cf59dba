"""Makes backups, and restores one without bringing back what has been forgotten since."""

import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.engine.home import BACKUPS, STORE
from pi_memory.govern.forgetting.purge import enforce
from pi_memory.govern.patches.audit import audit
from pi_memory.model.enums import Status
from pi_memory.model.errors import NotFound, Outdated, Refused, StoreDamaged
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import new_id
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.store import Store, check_store, copy_store, salvage_tombstones


class Restored(Struct, frozen=True):
    records: int
    # A backup of the state that was replaced.
    replaced: Path
    ok: bool = True


def back_up(engine: Engine, target: Path | None) -> Path:
    store = engine.store
    # A purge must not pass by a backup that is half written.
    with store.exclusively():
        if target is None or target.is_dir():
            return store.backup_into(target or engine.home / BACKUPS, "backup").absolute()
        if target.exists():
            raise Refused(f"{target} exists already. Name a new file.")
        return store.backup(target).absolute()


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


def restore(opened: Callable[[], Engine], home: Path, backup: Path) -> Restored:
    """Other processes may stay open. A damaged store is set aside, and its tombstones hold."""
    try:
        engine, damaged = opened(), None
    except StoreDamaged:
        damaged = _set_aside(home)
        engine = opened()
    live = engine.store
    salvaged = salvage_tombstones(damaged) if damaged else []
    if salvaged is None:
        engine.notify(
            "The damaged store's tombstones could not be read. A record that was deleted after "
            "this backup was made comes back, as does a purged one if it was kept elsewhere."
        )
    replaced = [damaged] if damaged else []

    def keep_what_is_replaced() -> None:
        # Through a second connection, as the first one is being written over.
        with closing(Store(live.path)) as present:
            if present.tombstones.state() != state:
                raise Outdated("Something was forgotten meanwhile. Run the restore again.")
            if not replaced:
                replaced.append(present.backup_into(engine.home / BACKUPS, "before-restore"))

    # Staged outside the home folder, where a purged text must never be, even for a moment.
    with TemporaryDirectory(prefix="pi-memory-") as folder, live.exclusively():
        state = live.tombstones.state()
        copy_store(backup, staged_path := Path(folder) / STORE)
        with closing(Store(staged_path)) as staged:
            if faults := audit(engine.over(staged)):
                raise StoreDamaged(f"{backup} fails verification: {faults[0]} Choose another.")
            _forget_again(engine, staged, salvaged or [])
            staged.db.copy_over(live.db, keep_what_is_replaced)
    return Restored(live.records.count() - live.records.count(status=Status.DELETED), replaced[0])


def _forget_again(engine: Engine, staged: Store, salvaged: list[Tombstone]) -> None:
    live = engine.store
    enforce(engine.over(staged), [*live.tombstones.all(), *salvaged])
    with staged.write():
        staged.turns.forget(live.turns.forgotten())
        if all(collection.vectors.drop_orphans() for collection in staged.collections):
            staged.meta.set(PURGE_PENDING, live.meta.get(PURGE_PENDING))
        staged.meta.renew("vector_epoch")
    staged.compact()


def _set_aside(home: Path) -> Path:
    """Move a store that cannot be opened out of the way of a restore."""
    target = home / BACKUPS / f"{new_id('damaged')}.db"
    target.parent.mkdir(mode=0o700, exist_ok=True)
    for suffix in ("", "-wal", "-shm"):
        if (file := home / f"{STORE}{suffix}").exists():
            shutil.move(file, f"{target}{suffix}")
    return target
