"""Corrects which project a checkout belongs to."""

from msgspec.structs import replace

from pi_memory.engine import Engine, identity
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.model.enums import OpKind
from pi_memory.model.patch import Patch
from pi_memory.model.scope import Project
from pi_memory.model.wording import count

# The source of the patch that a join makes.
LINK = "project link"


def join(engine: Engine, project: Project, *, by: str) -> Patch | None:
    """Make this checkout's project part of another. Its records move there, by patch."""
    store = engine.store
    with engine.write():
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
    engine.embedding.catch_up(store.records)
    return patch


def split(engine: Engine) -> Project:
    """Make this checkout a project of its own, with no records."""
    projects = engine.store.projects
    with engine.store.write():
        projects.add(project := identity.new_project(projects, engine.checkout))
        projects.set_aliases(project.id, [identity.link_alias(engine.checkout)])
    return project
