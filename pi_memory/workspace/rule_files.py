"""Which files hold instructions for an agent, and which folder each speaks for."""

import re
from pathlib import Path

from pi_memory.workspace.git import git

MEMORY_BANK = "memory-bank"

_NAMES = {
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"),
    *("copilot-instructions.md", ".cursorrules", ".windsurfrules", ".clinerules"),
}
_RULE_FOLDERS = re.compile(
    r"(?:^|/)\.(?:claude|cursor|windsurf)/rules/.*\.md$"
    # Cline keeps what is run on request in the same folder.
    r"|(?:^|/)\.clinerules/(?!(?:workflows|hooks|skills)/).*\.(?:md|txt)$"
    rf"|(?:^|/){MEMORY_BANK}/(?:[^/]+/)?[^/]+\.md$"
)
# A rule file in one of these speaks for the folder around it.
_HOST_FOLDERS = {
    *(".claude", ".cursor", ".github", ".codex", ".pi", ".windsurf", ".clinerules"),
    MEMORY_BANK,
}
NOT_OURS = {".git", ".hg", ".venv", "venv", "node_modules", "site-packages", "vendor"}
TEXT_SUFFIXES = {".md", ".mdc", ".markdown", ".txt", ".rst"}


def is_rule_file(path: Path) -> bool:
    name = path.name.lower()
    is_named = name in _NAMES or name.endswith((".mdc", ".instructions.md"))
    return is_named or bool(_RULE_FOLDERS.search(path.as_posix()))


def is_prose(path: Path) -> bool:
    return path.suffix.lower() in TEXT_SUFFIXES or is_rule_file(path)


def folder_of(path: Path, home: Path) -> str:
    parts = path.parent.relative_to(home).parts
    end = next((n for n, part in enumerate(parts) if part in _HOST_FOLDERS), len(parts))
    return "/".join(parts[:end])


def rule_files_of(folder: Path) -> list[Path]:
    """Those that speak for this very folder, whether or not git knows them."""
    places = ["*", *(f"{host}/*" for host in _HOST_FOLDERS), ".github/instructions/**/*"]
    places += [
        ".claude/rules/**/*",
        ".cursor/rules/**/*",
        ".windsurf/rules/**/*",
        ".clinerules/**/*",
    ]
    found = {file for place in places for file in folder.glob(place) if is_rule_file(file)}
    # `.clinerules` may be either.
    return sorted(file for file in found if not file.is_dir())


def rule_files_in_git(root: Path) -> list[Path]:
    """Tracked or new, in any folder. Git finds them without walking what it ignores."""
    names = (":(icase)*.md", ":(icase)*.mdc", ":(icase)*rules", "*.clinerules/*")
    listed = git(root, "ls-files", "-z", "-co", "--exclude-standard", "--", *names).split("\0")
    files = (root / name for name in listed if NOT_OURS.isdisjoint(name.split("/")))
    return list(filter(is_rule_file, files))
