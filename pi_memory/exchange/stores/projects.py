"""Decides which local project each project of a bundle is, and moves its rows there."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.identity import aliases_of, name_in
from pi_memory.exchange.bundle import SECTIONS, Bundle, KnownProject
from pi_memory.exchange.pi.to_bundle import slug
from pi_memory.model.errors import BadInput, BadUsage
from pi_memory.model.limits import LABEL_CHARS
from pi_memory.model.scope import Project, Scope
from pi_memory.model.values import map_text
from pi_memory.store.aliases import address_alias
from pi_memory.text.secrets.scan import redact

# The fields in which a project can be named, however deep.
_HOLDERS = ("scope", "project", "record", "ops", "changes")

_ID = re.compile(r"prj_[0-9a-f]{1,64}")


class Placement(Struct, frozen=True, kw_only=True):
    # Its name in the file.
    source: str
    project: str
    name: str
    # How it was found, or "new".
    reason: str


class Placer:
    """With `exact`, a project is only ever the same repository. Otherwise a name is enough."""

    def __init__(
        self,
        engine: Engine,
        bundle: Bundle,
        chosen: Mapping[str, Path],
        *,
        exact: bool,
        single: bool,
    ) -> None:
        self._engine = engine
        self._projects = engine.store.projects
        self._exact = exact
        self._single = single and len(bundle.projects) == 1
        self._checkouts: list[Engine] = []
        self._new: list[KnownProject] = []
        sources = map_text(list(bundle.projects), redact)
        names = {it for source in sources for it in (source.id, source.name)}
        if unknown := sorted(set(chosen) - names):
            have = ", ".join(sorted(it.name for it in sources)) or "none"
            raise BadUsage(f"There is no project {unknown[0]!r} to map. The file has: {have}.")
        self.placements = {
            it.id: self._place(it, chosen.get(it.id) or chosen.get(it.name)) for it in sources
        }

    def register(self) -> None:
        """Call within the import's write, before anything else."""
        for source in self._new:
            if self._projects.get(source.id) is None:
                self._projects.add(Project(id=source.id, name=source.name[:LABEL_CHARS]))
            free = [alias for alias in source.aliases if self._projects.owner(alias) is None]
            # These outrank every other alias, so only their owner's own file may bring them.
            self._projects.set_aliases(
                source.id, [it for it in free if self._exact or it[0] not in ("link", "checkout")]
            )
        for checkout in self._checkouts:
            with checkout.write():
                pass

    def moved(self, bundle: Bundle) -> Bundle:
        """A file of one profile goes into the current one, unless it is being restored."""
        ids: dict[str | None, str | None] = {id_: it.project for id_, it in self.placements.items()}
        if self._exact and all(source == local for source, local in ids.items()):
            return bundle
        rows = (it for name in SECTIONS for it in getattr(bundle, name))
        owners = {row.scope.shelf[:2] for row in rows if hasattr(row, "scope")}
        owner = {"profile": self._engine.profile, "resource": self._engine.resource}
        whose = {} if self._exact or len(owners) > 1 else owner

        @cache
        def move(scope: Scope) -> Scope:
            return replace(scope, project=ids.get(scope.project, scope.project), **whose)

        def within(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return type(value)(map(within, value))
            if isinstance(value, dict):
                return {
                    key: ids.get(it, it) if key == "project" else within(it)
                    for key, it in value.items()
                }
            if isinstance(value, Scope):
                return move(value)
            if not isinstance(value, Struct):
                return value
            fields = {name: getattr(value, name) for name in _HOLDERS if hasattr(value, name)}
            return replace(value, **within(fields))

        return replace(bundle, **{name: within(getattr(bundle, name)) for name in SECTIONS})

    def _place(self, source: KnownProject, folder: Path | None) -> Placement:
        if not _ID.fullmatch(source.id):
            raise BadInput(f"{source.id[:40]!r} is not the id of a project. Export the file again.")
        if folder:
            return self._at(source, self._engine.at(cwd=folder), "as you mapped it")
        if project := self._same(source):
            return _placement(source, project, "known here")
        kind, value = next(aliases_of(checkout := self._engine.checkout))
        ours = [(kind, value)] if kind in dict(source.aliases) else aliases_of(checkout)
        is_here = not set(source.aliases).isdisjoint(ours)
        if not self._exact and (guess := self._guess(source)):
            return guess
        self._new.append(source)
        project = Project(id=source.id, name=source.name)
        return _placement(source, project, "this repository" if is_here else "new")

    def _same(self, source: KnownProject) -> Project | None:
        """By the strongest alias that no stronger one contradicts."""
        known = self._projects
        theirs = [it for it in source.aliases if ("former", it[1]) not in source.aliases]
        addresses = [value for kind, value in theirs if kind in ("remote", "bare")]
        commits = [
            value.partition("\t")[0]
            for kind, value in theirs
            if kind in ("commit", "history", "cutoff")
        ]
        by_path = (known.owner(alias) for alias in theirs if alias[0] in ("path", "link"))
        owners = [
            *(known.owner(address_alias(address)) for address in addresses),
            *(project for commit in commits for project in known.with_commit(commit)),
            # Another repository may lie at the same path on this machine.
            *(it for it in by_path if it and not (commits and known.commits(it))),
        ]

        def agrees(project: str) -> bool:
            names = {*map(name_in, known.addresses(project))}
            return not (addresses and names) or not names.isdisjoint(map(name_in, addresses))

        fitting = (project for project in owners if project and agrees(project))
        return next(filter(None, map(known.get, (source.id, *fitting))), None)

    def _guess(self, source: KnownProject) -> Placement | None:
        engine, aliases = self._engine, dict(source.aliases)
        if self._single:
            return self._at(source, engine.at(), "the file's only project")
        if "remote" in aliases or "commit" in aliases:
            return None
        if slug(source.name) == slug(engine.checkout.path.name):
            return self._at(source, engine.at(), "same name")
        if os.path.isabs(folder := aliases.get("path", "")) and os.path.isdir(folder):  # noqa: PTH112, PTH117
            return self._at(source, engine.at(cwd=folder), "same folder")
        named = [it for it in self._projects.all() if slug(it.name) == slug(source.name)]
        return _placement(source, named[0], "same name") if len(named) == 1 else None

    def _at(self, source: KnownProject, checkout: Engine, reason: str) -> Placement:
        self._checkouts.append(checkout)
        id_ = checkout.place.project
        project = self._projects.get(id_) or Project(id=id_, name=checkout.checkout.path.name)
        return _placement(source, project, reason)


def _placement(source: KnownProject, project: Project, reason: str) -> Placement:
    return Placement(source=source.name, project=project.id, name=project.name, reason=reason)
