"""The store as a file: how one is created, checked and copied."""

import os
from contextlib import closing
from pathlib import Path

from pi_memory.files import partial_of
from pi_memory.model.errors import StoreUnavailable
from pi_memory.store.database import LOCK_SECONDS, Database, damaged
from pi_memory.store.driver import Access
from pi_memory.store.migrate import REVISIONS, file_lock, revision_of, upgrade

# What SQLite keeps beside a database.
SIDE_FILES = ("-wal", "-shm", "-journal")
_HEADER = b"SQLite format 3\0"


def opened(path: Path, lock_seconds: float = LOCK_SECONDS) -> Database:
    """A new file never has its name while it is empty, so an empty one has been cut short."""
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with file_lock(path, lock_seconds):
                _create(path)
        size = path.stat().st_size
    except OSError as error:
        raise _not_created(path, error) from None
    # Before SQLite sees it, as that would delete the log beside it.
    if not size:
        raise damaged(path, "it is empty")
    return Database(path, lock_seconds)


def write_copy(db: Database, target: Path, partial: Path | None = None) -> Path:
    """A consistent copy, made while others go on using the store."""
    partial = partial or partial_of(target)
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial.touch(mode=0o600)
        with closing(Database(partial)) as copy:
            db.copy_to(copy)
            copy.rows("PRAGMA journal_mode = WAL")
        return partial.replace(target)
    except OSError as error:
        raise _not_created(target, error) from None
    finally:
        for file in with_side_files(partial):
            file.unlink()


def scratch_copy(path: Path) -> Database:
    """An up-to-date copy that has no name on disk. The file itself is only read."""
    copy = Database(path, access=Access.SCRATCH)
    try:
        with closing(Database(path, access=Access.READ)) as original:
            original.copy_to(copy)
        if revision_of(copy) != REVISIONS[-1]:
            upgrade(copy, REVISIONS[-1])
    except BaseException:
        copy.close()
        raise
    return copy


def check_store(path: Path, *, thoroughly: bool = False) -> None:
    """Refuse a file that is not a store which this version can open."""
    with closing(Database(path, access=Access.READ)) as db:
        if revision_of(db) is None:
            raise damaged(path, "it is empty")
        if thoroughly and (faults := faults_in(db)):
            raise damaged(path, faults[0])


def faults_in(db: Database) -> list[str]:
    with db.transaction(write=False):
        # FTS5 checks against what it last read, so another process's write would look like damage.
        for (index,) in db.rows("SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5%'"):
            if index.isidentifier():
                db.rows(f"SELECT rowid FROM {index} LIMIT 1")
        return [fault for (fault,) in db.rows("PRAGMA quick_check(5)") if fault != "ok"]


def stores_in(folder: Path) -> list[Path]:
    """The finished backups below a folder, whatever they are called, the oldest first."""
    files = (it for it in folder.rglob("*") if it.is_file() and it.suffix != ".partial")
    found = [it for it in files if it.suffix == ".db" or is_sqlite(it)]
    return sorted(found, key=lambda it: it.stat().st_mtime)


def is_sqlite(path: Path) -> bool:
    """Never call it on an open store: closing any descriptor drops this process's SQLite locks."""
    with path.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER


def with_side_files(path: Path) -> list[Path]:
    return [file for side in ("", *SIDE_FILES) if (file := Path(f"{path}{side}")).exists()]


def _create(path: Path) -> None:
    if path.exists():
        return
    path = Path(os.path.realpath(path))
    partial = partial_of(path)
    try:
        partial.touch(mode=0o600)
        with closing(Database(partial)) as db:
            db.rows("PRAGMA journal_mode = WAL")
        # The log of a store that was deleted must not be taken for this one's.
        for stale in with_side_files(path):
            stale.unlink()
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _not_created(path: Path, error: OSError) -> StoreUnavailable:
    return StoreUnavailable(
        f"{path} could not be created: {error.strerror}. Choose a folder that you can write."
    )
