"""project: which one this folder is, and how to correct that."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, Table, faint, name
from pi_memory.model.errors import BadUsage
from pi_memory.model.wording import count
from pi_memory.operations import projects
from pi_memory.operations.projects import ShownProject


class Projects(Struct, frozen=True):
    projects: list[ShownProject]
    ok: bool = True


def _shown(result: ShownProject) -> Iterator[Line]:
    yield (name(result.id), f"  {result.name}, {count(result.records, 'record')}")
    yield Table([(faint(alias.kind), alias.value) for alias in result.aliases], indent=2)


def _listed(result: Projects) -> Iterator[Line]:
    for each in result.projects:
        yield from _shown(each)
    if not result.projects:
        yield "No projects yet. The first write in a folder makes one."


@command("project", view=_shown)
def project(call: Call) -> ShownProject:
    """Show which project this folder belongs to."""
    return projects.this_project(call.engine)


@command("project list", view=_listed)
def list_(call: Call) -> Projects:
    """List every project, with its aliases."""
    return Projects(projects.list_projects(call.engine))


@command("project link", view=_shown)
def link(
    call: Call,
    other: Annotated[str | None, Arg("The project to join: its id or a folder.", "PROJECT")] = None,
    *,
    new: Annotated[bool, "Split this checkout off as a project with no records."] = False,
) -> ShownProject:
    """Join this checkout to another project, or split it off.

    On a join, this project's records move to the other one, by patch.
    """
    if new == (other is not None):
        raise BadUsage("Name the project to join, or give --new. See `pi-memory project list`.")
    engine = call.engine
    if other is None:
        projects.split(engine)
    else:
        projects.join(
            engine, projects.find_project(engine, other, call.path(Path(other))), by=call.channel
        )
    return projects.this_project(engine)


@command("project take", view=_shown)
def take(
    call: Call, record_ids: Annotated[Sequence[str], Arg("The records.", "ID")]
) -> ShownProject:
    """Move records from another project to this one, by patch."""
    projects.take(call.engine, record_ids, by=call.channel)
    return projects.this_project(call.engine)
