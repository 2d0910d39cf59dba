"""The parts of an action that took place in projects beneath the conversation's own.

A conversation that starts in `~/code` and acts in `~/code/api` needs api's rules for that action.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.recall.action import steps_of
from pi_memory.store.aliases import Aliases


class InnerProject(NamedTuple):
    id: str
    root: Path
    tool_inputs: list[dict[str, Any]]


def inner_projects(
    known: Aliases, tool_inputs: Iterable[Any], root: Path, cwd: Path
) -> list[InnerProject]:
    """It runs git only for a repository beneath `root`, and raises if git fails there."""
    found: dict[Path, InnerProject] = {}
    holders: dict[Path, InnerProject | None] = {}

    def holder(path: Path) -> InnerProject | None:
        top = top_within(known, Path(os.path.realpath(path)), root)
        if top and top not in holders:
            from pi_memory.engine.whereabouts import project_at

            at, holders[top] = project_at(known, top), None
            if at and root in at[1].parents:
                holders[top] = found.setdefault(at[1], InnerProject(*at, []))
        return holders[top] if top else None

    for step in steps_of(tool_inputs, cwd):
        paths = [(holder(path), path) for path in step.paths]
        for inner, path in paths:
            if inner:
                inner.tool_inputs.append({"path": str(path)})
        if step.call is None:
            continue
        # `pytest api/tests` is run for api, wherever it is typed.
        homes = [home] if (home := holder(step.folder)) else [it for it, _ in paths if it]
        command = [step.call.program, *step.call.arguments]
        for inner in {it.root: it for it in homes}.values():
            inner.tool_inputs.append({"command": command, "workdir": str(step.folder)})
    return list(found.values())


def top_within(known: Aliases, path: Path, root: Path) -> Path | None:
    """The nearest folder around a path, and beneath `root`, that may be a project's root."""
    for folder in (path, *path.parents) if root in path.parents else ():
        if folder == root:
            break
        if os.path.lexists(folder / ".git") or known.has_folder(folder):
            return folder
    return None
