"""Whether a guard fires on a tool call."""

import os
import re
from pathlib import Path
from typing import Protocol

from pi_memory.calls.changes import Change, Reach
from pi_memory.calls.tool_call import ToolCall, from_root
from pi_memory.calls.words import is_named
from pi_memory.workspace.paths import matches


class Trigger(Protocol):
    """A `Guard`, or a plain tuple with its fields for a hook that cannot wait for msgspec."""

    @property
    def command(self) -> str | None: ...
    @property
    def unless(self) -> str | None: ...
    @property
    def edit(self) -> str | None: ...
    @property
    def adds(self) -> str | None: ...
    @property
    def within(self) -> str | None: ...


def fires_on(guard: Trigger, call: ToolCall, root: Path, *, past: bool = False) -> str | None:
    """The command or the file that the guard fires on, or None if the call passes.

    A `past` call is not compared with today's files, so all the text of a whole write is new.
    """
    if guard.command:
        named = (it for it in call.programs if is_named(it, guard.command, guard.unless))
        return next((it.line for it in named), None)
    glob = guard.edit or guard.within or "**"
    for change in call.changes if guard.edit or guard.adds else ():
        if (guard.edit or change.new) and (path := _matching(change, glob, root)):
            if not guard.adds:
                return path
            from pi_memory.calls.added import adds

            if adds(change, guard.adds, past):
                return path
    return None


def _matching(change: Change, glob: str, root: Path) -> str | None:
    if glob.startswith("~/"):
        glob = Path.home().as_posix() + glob[1:]
    # The file that a link leads to is the one that changes, unless the link itself is removed.
    is_tree = change.reach is Reach.TREE
    real = change.path if is_tree else os.path.realpath(change.path)
    for path in _spellings(change.path, real, root):
        is_outside = Path(path).is_absolute()
        if is_outside and not Path(glob).is_absolute():
            continue
        if glob == "**" or (is_tree and _takes_along(path, glob, root)):
            return path
        # Loading the glob library takes longer than all the rest of a hook's work.
        if all(part in f"/{path}/" for part in _fixed_parts(glob)):
            folder = is_tree and not os.path.isfile(change.path)
            if matches((glob,), [f"{path}/" if folder else path]):
                return path
    return None


def _spellings(path: str, real: str, root: Path) -> list[str]:
    inside = [from_root(it, root) for it in {path: None, real: None}]
    return [*filter(None, inside), Path(path).as_posix()]


def _fixed_parts(glob: str) -> list[str]:
    plain = re.sub(r"[\[{].*[\]}]|\\.", "*", glob.removeprefix("./"))
    return re.split(r"[*?/]+", plain)


def _takes_along(folder: str, glob: str, root: Path) -> bool:
    """Whether removing a folder removes the place that the glob starts with."""
    glob = glob.removeprefix("./").removeprefix("/")
    fixed = re.split(r"[*?\[{]", glob)[0]
    start = fixed if fixed == glob else fixed.rpartition("/")[0]
    beneath = folder == "." or f"{start}/".startswith(f"{folder}/")
    return bool(start) and beneath and os.path.lexists(root / start)
