"""How a host starts this installation, whatever its PATH and environment."""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from pi_memory.hosts.hooks.dialects import PINNED


def program() -> list[str]:
    name = "pi-memory.exe" if os.name == "nt" else "pi-memory"
    script = Path(sysconfig.get_path("scripts"), name)
    # -P keeps the user's project, where the host starts this, off the import path.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "pi_memory"]


def environment() -> dict[str, str]:
    values = {name: os.environ.get(name) for name in PINNED}
    return {name: str(Path(path).expanduser().absolute()) for name, path in values.items() if path}


def server(*arguments: str) -> dict[str, Any]:
    command, *leading = program()
    env = environment()
    return {"command": command, "args": [*leading, *arguments], **({"env": env} if env else {})}


def hook_line(host: str, event: str) -> str:
    pinned = (f"--env={name}={value}" for name, value in environment().items())
    words = [*program(), "hook", host, event, *pinned]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
