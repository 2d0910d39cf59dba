"""One project's view of a Hindsight server: its banks, its tags and a client."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Self

from msgspec import Struct

from pi_memory.engine import Engine, identity
from pi_memory.hindsight.api.client import Client, bank_path, check_bank
from pi_memory.hindsight.api.waits import Waits
from pi_memory.hindsight.errors import NotConfigured
from pi_memory.hindsight.names import digest, session_key
from pi_memory.hindsight.settings.consent import configuration
from pi_memory.hindsight.settings.schema import PROJECT_BANK, Settings
from pi_memory.model.scope import DEFAULT_PROFILE, LOCAL_RESOURCE, Scope
from pi_memory.model.sync import Link, SyncJob, SyncTarget
from pi_memory.store.sync.jobs import Selection

_BY_COMMIT = "repo:repo-"


class Bank(Struct, frozen=True, kw_only=True):
    """A bank, and the part of it that holds one scope. A bank may be shared by several."""

    id: str
    scope: Scope
    # Each marks the scope, and all are written. Any one is enough for a match.
    tags: tuple[str, ...]
    # pi-hindsight's tag for the checkout, so that what it retained is still found.
    former_tags: tuple[str, ...] = ()

    @property
    def is_global(self) -> bool:
        return self.scope.project is None

    @property
    def matching(self) -> list[str]:
        return list(dict.fromkeys((*self.tags, *self.former_tags)))

    def owns(self, tags: Iterable[str]) -> bool:
        """A first commit in common counts for nothing between remotes of different names."""
        theirs = set(tags)
        shared = theirs.intersection(self.matching)
        if not all(tag.startswith(_BY_COMMIT) for tag in shared):
            return True
        ours, others = _remote_names(self.tags), _remote_names(theirs)
        return bool(shared) and not (ours and others and ours.isdisjoint(others))


def _remote_names(tags: Iterable[str]) -> set[str]:
    named = (tag for tag in tags if tag.startswith("repo:") and not tag.startswith(_BY_COMMIT))
    return {tag.rpartition("-")[0] for tag in named}


def connect(engine: Engine) -> "Connection":
    found = configuration(engine)
    if found.off:
        raise NotConfigured(found.off)
    return Connection(engine, found.settings)


class Connection:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self.engine = engine
        self.settings = settings
        self.place = engine.place
        waits = Waits(engine.home, settings.url, engine.now)
        self.client = Client(settings.url, settings.api_key, settings.timeout_ms / 1000, waits)

    @cached_property
    def project_bank(self) -> Bank | None:
        settings = self.settings
        if not settings.project_enabled:
            return None
        if settings.derive == "manual" and not settings.project_bank:
            raise NotConfigured(f"banks.project.derive is manual. Set {PROJECT_BANK}.")
        key = self._path_key(str(self.place.cwd)) if settings.derive == "cwd" else self.repo_key
        return self._part_for_project(settings.project_bank or f"pi-project-{key}")

    @cached_property
    def global_bank(self) -> Bank | None:
        settings = self.settings
        if not (settings.global_enabled and settings.global_bank):
            return None
        tag = f"scope:global:{digest(self._owner, 12)}" if self._owner else "scope:global"
        return Bank(id=check_bank(settings.global_bank), scope=self.place.global_scope, tags=(tag,))

    @property
    def banks(self) -> list[Bank]:
        return [bank for bank in (self.project_bank, self.global_bank) if bank]

    @property
    def repo_key(self) -> str:
        return self._repo_keys[0]

    def bank(self, name: str | None = None) -> Bank:
        """The bank that a tool names: `project`, `global` or an id."""
        if name in ("global", "user"):
            if not self.global_bank:
                raise NotConfigured(
                    "The global bank is off. Run `pi-memory hindsight init --global-bank ID`."
                )
            return self.global_bank
        if name in (None, "project"):
            if not self.project_bank:
                raise NotConfigured(
                    "The project bank is off. "
                    "Run `pi-memory hindsight config banks.project.enabled true`."
                )
            return self.project_bank
        known = next((bank for bank in self.banks if bank.id == name), None)
        return known or self._part_for_project(name or "")

    def exists(self, bank: Bank) -> bool:
        """A bank exists from its first write."""
        return self.client.find("GET", bank_path(bank.id, "tags"), params={"limit": 1}) is not None

    def target(self, bank: Bank) -> SyncTarget:
        return SyncTarget(scope=bank.scope, server=self.settings.url, bank=bank.id)

    def aim(self) -> None:
        """Tell the store where records go, so that each patch queues its own."""
        sync, engine = self.engine.store.sync, self.engine
        for target in map(self.target, self.banks):
            if target not in sync.aims_at(target.scope):
                with engine.write():
                    sync.aim(target, engine.now())
        if not self.project_bank and sync.aims_at(self.place.scope):
            with engine.write():
                sync.stop(self.place.scope)

    def reach(self, document_id: str | None = None) -> Selection:
        global_id = self.global_bank.id if self.global_bank else None
        jobs = self.engine.store.sync.jobs
        return jobs.within_reach(self.place, self.settings.url, global_id, document_id)

    def unchecked(self) -> list[Link]:
        """The documents within reach that a purge has yet to be carried into."""
        global_id = self.global_bank.id if self.global_bank else None
        return [
            link
            for link in self.engine.store.sync.unchecked(self.place)
            if link.server == self.settings.url and (link.scope.project or link.bank == global_id)
        ]

    def sent(self, bank: Bank, prefix: str) -> set[str]:
        """The ids that start so, of the documents sent or queued from here. It opens no socket."""
        sync, here = self.engine.store.sync, (bank.scope.shelf, self.settings.url, bank.id)
        rows: list[Link | SyncJob] = [
            *sync.links.starting(prefix),
            *sync.jobs.waiting_under(prefix),
        ]
        return {it.document_id for it in rows if (it.scope.shelf, it.server, it.bank) == here}

    def observation_scopes(self, bank: Bank) -> list[list[str]] | None:
        if not self.settings.observations:
            return None
        if bank.is_global:
            return [list(bank.tags)]
        values = {
            "repoKey": self.repo_key,
            "sessionId": session_key(self.place.thread or ""),
            "cwdHash": digest(str(self.place.cwd), 12),
            "projectBankId": self.project_bank.id if self.project_bank else bank.id,
            "bankId": bank.id,
        }
        return [
            [re.sub(r"\{(\w+)\}", lambda it: values.get(it[1], it[0]), tag) for tag in scope]
            for scope in self.settings.observation_scopes
        ] or None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()

    def _part_for_project(self, bank_id: str) -> Bank:
        return Bank(
            id=check_bank(bank_id),
            scope=self.place.scope,
            tags=tuple(f"repo:{key}" for key in self._repo_keys),
            former_tags=(f"repo:{self._path_key(str(self.place.root))}",),
        )

    @cached_property
    def _repo_keys(self) -> list[str]:
        """The same in every clone: from the remote, then the root commit, and only else the path.

        Earlier remotes count too, so that a renamed repository still finds its documents.
        """
        checkout = self.engine.checkout
        known = self.engine.store.projects.aliases(self.place.project)
        remotes = [checkout.remote, *(value for kind, value in known if kind == "remote")]
        commits: list[str | None] = [value for kind, value in known if kind == "commit"]
        commits = commits or [checkout.root_commit]
        keys = [self._key(remote.rpartition("/")[2], remote) for remote in remotes if remote]
        keys += [self._key("repo", commit) for commit in commits if commit]
        return list(dict.fromkeys(keys)) or [self._path_key(identity.link_alias(checkout)[1])]

    def _path_key(self, path: str) -> str:
        return self._key(re.split(r"[/\\]", path)[-1], path)

    def _key(self, name: str, source: str) -> str:
        slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:48] or "repo"
        return f"{slug}-{digest(source + self._owner, 12)}"

    @property
    def _owner(self) -> str:
        """Keeps other profiles and resources apart from the usual ones."""
        owner = (self.place.profile, self.place.resource)
        return "" if owner == (DEFAULT_PROFILE, LOCAL_RESOURCE) else "\n" + "\n".join(owner)
