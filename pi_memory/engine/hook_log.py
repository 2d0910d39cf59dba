"""What went wrong where no one could be told. It is a plain file, since the store may be the cause.

It holds pi-memory's own messages and nothing that anyone said, so a purge has no work here.
"""

import os
import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pi_memory.model.errors import PiMemoryError
from pi_memory.model.times import MINUTE, shown

FILE = "hooks.log"

_MOST_BYTES = 64_000
_EXPLAINED_FOR = timedelta(days=7)
_MOST_EXPLAINED = 5
_LINE = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d)\t([^\t]*)\t(.*)")


def note(home: Path, caller: str, cause: str) -> None:
    """Never fails. Past its size, the file starts again from its newer half."""
    path = home / FILE
    fields = (f"{datetime.now(UTC):%Y-%m-%d %H:%M}", caller, " ".join(cause.split())[:500])
    with suppress(OSError):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if file.tell() > _MOST_BYTES:
                newer = path.read_bytes()[-_MOST_BYTES // 2 :].partition(b"\n")[2]
                file.truncate(0)
                file.write(newer)
            file.write("\t".join(fields).encode(errors="replace") + b"\n")


def cause_of(error: BaseException) -> str:
    """Another library's message may quote its input, so only its type and place are told."""
    if isinstance(error, PiMemoryError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'A file'}: {error.strerror}. Check it."
    import traceback

    frames = traceback.extract_tb(error.__traceback__)[-1:]
    place = "".join(f" at {Path(summary.filename).name}:{summary.lineno}" for summary in frames)
    return f"An unexpected {type(error).__name__}{place}. Please report it."


def explain(home: Path) -> list[str]:
    """A sentence for each cause of the past week, the latest first."""
    try:
        lines = (home / FILE).read_text(encoding="utf-8", errors="replace").split("\n")
    except OSError:
        return []
    since = f"{datetime.now(UTC) - _EXPLAINED_FOR:%Y-%m-%d %H:%M}"
    entries = [it.groups() for it in map(_LINE.fullmatch, reversed(lines)) if it and it[1] >= since]
    times = Counter(cause for _, _, cause in entries)
    latest: dict[str, str] = {}
    for when, caller, cause in entries:
        earlier = f" ({times[cause]} times this week)" if times[cause] > 1 else ""
        at = shown(datetime.fromisoformat(when).replace(tzinfo=UTC), MINUTE)
        latest.setdefault(cause, f"Trouble in {caller} at {at}{earlier}: {cause}")
    return list(latest.values())[:_MOST_EXPLAINED]
