"""Shows and corrects which project a checkout belongs to."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple, replace

from pi_memory.engine import Engine, identity, kept_apart, registry
from pi_memory.engine.identity import name_in, owner_in
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.govern.patches.undo import LINK
from pi_memory.model.enums import OpKind
from pi_memory.model.errors import BadUsage, NotFound
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.model.scope import Project
from pi_memory.model.wording import count
from pi_memory.store.aliases import NAMING, address_alias

_BOOKKEEPING_SECONDS = 0.3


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
    found = known.get(engine.place.project) or registry.new_project(known, engine.checkout)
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


def link_offer(engine: Engine) -> str | None:
    """For a conversation's start: the line that offers `project link`, once for each project."""
    store = engine.store
    project = identity.known_project(store.projects, engine.checkout)
    other = kept_apart.resembled(store, engine.checkout, project)
    key = f"link_offered:{engine.place.project}"
    if other is None or store.meta.get(key) == other:
        return None
    with store.if_free(_BOOKKEEPING_SECONDS), store.write():
        store.meta.set(key, other)
    return kept_apart.offer(store, other)


def join(engine: Engine, project: Project, *, by: str) -> Patch | None:
    """Make this checkout's project part of another. Its records move there, by patch."""
    engine.stand_alone()
    store, known = engine.store, engine.store.projects
    with engine.write(embeds=True):
        old = engine.place.project
        known.set_aliases(old, [("accepted", address) for address in known.addresses(old)])
        if old == project.id:
            return None
        patch = _move(engine, store.records.all(project=old), project.id, by)
        store.move_project(old, project.id)
        known.set_aliases(project.id, [identity.link_alias(engine.checkout)])
        kept_apart.note(store, old, None)
    return patch


def split(engine: Engine) -> Project:
    """Make this checkout a project of its own, with no records."""
    engine.stand_alone()
    known, checkout = engine.store.projects, engine.checkout
    old, address = engine.place.project, checkout.address
    with engine.store.write():
        known.add(project := registry.new_project(known, checkout))
        addresses = known.addresses(old)
        own = [it for it in addresses if name_in(it) == name_in(address or "")]
        # Where the project had several repositories, this one's other clones come along.
        if len(own) < len(addresses):
            known.set_aliases(project.id, map(address_alias, own))
            known.drop_aliases(old, [("accepted", it) for it in own])
            for seen in known.checkouts(old):
                if seen.address in own:
                    known.drop_aliases(old, [("path", seen.path)])
                    known.set_aliases(project.id, [seen.alias])
        known.set_aliases(project.id, [identity.link_alias(checkout)])
        registry.learn(known, project.id, checkout)
        kept_apart.note(engine.store, project.id, None)
    return project


def take(engine: Engine, record_ids: Sequence[str], *, by: str) -> Patch | None:
    """Move records from other projects to this one, by patch."""
    with engine.write(embeds=True):
        project = engine.place.project
        records = {it.id: it for it in map(engine.store.records.find, record_ids)}.values()
        if everywhere := next((it for it in records if it.scope.project is None), None):
            raise BadUsage(f"{everywhere.id} is global, so it holds here already. Leave it out.")
        return _move(engine, [it for it in records if it.scope.project != project], project, by)


def wrongly_joined(engine: Engine) -> Iterator[str]:
    """A finding for each project that holds repositories which would now be kept apart."""
    known = engine.store.projects
    for project in known.all():
        accepted, commits = known.values(project.id, "accepted"), known.values(project.id, "commit")
        addresses = [it for it in known.addresses(project.id) if it not in accepted]
        names = len({*map(name_in, addresses)})
        one_folder = len(known.values(project.id, "path")) == 1
        renamed = commits and one_folder and len({*map(owner_in, addresses)}) == 1
        # Only a person's link brings histories together.
        if names > max(1, len(commits)) and not renamed:
            others = [it for it in addresses if name_in(it) != name_in(addresses[0])]
            yield (
                f"{' and '.join(addresses)} share the memory of {project.id}. To part them, run "
                f"`pi-memory project link --new` in a checkout of {' and of '.join(others)}, and "
                "there `pi-memory project take ID...` for the records that are its own, which "
                "`pi-memory list --all` shows. If they are one project, run "
                f"`pi-memory project link {project.id}` in one of them."
            )


def _move(engine: Engine, records: Iterable[Record], project: str, by: str) -> Patch | None:
    ops = [
        op_on(record, OpKind.UPDATE, scope=replace(record.scope, project=project))
        for record in records
        if not record.is_purged
    ]
    summary = f"Move {count(len(ops), 'record')} to {project}"
    return commit(engine, LINK, summary, ops, by=by, strict=False) if ops else None


def _shown(engine: Engine, project: Project, aliases: Iterable[tuple[str, str]]) -> ShownProject:
    records = engine.store.records.count(project=project.id)
    naming = [Alias(kind, value) for kind, value in aliases if kind in NAMING]
    return ShownProject(project.id, project.name, records, naming)
