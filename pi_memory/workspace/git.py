"""What git knows about a folder. Without git, or outside a repository, the answers are empty."""

import os
import re
import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

_TIMEOUT_SECONDS = 10
# A git hook sets these for its own repository, which need not be the one asked about.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_REMOTE = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://)?(?:[^/]*@)?([^/:@]+)(?::\d+(?=/))?[:/]+(.+)", re.IGNORECASE
)


def git(folder: Path, *arguments: str) -> str:
    """The output of a git command, or nothing if it fails."""
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            env={name: value for name, value in os.environ.items() if name not in _REDIRECTS},
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""


def normalise_remote(url: str) -> str | None:
    """`host/owner/name` whatever the protocol, without credentials. None for a local path."""
    local = url.startswith(("/", ".", "~", "file:")) or re.match(r"[A-Za-z]:[\\/]", url)
    if local or ":" not in url or not (parts := _REMOTE.fullmatch(url.strip())):
        return None
    path = parts[2].split("?")[0].rstrip("/").removesuffix(".git")
    return f"{parts[1]}/{path}".lower()


class Checkout:
    """The working tree that holds a folder, or the folder itself outside git."""

    def __init__(self, cwd: Path) -> None:
        self.cwd = cwd.resolve()
        facts = git(
            self.cwd,
            *("rev-parse", "--show-toplevel", "--absolute-git-dir"),
            *("--git-common-dir", "--is-shallow-repository"),
        ).split("\n")
        self.is_git = len(facts) == 4
        self.root = Path(facts[0]).resolve() if self.is_git else self.cwd
        self._head = Path(facts[1]) / "HEAD" if self.is_git else None
        self._shallow = self.is_git and facts[3] == "true"
        shared = (self.cwd / facts[2]).resolve() if self.is_git else self.root
        # Linked worktrees answer with the main one, so that they are one project from the start.
        self.path = shared.parent if shared.name == ".git" else self.root

    @cached_property
    def remote(self) -> str | None:
        if not self.is_git:
            return None
        lines = git(self.root, "config", "--get-regexp", r"^remote\..*\.url$").split("\n")
        urls = dict(line.split(" ", 1) for line in lines if " " in line)
        url = urls.get("remote.origin.url") or next(iter(urls.values()), None)
        return normalise_remote(url) if url else None

    @cached_property
    def root_commit(self) -> str | None:
        """The first commit. A shallow clone only knows where it was cut off."""
        if not self.is_git or self._shallow:
            return None
        return git(self.root, "rev-list", "--first-parent", "--max-parents=0", "HEAD") or None

    @property
    def branch(self) -> str | None:
        """Read afresh each time, since a conversation outlives a `git switch`."""
        if self._head is None:
            return None
        try:
            head = self._head.read_text(encoding="utf-8", errors="replace").strip()
        except OSError:
            return None
        if head.endswith("/.invalid"):  # the reftable format keeps HEAD elsewhere
            return git(self.root, "symbolic-ref", "--short", "HEAD") or None
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None

    def has_commit(self, commit: str) -> bool:
        return self.is_git and git(self.root, "cat-file", "-t", commit) == "commit"


def ignored(root: Path, paths: Sequence[str]) -> set[str]:
    """Those of the paths that git ignores."""
    if not paths:
        return set()
    listed = git(root, "-c", "core.quotePath=false", "check-ignore", "--", *paths)
    return set(listed.split("\n")) - {""}
