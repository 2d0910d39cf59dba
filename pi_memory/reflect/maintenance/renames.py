"""Asks git what became of paths that are no longer in the checkout."""

import os
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from pi_memory.model.values import batches
from pi_memory.workspace.git import git

_MOST_HOPS = 20
_PATHS_A_CALL = 200
# A user's own settings must not change what these commands print.
_LOG = ("--literal-pathspecs", "-c", "log.follow=false", "log", "--no-show-signature")
_CHANGES = ("-r", "-M", "-z", "--name-status", "--diff-filter=RD")


class Renames:
    def __init__(self, root: Path, missing: Collection[str]) -> None:
        self._root = root
        # Where each file went when it was last removed. None if it was deleted.
        self._next: dict[str, str | None] = {}
        self._folders: dict[str, list[str]] = {}
        self._read: set[str] = set()
        if missing:
            self._learn(git(root, "diff-index", *_CHANGES, "HEAD"))
            self._trace(set(missing))

    def destination(self, path: str) -> str | None:
        """The file or folder as it is named today."""
        for _ in range(_MOST_HOPS):
            if (moved := self._step(path)) is None or exists(self._root / moved):
                return moved
            path = moved
        return None

    def is_on_another_branch(self, path: str) -> bool:
        """Whether this branch never had it, and an unmerged one adds it."""
        removed_here = path in self._next or path in self._folders
        return not removed_here and path in self._added_elsewhere

    def _trace(self, paths: set[str]) -> None:
        asked: set[str] = set()
        for _ in range(_MOST_HOPS):
            for batch in batches(sorted(paths), _PATHS_A_CALL):
                removals = ("--no-renames", "--diff-filter=D", "--format=%H", "-s", "HEAD", "--")
                for commit in git(self._root, *_LOG, *removals, *batch).split():
                    if commit not in self._read:
                        self._read.add(commit)
                        changes = git(self._root, "diff-tree", "--no-commit-id", *_CHANGES, commit)
                        self._learn(changes, paths)
            asked |= paths
            steps = filter(None, map(self._step, paths))
            paths = {path for path in steps if not exists(self._root / path)} - asked
            if not paths:
                return
            self._read.clear()

    def _learn(self, changes: str, wanted: Collection[str] | None = None) -> None:
        """Commits come newest first, so what is known already is the later fact."""
        fields = iter(changes.split("\0"))
        for status in filter(None, fields):
            old = next(fields)
            new = next(fields) if status.startswith("R") else None
            folders = list(_folders_of(old))
            asked_for = wanted is None or any(path in wanted for path in (old, *folders))
            if asked_for and old not in self._next:
                self._next[old] = new
                for folder in folders:
                    self._folders.setdefault(folder, []).append(old)

    def _step(self, path: str) -> str | None:
        """A folder has moved to wherever most of its renamed files went under their own names."""
        if path in self._next:
            return self._next[path]
        moves = [(old[len(path) :], self._next[old]) for old in self._folders.get(path, ())]
        renamed = [(rest, new) for rest, new in moves if new and not new.startswith(f"{path}/")]
        homes = Counter(new.removesuffix(rest) for rest, new in renamed if new.endswith(rest))
        home, files = homes.most_common(1)[0] if homes else (None, 0)
        return home if 2 * files > len(renamed) else None

    @cached_property
    def _added_elsewhere(self) -> set[str]:
        added = ("--no-renames", "--diff-filter=A", "--name-only", "-z", "--format=")
        files = git(self._root, *_LOG, *added, "--branches", "--not", "HEAD").split("\0")
        return {path for file in files for path in (file, *_folders_of(file))}


def _folders_of(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises on an over-long name
