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
from pi_memory.engine.identity import aliases_of
from pi_memory.exchange.bundle import SECTIONS, Bundle, KnownProject
from pi_memory.exchange.pi.to_bundle import slug
from pi_memory.model.errors import BadInput, BadUsage
from pi_memory.model.limits import LABEL_CHARS
from pi_memory.model.scope import Project, Scope
from pi_memory.model.values import map_text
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
            # A link outranks every other alias, so only its owner's own file may bring one.
            self._projects.set_aliases(
                source.id, [it for it in free if self._exact or it[0] != "link"]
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
        is_here = not set(source.aliases).isdisjoint(aliases_of(self._engine.checkout))
        if not self._exact and (guess := self._guess(source)):
            return guess
        self._new.append(source)
        project = Project(id=source.id, name=source.name)
        return _placement(source, project, "this repository" if is_here else "new")

    def _same(self, source: KnownProject) -> Project | None:
        has_history = any(kind == "commit" for kind, _ in source.aliases)
        owners = [source.id]
        for alias in source.aliases:
            owner = self._projects.owner(alias)
            # Another repository may lie at the same path on this machine.
            is_other = alias[0] in ("path", "link") and has_history
            if owner and not (is_other and "commit" in dict(self._projects.aliases(owner))):
                owners.append(owner)
        return next(filter(None, map(self._projects.get, owners)), None)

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
