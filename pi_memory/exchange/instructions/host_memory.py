"""The notes that Claude Code and Cline keep for themselves, and which of their lines last."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from pi_memory.exchange.transcripts.discovery import host_setting
from pi_memory.recall.instructions.reader import InstructionFile, parsed
from pi_memory.text.instructions.rules import Rule, worded
from pi_memory.workspace.host_folders import host_folder
from pi_memory.workspace.rule_files import MEMORY_BANK

INDEX = "MEMORY.md"

# Past this length, Claude Code cuts a project's folder name and adds a hash.
_NAME_CHARS = 200
_ENTRY = re.compile(
    r"(?i)[ \t]*(?:(?:[-*+]|\d+\.) +)?(?:see +)?\**"
    r"(?:\[[^\]\n]*\]\(<?(?P<linked>[^()\n:]+\.md)>?\)|`?(?P<named>[\w./-]+\.md)`?\** *[-–—:])"
)
_DIARIES = ("activecontext.md", "progress.md")


def claude_folder(checkout: Path) -> Path | None:
    """Where Claude Code keeps its notes on a repository. `checkout` is the main worktree."""
    home = host_folder("claude-code")
    name = re.sub(r"[^A-Za-z0-9]", "-", str(checkout))
    glob = name if len(name) <= _NAME_CHARS else f"{name[:_NAME_CHARS]}-*"
    folders = list((home / "projects").glob(f"{glob}/memory"))
    # Only the user's own settings are read: a cloned repository's could name any folder.
    if chosen := host_setting(home / "settings.json", "autoMemoryDirectory"):
        folders = [Path(os.path.expanduser(chosen))]  # noqa: PTH111 - Path's may raise
    return folders[0].resolve() if len(folders) == 1 and folders[0].is_dir() else None


def notes_in(folder: Path) -> list[Path]:
    """The index, then every topic, whether or not the index still names it."""
    found = (it for it in folder.iterdir() if it.suffix.lower() == ".md")
    return sorted(found, key=lambda it: (it.name != INDEX, it))


def topics_of(index: InstructionFile) -> Iterator[Path]:
    if _is_index(index):
        yield from filter(None, (_topic(index, line) for line in index.text.split("\n")))


def lasting_rules(file: InstructionFile) -> tuple[list[Rule], int]:
    """Its rules, and how many more were left out for telling of work in progress."""
    if _is_index(file):
        # An entry only points to a topic, which says the same in full.
        lines = ("" if _topic(file, line) else line for line in file.text.split("\n"))
        return parsed(file.path, file.name, "\n".join(lines)).rules, 0
    rules = file.rules
    if file.path.parent.name != MEMORY_BANK or file.path.name.lower() not in _DIARIES:
        return rules, 0
    kept = [it for it in rules if any(map(worded("lasting_heading").search, it.trail))]
    return kept, len(rules) - len(kept)


def _is_index(file: InstructionFile) -> bool:
    return file.path.name.lower() == INDEX.lower() and bool(file.nodes)


def _topic(index: InstructionFile, line: str) -> Path | None:
    if entry := _ENTRY.match(line):
        name = unquote(entry["linked"] or entry["named"])
        if os.path.isfile(path := index.path.parent / name):  # noqa: PTH113 - Path's may raise
            return path
    return None
