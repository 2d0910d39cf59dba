"""Looks at a home folder the way that someone with the disk would."""

import os
import re
import subprocess
from contextlib import closing, contextmanager

from pi_memory.store.driver import driver


def files_holding(home, needle):
    wanted = needle.lower().encode() if isinstance(needle, str) else needle
    return [
        str(path.relative_to(home))
        for path in home.rglob("*")
        if path.is_file() and wanted in _read(path, fold=isinstance(needle, str))
    ]


def words_on_disk(home, pattern):
    files = (path for path in home.rglob("*") if path.is_file())
    return {it.decode() for path in files for it in re.findall(pattern.encode(), _read(path, True))}


def _read(path, fold):
    # Closing a descriptor would drop this process's SQLite locks, so another process reads.
    data = subprocess.run(["cat", path], capture_output=True, check=False).stdout
    return data.lower() if fold else data


def plain_client(home):
    """A SQLite connection that knows nothing of the engine."""
    return driver().connect(str(home / "memory.db"), isolation_level=None)


def without_triggers(home, *statements):
    """Change the file as someone who is determined to would."""
    client = plain_client(home)
    triggers = client.execute("SELECT name, sql FROM sqlite_master WHERE type='trigger'").fetchall()
    for name, _ in triggers:
        client.execute(f"DROP TRIGGER {name}")
    for statement in statements:
        client.execute(statement)
    for _, sql in triggers:
        client.execute(sql)
    client.close()


def made_up_token():
    return "gh" + "p_" + os.urandom(18).hex()


def on_disk(home, word):
    return [it.name for it in home.rglob("*") if it.is_file() and word in it.read_bytes().lower()]


@contextmanager
def write_lock(home):
    """Held by a writer that takes its time."""
    with closing(plain_client(home)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        yield
