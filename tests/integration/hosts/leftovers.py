"""What of pi-memory's outlives a host. Each test's processes work in its own scratch folder."""

import os
import time
from contextlib import suppress
from pathlib import Path

# A host need not wait for the children that it has told to end.
_GRACE_SECONDS = 20


def processes():
    """The command line of each that runs pi-memory, by its id."""
    scratch, found = Path.home().parent, {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            words = (process / "cmdline").read_text().split("\0")
            is_ours = any(Path(word).name in ("pi-memory", "pi_memory") for word in words)
            # The shell that removes a server's socket names it.
            removes = any(
                word.startswith(f"{scratch}/") and word.endswith(".sock") for word in words
            )
            if removes or (is_ours and (process / "cwd").readlink().is_relative_to(scratch)):
                found[int(process.name)] = " ".join(words)
    return found


def sockets():
    return [it for it in Path(os.environ["PI_MEMORY_HOME"]).glob("sockets/*") if it.is_socket()]


def assert_none_left():
    deadline = time.monotonic() + _GRACE_SECONDS
    while (left := [*processes().items(), *sockets()]) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left, left
