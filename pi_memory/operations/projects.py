"""Shows and corrects which project a checkout belongs to."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from pi_memory.engine import Engine, identity
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.govern.patches.undo import LINK
from pi_memory.model.enums import OpKind
from pi_memory.model.errors import NotFound
from pi_memory.model.patch import Patch
from pi_memory.model.scope import Project
from pi_memory.model.wording import count


class Alias(Struct, frozen=True):
    kind: str
    value: str


class ShownProject(Struct, frozen=True):
    id: str
    name: str
    records: int
    aliases: list[Alias]


class ThisProject(ShownProject, frozen=True):
    ok: bool = True


def this_project(engine: Engine) -> ThisProject:
    known = engine.store.projects
    found = known.get(engine.place.project) or identity.new_project(known, engine.checkout)
    aliases = known.aliases(found.id) or identity.aliases_of(engine.checkout)
    return ThisProject(*astuple(_shown(engine, found, aliases)))


def list_projects(engine: Engine) -> list[ShownProject]:
    known = engine.store.projects
    return [_shown(engine, project, known.aliases(project.id)) for project in known.all()]


def find_project(engine: Engine, name: str, folder: Path) -> Project:
    """The project at `folder` if there is such a folder, or else the one with this id."""
    if not folder.is_dir():
        return engine.store.projects.find(name)
    if found := engine.store.projects.get(engine.at(cwd=folder).place.project):
        return found
    raise NotFound(f"{folder} has no memory yet. Run `project link` there, naming this folder.")


def join(engine: Engine, project: Project, *, by: str) -> Patch | None:
    """Make this checkout's project part of another. Its records move there, by patch."""
    store = engine.store
    with engine.write(embeds=True):
        old = engine.place.project
        if old == project.id:
            return None
        ops = [
            op_on(record, OpKind.UPDATE, scope=replace(record.scope, project=project.id))
            for record in store.records.all(project=old)
            if not record.is_purged
        ]
        summary = f"Move {count(len(ops), 'record')} to {project.id}"
        patch = commit(engine, LINK, summary, ops, by=by, strict=False) if ops else None
        store.move_project(old, project.id)
    return patch


def split(engine: Engine) -> Project:
    """Make this checkout a project of its own, with no records."""
    projects = engine.store.projects
    with engine.store.write():
        projects.add(project := identity.new_project(projects, engine.checkout))
        projects.set_aliases(project.id, [identity.link_alias(engine.checkout)])
    return project


def _shown(engine: Engine, project: Project, aliases: Iterable[tuple[str, str]]) -> ShownProject:
    records = engine.store.records.count(project=project.id)
    return ShownProject(project.id, project.name, records, [Alias(*alias) for alias in aliases])
