"""The folder that holds all of a user's memory."""

import os
from pathlib import Path

STORE = "memory.db"
BACKUPS = "backups"
REPORTS = "reports"
DEFERRED = "deferred"
LEFTOVERS = "leftovers"
SOCKETS = "sockets"
HINDSIGHT_WAITS = "hindsight-waits"
DOWNLOAD_FAILED = "download.failed"


def find_home(home: str | os.PathLike[str] | None = None) -> Path:
    if chosen := home or os.environ.get("PI_MEMORY_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("pi-memory", appauthor=False)
