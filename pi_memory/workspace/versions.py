"""What git knows of a file's earlier versions."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from pi_memory.workspace.git import git, git_bytes

# Changes further back than these are not looked at.
_COMMITS = 200
_CHANGE = re.compile(r"(?m)^:\d+ \d+ (\w+) (\w+) ")


def head_of(root: Path) -> str:
    return git(root, "rev-parse", "--verify", "--quiet", "HEAD")


def changes_to(root: Path, names: Sequence[str], revision: str) -> list[tuple[str, str]]:
    """The blob before and after each change to these files, on every line of a merge."""
    walk = ("--full-history", "-m", "--root", "--no-renames", "--no-follow", f"-n{_COMMITS}")
    shown = ("--raw", "--no-abbrev", "--format=", "--no-show-signature", "--no-color")
    log = git(root, "--literal-pathspecs", "log", *walk, *shown, revision, "--", *names)
    return list(dict.fromkeys(_CHANGE.findall(log)))


def blobs(root: Path, names: Collection[str]) -> dict[str, bytes]:
    """By an id or a name such as `HEAD:README.md`. One that git lacks is left out."""
    asked = [name for name in names if "\n" not in name]
    answer = git_bytes(root, "cat-file", "--batch", given="".join(f"{it}\n" for it in asked))
    found, at = {}, 0
    for name in asked:
        if (end := answer.find(b"\n", at)) < 0:
            break
        size, at = answer[at:end].rpartition(b" ")[2], end + 1
        if size.isdigit():
            found[name], at = answer[at : at + int(size)], at + int(size) + 1
    return found


def rank_among_authors(root: Path, name: str) -> tuple[int, int]:
    """This user's place among those who committed before the file last changed, and their number.

    Everyone who has that version of the file gets the same list. (0, 1) for someone not on it.
    """
    log = ("--literal-pathspecs", "log", "--no-show-signature")
    last = git(root, *log, "-n1", "--format=%H", "--", name) or "HEAD"
    authors = sorted(set(git(root, *log, f"-n{_COMMITS}", "--format=%ae", last).lower().split()))
    me = git(root, "var", "GIT_AUTHOR_IDENT").partition("<")[2].partition(">")[0].lower()
    return (authors.index(me), len(authors)) if me in authors else (0, 1)
