"""Paths in prose, and the globs that scope a record to some of them."""

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from pi_memory.model.errors import BadInput

# A whole run of a path's characters, if it has a dot or a slash.
_RUN = re.compile(r"(?<![\w@~./\\*+-])[\w@~*+-]*+[./\\][\w@~./\\*+-]*", re.ASCII)
_FILE_NAME = re.compile(r"[\w@+-]*(?:\.[\w-]+)*\.[A-Za-z]\w{0,9}")
_MOST_PATHS = 200


def paths_in(text: str) -> list[str]:
    """The words of a text that look like paths, whether or not they exist."""
    found: dict[str, None] = {}
    for run in _RUN.finditer(text):
        word = run[0].rstrip(".").replace("\\", "/").removeprefix("./")
        if len(word) > 300 or "*" in word or word.startswith("//") or not word.strip("/."):
            continue
        if "/" in word or ("." in word and _FILE_NAME.fullmatch(word)):
            found[word] = None
            if len(found) == _MOST_PATHS:
                break
    return list(found)


def relative(path: str | Path, root: Path) -> str:
    """A path from the project's root if it is inside it, else as it was."""
    normal = Path(posixpath.normpath(Path(path).as_posix()))
    return (normal.relative_to(root) if normal.is_relative_to(root) else normal).as_posix()


def globs_from_root(globs: Iterable[str], root: Path, cwd: Path) -> tuple[str, ...]:
    """Globs are matched from the root, so those that a shell completed are rewritten that way."""
    found = []
    for typed in globs:
        glob = typed
        if typed.startswith(("./", "../", f"{root.as_posix()}/")) or typed in (".", ".."):
            glob = relative(cwd / typed, root)
            if Path(glob).is_absolute():
                raise BadInput(f"A --path lies outside {root}. Give a glob within the project.")
        found.append("**" if glob == "." else glob)
    return tuple(found)


def matches(globs: tuple[str, ...], paths: Iterable[str]) -> bool:
    """Whether a path matches a glob, by the rules of .gitignore."""
    if not (paths := list(paths)):
        return False
    # Its module loads msgspec, which a hook that has nothing to match can do without.
    from pi_memory.model.values import encodable

    match = _matcher(globs)
    return any(match(encodable(path)) for path in paths)


def may_match_under(globs: tuple[str, ...], folder: str) -> bool:
    """Whether some file under a folder could match one of the globs."""
    for glob in globs:
        if "/" not in glob.rstrip("/"):
            return True
        fixed = re.split(r"[*?\[{]", glob.removeprefix("./").lstrip("/"))[0]
        if f"{folder}/".startswith(fixed) or fixed.startswith(f"{folder}/"):
            return True
    return False


@lru_cache(maxsize=1024)
def _matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    import re2
    from pathspec import GitIgnoreSpec

    # With RE2 installed, pathspec matches by it.
    lines = [line.removeprefix("./") for glob in globs for line in _expand_braces(glob)]
    try:
        return GitIgnoreSpec.from_lines(lines).match_file
    except (ValueError, re.error, re2.error):
        return lambda path: path in globs


def _expand_braces(glob: str) -> list[str]:
    """`*.{ts,tsx}` is how editors write it, and not something that .gitignore knows."""
    expanded = [glob]
    for _ in range(4):
        expanded = [
            f"{item[: group.start()]}{choice}{item[group.end() :]}" if group else item
            for item in expanded
            for group in [re.search(r"\{([^{}]*)\}", item)]
            for choice in (group[1].split(",") if group else [""])
        ][:100]
    return expanded
