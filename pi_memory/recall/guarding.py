"""Which guards fire on a tool call. Each holds only within its record's scope."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pi_memory.calls.firing import fires_on
from pi_memory.calls.tool_call import ToolCall, from_root
from pi_memory.engine import Engine
from pi_memory.engine.identity import known_project
from pi_memory.engine.whereabouts import enclosing
from pi_memory.model.guard import Guard
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Place
from pi_memory.recall.action import Part, parts_of
from pi_memory.recall.filters import elsewhere, exception_met
from pi_memory.recall.inner_projects import top_within
from pi_memory.text.terms import terms
from pi_memory.workspace.git import Checkout, GitFailed
from pi_memory.workspace.paths import matches


class Fired(NamedTuple):
    record: Record
    # Among its record's guards, from 1.
    number: int
    # The command or the file.
    hit: str

    @property
    def guard(self) -> Guard:
        return self.record.guards[self.number - 1]


def armed(engine: Engine) -> list[Record]:
    """In any project, since a call can reach into another."""
    now = engine.now()
    return [it for it in engine.store.records.guarded(engine.place) if it.is_armed(now)]


def fired_by(engine: Engine, records: Sequence[Record], call: ToolCall) -> list[Fired]:
    """The strictest first."""
    places = cache(lambda folder: _places(engine, folder))
    found: dict[tuple[str, int], Fired] = {}
    for part in parts_of(call):
        for record, number, guard in _guards_of(records):
            # Only a guard that could fire is worth asking git about.
            if (record.id, number) in found or not _may_fire(guard, part):
                continue
            roots = (it.root for it in places(part.folder) if not elsewhere(record.scope, it))
            if hit := next(filter(None, (_hit(record, guard, part, it) for it in roots)), None):
                found[record.id, number] = Fired(record, number, hit)
    return sorted(found.values(), key=lambda it: -it.guard.level.strictness)


def hit_of(
    statement: Statement, guard: Guard, call: ToolCall, root: Path, past: bool = False
) -> str | None:
    """What a guard fires on in its own project, given its record's paths and exceptions."""
    if not fires_on(guard, call, root, past=past):
        return None
    hits = (_hit(statement, guard, part, root, past) for part in parts_of(call))
    return next(filter(None, hits), None)


def _guards_of(records: Sequence[Record]) -> Iterator[tuple[Record, int, Guard]]:
    return ((it, *numbered) for it in records for numbered in enumerate(it.guards, 1))


def _may_fire(guard: Guard, part: Part) -> bool:
    return bool(fires_on(guard, part.call, part.folder) if guard.command else part.call.changes)


def _hit(
    statement: Statement, guard: Guard, part: Part, root: Path, past: bool = False
) -> str | None:
    if not (hit := fires_on(guard, part.call, root, past=past)):
        return None
    paths = [it for path in part.paths if (it := from_root(path, root))]
    if guard.command and (folder := from_root(part.folder, root)).strip("."):
        paths.append(f"{folder}/")
    # A glob matches a folder only by its closing slash.
    spelt = (*paths, *(f"{path}/" for path in paths if (root / path).is_dir()))
    if statement.scope.paths and not matches(statement.scope.paths, spelt):
        return None
    situation = set(terms(" ".join((hit, *paths)), stop_words=True))
    return None if exception_met(statement, situation) else hit


def _places(engine: Engine, folder: Path) -> list[Place]:
    """The conversation's own holds everywhere but in another repository."""
    own, known, folder = engine.place, engine.store.projects, Path(os.path.realpath(folder))
    inside = folder.is_relative_to(own.root)
    if inside and top_within(known, folder, own.root) is None:
        return [own]
    try:
        there = enclosing(known, Checkout(next(filter(Path.is_dir, (folder, *folder.parents)))))
        project = known_project(known, there)
    except (GitFailed, OSError):
        return [own]
    other = replace(own, project=project or "", root=there.root, branch=there.branch)
    return [other] if there.is_git and not inside else [own, other]
