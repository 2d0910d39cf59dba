"""The SQLite library of this process. Two libraries on one file would drop each other's locks."""

import importlib
from enum import Enum, auto
from pathlib import Path
from types import ModuleType

from pi_memory.model.errors import StoreUnavailable

# Many Python builds ship a SQLite that cannot load extensions, so theirs comes last.
_DRIVERS = ("pysqlite3.dbapi2", "sqlean.dbapi2", "sqlite3")
# The first with RETURNING and DROP COLUMN. Only Python's own can be older.
_OLDEST = (3, 35)


class Access(Enum):
    WRITE = auto()
    # For a backup: it leaves no file beside it, and so works on read-only media.
    READ = auto()
    # For the store on a full disk, where the index of its log cannot be written.
    READ_IN_PLACE = auto()
    # A database with no name, which the system removes however its process ends.
    SCRATCH = auto()


def address(path: Path, access: Access) -> str:
    if access is Access.SCRATCH:
        return ""
    uri = path.absolute().as_uri()
    if access is Access.WRITE:
        return uri
    if not Path(f"{path}-wal").exists():
        return f"{uri}?immutable=1"
    return f"{uri}?mode=ro{'&readonly_shm=1' if access is Access.READ_IN_PLACE else ''}"


def driver() -> ModuleType:
    for name in _DRIVERS[:-1]:
        try:
            return importlib.import_module(name)
        except ImportError:
            continue
    own = importlib.import_module(_DRIVERS[-1])
    if own.sqlite_version_info < _OLDEST:
        raise StoreUnavailable(
            f"This Python has SQLite {own.sqlite_version}, and the store needs 3.35 or later. "
            "Install pi-memory with another Python."
        )
    return own
