"""Where the hosts keep their transcripts."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from pi_memory.exchange.transcripts.lines import text_at
from pi_memory.files import read_text
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.limits import SETTINGS_BYTES
from pi_memory.workspace.host_folders import host_folder

_SUFFIXES = (".jsonl", ".jsonl.zst", ".ndjson")


def host_folders(root: Path) -> list[Path]:
    """The folders that may hold transcripts of the project at `root`, among those of others.

    Their subfolders' names lose part of the path, so only a transcript's `cwd` tells whose it is.
    """
    pi, codex = host_folder("pi"), host_folder("codex")
    folders = [
        pi / "sessions",
        Path(os.environ.get("PI_CODING_AGENT_SESSION_DIR") or pi / "sessions").expanduser(),
        *_session_dir(pi / "settings.json", root),
        *_session_dir(root / ".pi" / "settings.json", root),
        host_folder("claude-code") / "projects",
        codex / "sessions",
        codex / "archived_sessions",
        host_folder("copilot") / "session-state",
    ]
    return list(dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir()))


def transcript_files(*folders: Path) -> list[Path]:
    """Every file under the folders that may be a transcript, once, without those of subagents."""
    seen: set[Path] = set()
    files = (file for folder in folders for file in _walk(folder, seen))
    return list({file.resolve(): file for file in files}.values())


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(set(subfolders) - {"subagents", ".git", "node_modules"})
        yield from (Path(parent, n) for n in sorted(names) if n.lower().endswith(_SUFFIXES))


def host_setting(settings: Path, name: str) -> str:
    """Empty if the file cannot be read, since the host then falls back on its defaults too."""
    try:
        return text_at(json.loads(read_text(settings, SETTINGS_BYTES)), name)
    except (NotFound, BadInput, ValueError, RecursionError):
        return ""


def _session_dir(settings: Path, root: Path) -> list[Path]:
    folder = host_setting(settings, "sessionDir")
    return [root / Path(folder).expanduser()] if folder else []
