"""Asks git what became of paths that are no longer in the checkout."""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path

from pi_memory.model.values import batches
from pi_memory.workspace.citations import exists
from pi_memory.workspace.git import git

_MOST_HOPS = 20
_PATHS_A_CALL = 200
_HASHED_BYTES = 2_000_000
# A user's own settings must not change what these commands print.
_LOG = ("--literal-pathspecs", "-c", "log.follow=false", "log", "--no-show-signature")
_REMOVALS = ("--no-renames", "--diff-filter=D", "--format=%H", "-s", "HEAD", "--")
_CHANGES = ("-r", "-M", "-z", "--name-status", "--diff-filter=RD")


class Renames:
    def __init__(self, root: Path, since: datetime | None = None) -> None:
        """Commits from before `since` are not searched, which bounds the cost of a long history."""
        self._root = root
        self._since = (f"--since={since.isoformat(timespec='seconds')}",) if since else ()
        # Where each file went when it was last removed. None if it was deleted.
        self._next: dict[str, str | None] = {}
        self._folders: dict[str, list[str]] = {}
        self._changes: dict[str, str] = {}
        self._asked: set[str] = set()

    def destination(self, path: str) -> str | None:
        """The file or folder as it is named today."""
        self.trace([path])
        for _ in range(_MOST_HOPS):
            if (moved := self._step(path)) is None or exists(self._root / moved):
                return moved
            path = moved
        return None

    def is_on_another_branch(self, path: str) -> bool:
        """Whether this branch never had it, and an unmerged one adds it."""
        removed_here = path in self._next or path in self._folders
        return not removed_here and path in self._added_elsewhere

    def trace(self, missing: Collection[str]) -> None:
        """Ask about many paths at once."""
        paths = {it for it in missing if not it.startswith(("/", "../"))} - self._asked
        if paths and not self._asked:
            self._learn(git(self._root, "diff-index", *_CHANGES, "HEAD"))
            self._next |= self._moved_without_git([it for it, to in self._next.items() if not to])
        for _ in range(_MOST_HOPS):
            for batch in batches(sorted(paths - self._next.keys()), _PATHS_A_CALL):
                for commit in git(self._root, *_LOG, *self._since, *_REMOVALS, *batch).split():
                    if commit not in self._changes:
                        tree = ("diff-tree", "--no-commit-id", *_CHANGES, commit)
                        self._changes[commit] = git(self._root, *tree)
                    self._learn(self._changes[commit], paths)
            self._asked |= paths
            steps = filter(None, map(self._step, paths))
            if not (paths := {it for it in steps if not exists(self._root / it)} - self._asked):
                return

    def _moved_without_git(self, deleted: list[str]) -> dict[str, str]:
        """After a plain `mv`, git sees a deleted file and an untracked one with its content."""
        if not (deleted := deleted[:_PATHS_A_CALL]):
            return {}
        root, kinds = self._root, {Path(path).suffix for path in deleted}
        untracked = git(root, "ls-files", "-z", "-o", "--exclude-standard").split("\0")
        new = [it for it in untracked if Path(it).suffix in kinds and _is_small(root / it)]
        new = new[:_PATHS_A_CALL]
        blobs = dict(zip(git(root, "hash-object", "--", *new).split(), new, strict=False))
        old = git(root, "rev-parse", *(f"HEAD:{path}" for path in deleted)).split()
        return {
            path: blobs[blob] for path, blob in zip(deleted, old, strict=False) if blob in blobs
        }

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


def _is_small(file: Path) -> bool:
    """An empty file is like every other."""
    return file.is_file() and 0 < file.stat().st_size <= _HASHED_BYTES
