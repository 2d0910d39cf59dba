"""project: which one this folder is, and how to correct that."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command
from pi_memory.commands.framework.lines import Line, Table, faint, name
from pi_memory.engine import Engine, identity
from pi_memory.govern import projects
from pi_memory.model.errors import BadUsage, NotFound
from pi_memory.model.scope import Project
from pi_memory.model.wording import count


def _shown(result: dict[str, Any]) -> Iterator[Line]:
    yield (name(result["id"]), f"  {result['name']}, {count(result['records'], 'record')}")
    yield Table([(faint(it["kind"]), it["value"]) for it in result["aliases"]], indent=2)


def _listed(result: dict[str, Any]) -> Iterator[Line]:
    for each in result["projects"]:
        yield from _shown(each)
    if not result["projects"]:
        yield "No projects yet. The first write in a folder makes one."


@command("project", view=_shown)
def project(call: Call) -> dict[str, Any]:
    """Show which project this folder belongs to."""
    return _here(call.engine)


@command("project list", view=_listed)
def list_(call: Call) -> dict[str, Any]:
    """List every project, with its aliases."""
    engine = call.engine
    return {"ok": True, "projects": [_described(engine, it) for it in engine.store.projects.all()]}


@command("project link", view=_shown)
def link(
    call: Call,
    other: Annotated[str | None, Arg("The project to join: its id or a folder.", "PROJECT")] = None,
    *,
    new: Annotated[bool, "Split this checkout off as a project with no records."] = False,
) -> dict[str, Any]:
    """Join this checkout to another project, or split it off.

    On a join, this project's records move to the other one, by patch.
    """
    if new == (other is not None):
        raise BadUsage("Name the project to join, or give --new. See `pi-memory project list`.")
    engine = call.engine
    if other is None:
        projects.split(engine)
    else:
        projects.join(engine, _named(call, other), by=call.channel)
    return _here(engine)


def _named(call: Call, other: str) -> Project:
    known = call.engine.store.projects
    if not (folder := call.path(Path(other))).is_dir():
        return known.find(other)
    if found := known.get(call.engine.at(cwd=folder).place.project):
        return found
    raise NotFound(f"{folder} has no memory yet. Run `project link` there, naming this folder.")


def _here(engine: Engine) -> dict[str, Any]:
    known = engine.store.projects
    found = known.get(engine.place.project) or identity.new_project(known, engine.checkout)
    described = _described(engine, found)
    unsaved = [{"kind": kind, "value": it} for kind, it in identity.aliases_of(engine.checkout)]
    return described | {"ok": True, "aliases": described["aliases"] or unsaved}


def _described(engine: Engine, project: Project) -> dict[str, Any]:
    aliases = engine.store.projects.aliases(project.id)
    return {
        "id": project.id,
        "name": project.name,
        "records": engine.store.records.count(project=project.id),
        "aliases": [{"kind": kind, "value": value} for kind, value in aliases],
    }
