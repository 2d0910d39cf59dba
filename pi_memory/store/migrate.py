"""Creates and upgrades the store. Alembic is slow to import, so it is loaded only to migrate."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from pi_memory.files import locked
from pi_memory.model.errors import StoreTooNew
from pi_memory.shipped import shipped
from pi_memory.store.database import Database, damaged

REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007", "0008", "0009", "0010")


def bring_up_to_date(db: Database, before_upgrade: Callable[[str], object]) -> None:
    if revision_of(db) == REVISIONS[-1]:
        return
    with file_lock(db.path, db.lock_seconds):
        revision = revision_of(db)
        if revision == REVISIONS[-1]:
            return
        if revision:
            before_upgrade(revision)
        upgrade(db, REVISIONS[-1])


def upgrade(db: Database, revision: str) -> None:
    """All the steps are one transaction: a kill leaves the store as it was."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": db.connection})
    config.set_main_option("script_location", str(shipped("migrations")).replace("%", "%%"))
    db.rows("PRAGMA journal_mode = WAL")
    with db.transaction(write=True), db.translated():
        command.upgrade(config, revision)


def revision_of(db: Database) -> str | None:
    """The stored revision, or None for an empty file. Any other file is refused untouched."""
    with db.transaction(write=False):
        names = {name for (name,) in db.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if not names:
            return None
        if not {"alembic_version", "memories"} <= names:
            raise damaged(db.path, "its tables are not pi-memory's")
        revision: str | None = db.scalar("SELECT version_num FROM alembic_version")
    if revision is None:
        raise damaged(db.path, "it does not say which version wrote it")
    if revision not in REVISIONS:
        raise StoreTooNew(
            f"{db.path} was written by a newer version of pi-memory (schema {revision}; this one "
            f"knows up to {REVISIONS[-1]}). It was left as it is. Upgrade pi-memory."
        )
    return revision


def file_lock(path: Path, seconds: float) -> AbstractContextManager[None]:
    return locked(path, seconds, f"upgrading, purging or restoring {path}")
