"""How a host starts this installation, whatever its PATH and environment."""

import os
import re
import shlex
import sys
import sysconfig
from pathlib import Path
from typing import Any

from pi_memory.hosts.hooks.dialects import PINNED

# -P keeps the user's project, where the host starts this, off the import path.
AS_MODULE = ("-P", "-m", "pi_memory")
# The name is there for whoever reads the host's list of hooks.
AS_HOOK = ("-P", "-c", "import sys, pi_memory.cli as c; del sys.argv[0]; c.main()", "pi-memory")

_BARE = re.compile(r"[\w.:=+-]*")
# What bash and PowerShell both expand between double quotes.
_EXPANDED = re.compile(r"([$`]+)")


def program() -> list[str]:
    name = "pi-memory.exe" if os.name == "nt" else "pi-memory"
    script = Path(sysconfig.get_path("scripts"), name)
    return [str(script)] if script.is_file() else [sys.executable, *AS_MODULE]


def hook_program() -> list[str]:
    """The script that some installers write imports `re`, a fifth of a served hook's time."""
    return program() if os.name == "nt" else [sys.executable, *AS_HOOK]


def environment() -> dict[str, str]:
    values = {name: os.environ.get(name) for name in PINNED}
    return {name: str(Path(path).expanduser().absolute()) for name, path in values.items() if path}


def server(*arguments: str) -> dict[str, Any]:
    command, *leading = program()
    env = environment()
    return {"command": command, "args": [*leading, *arguments], **({"env": env} if env else {})}


def hook_line(host: str, event: str) -> str:
    """It is one line, and not a program with `args`, though Claude Code takes those too.

    Cursor, which runs Claude Code's hooks, and Claude Code before 2.1.139 drop the `args`.
    """
    pinned = (f"--env={name}={value}" for name, value in environment().items())
    words = [*hook_program(), "hook", host, event, *pinned]
    line = windows_line(words) if os.name == "nt" else shlex.join(words)
    # Copilot denies the call if its hook fails, as it would once this program is uninstalled.
    return f"{line}; exit 0" if host == "copilot" else line


def windows_line(words: list[str]) -> str:
    """The same to Git Bash and PowerShell, since each host may pick either.

    Bash drops backslashes, and PowerShell takes a word that opens with a quote for mere text.
    So the quotes go around the names within a path: `C:/Users/"Jo Doe"/pi-memory.exe`.
    """
    return " ".join("/".join(map(_quoted, re.split(r"[\\/]", word))) for word in words)


def _quoted(name: str) -> str:
    if _BARE.fullmatch(name):
        return name
    parts = filter(None, _EXPANDED.split(name))
    return "".join(f"'{part}'" if _EXPANDED.match(part) else f'"{part}"' for part in parts)
