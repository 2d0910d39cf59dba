"""The files beside the store that an erasure has to deal with."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from pi_memory.engine import hook_log, leftovers
from pi_memory.engine.home import (
    BACKUPS,
    DEFERRED,
    DOWNLOAD_FAILED,
    HINDSIGHT_WAITS,
    LEFTOVERS,
    REPORTS,
    SOCKETS,
    STORE,
)
from pi_memory.govern.forgetting.needles import Needles
from pi_memory.govern.forgetting.plan import Files
from pi_memory.model.errors import StoreDamaged, StoreTooNew
from pi_memory.policy.files import CONFIG
from pi_memory.store.copies import SIDE_FILES, check_store, stores_in, with_side_files


def plan_files(home: Path, needles: Needles) -> Files:
    """Reports are derived, and quote text in too many forms to be searched reliably."""
    deleted = [*(it for it in sorted((home / REPORTS).rglob("*")) if it.is_file())]
    deleted += [*leftovers.left(home), *(home / DEFERRED).glob(".*.partial")]
    purged, foreign, kept_as_backups = [], [], stores_in(home / BACKUPS)
    for path in _beside(home):
        if path in deleted:
            continue
        if path.suffix == ".partial" and (path.parent == home or home / BACKUPS in path.parents):
            deleted += with_side_files(path)
        elif _opens(path):
            purged.append(path)
        elif path not in kept_as_backups:
            foreign.append(path)
        elif any(_may_hold(file, needles) for file in with_side_files(path)):
            deleted += with_side_files(path)
    return Files(purged=tuple(purged), deleted=tuple(deleted), foreign=tuple(foreign))


def backups_in(home: Path) -> list[Path]:
    """The stores anywhere in the home folder, whatever they are called."""
    return [path for path in _beside(home) if path.suffix != ".partial" and _opens(path)]


def _beside(home: Path) -> Iterator[Path]:
    own = (
        CONFIG,
        hook_log.FILE,
        REPORTS,
        DEFERRED,
        LEFTOVERS,
        SOCKETS,
        HINDSIGHT_WAITS,
        DOWNLOAD_FAILED,
    )
    tops = [it for it in home.iterdir() if it.name not in own]
    files = {it for top in tops for it in (top, *top.rglob("*")) if it.is_file()}
    sides = {Path(f"{path}{side}") for path in files for side in SIDE_FILES}
    for path in sorted(files - sides):
        is_lock = path.suffix == ".lock" and not path.stat().st_size
        if not (is_lock or path.samefile(home / STORE)):
            yield path


def _opens(path: Path) -> bool:
    try:
        check_store(path, thoroughly=True)
    except (StoreDamaged, StoreTooNew):
        return False
    return True


def _may_hold(path: Path, needles: Needles) -> bool:
    """Bytes can be searched without regard to case only for ASCII."""
    if not path.stat().st_size:
        return False
    pattern = "|".join(re.escape(word) if word.isascii() else "" for word in needles.words)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return re.search(pattern.encode(), data, re.IGNORECASE) is not None
