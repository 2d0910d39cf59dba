"""The SQLite library of this process. Two libraries on one file would drop each other's locks."""

import importlib
from types import ModuleType

# Many Python builds ship a SQLite that cannot load extensions, so theirs comes last.
_DRIVERS = ("pysqlite3.dbapi2", "sqlean.dbapi2", "sqlite3")


def driver() -> ModuleType:
    for name in _DRIVERS[:-1]:
        try:
            return importlib.import_module(name)
        except ImportError:
            continue
    return importlib.import_module(_DRIVERS[-1])
