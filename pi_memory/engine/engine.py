"""One open store, seen from one place."""

import copy
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from pi_memory.engine import identity, kept_apart, registry, whereabouts
from pi_memory.engine.embedding import Embedding, Progress, no_progress
from pi_memory.engine.home import BACKUPS, STORE, find_home
from pi_memory.engine.kept import KeptStore
from pi_memory.engine.screen import Screen
from pi_memory.model.errors import BadInput, BadUsage
from pi_memory.model.limits import LABEL_CHARS, check_text
from pi_memory.model.scope import DEFAULT_PROFILE, LOCAL_RESOURCE, Place, Scope
from pi_memory.model.values import Clock, system_clock
from pi_memory.policy.files import load_policy
from pi_memory.store import precheck
from pi_memory.store.database import LOCK_SECONDS
from pi_memory.store.store import Store
from pi_memory.text.marks import TombstoneIndex
from pi_memory.text.secrets.scan import find_secrets
from pi_memory.workspace.git import Checkout
from pi_memory.workspace.paths import globs_from_root

PathLike = str | os.PathLike[str]


class Engine:
    """Holds no rules of its own. The packages above it are functions that take one."""

    def __init__(
        self,
        home: PathLike | None = None,
        cwd: PathLike | None = None,
        *,
        profile: str | None = None,
        resource: str | None = None,
        thread: str | None = None,
        clock: Clock = system_clock,
        download: bool = True,
        lock_seconds: float = LOCK_SECONDS,
        notify: Callable[[str], None] | None = None,
        progress: Progress = no_progress,
        kept: KeptStore | None = None,
    ) -> None:
        """With `kept`, it takes the store from there and leaves it open."""
        self.home = find_home(home)
        self.policy = load_policy(self.home)
        self.profile = _name(profile or os.environ.get("PI_MEMORY_PROFILE") or DEFAULT_PROFILE)
        self.resource = _name(resource or LOCAL_RESOURCE)
        self.thread = _name(thread) if thread else None
        self._cwd = _folder(cwd)
        # What git says of that folder, and the checkout whose project it is part of.
        self._found: Checkout | None = None
        self._checkout: Checkout | None = None
        # In a conversation, `notify` reaches a log and not the person.
        self._offers_link = thread is None
        self._follows_conversation = True
        self._fixed_project: str | None = None
        self.now = clock
        self.notify = notify or logging.getLogger("pi_memory").warning
        self.progress = progress
        self._download = download
        # The project that this checkout's aliases were last saved for.
        self._registered: str | None = None
        self._screen: tuple[str | None, Screen] | None = None
        self._kept = kept
        opened = kept.open if kept else Store
        self._use(opened(self.home / STORE, self.home / BACKUPS, lock_seconds))

    @property
    def checkout(self) -> Checkout:
        """The project's own: the folder may be a submodule, or somewhere a conversation went."""
        if self._checkout is None:
            known, found = self.store.projects, self._found or Checkout(self._cwd)
            self._found = found
            if self._follows_conversation and (root := self._conversation_root()):
                self._checkout = whereabouts.in_conversation(known, found, root)
            else:
                self._checkout = whereabouts.enclosing(known, found)
        return self._checkout

    @property
    def place(self) -> Place:
        """Reading it stores nothing: a new project is registered by its first write."""
        projects = self.store.projects
        project = self._fixed_project or identity.known_project(projects, self.checkout)
        if self._offers_link:
            self._offers_link = False
            self._offer_link(project)
        return Place(
            profile=self.profile,
            resource=self.resource,
            project=project or registry.new_project(projects, self.checkout).id,
            thread=self.thread,
            branch=self.checkout.branch,
            root=self.checkout.root,
            cwd=self.checkout.cwd,
        )

    @property
    def screen(self) -> Screen:
        """With today's tombstones."""
        state = self.store.tombstones.state()
        if self._screen is None or self._screen[0] != state:
            self._screen = (state, Screen(self.store.tombstones.all()))
        return self._screen[1]

    @property
    def tombstones(self) -> TombstoneIndex:
        return self.screen.tombstones

    def turns_kept_since(self, now: datetime | None = None) -> datetime:
        return (now or self.now()) - timedelta(days=self.policy.capture.turn_days)

    def scope_for(
        self,
        everywhere: bool = False,
        branch: str | None = None,
        paths: Sequence[str] = (),
        this_thread: bool = False,
    ) -> Scope:
        place = self.place
        if this_thread and place.thread is None:
            raise BadUsage("There is no thread to keep this to. Name one with --thread.")
        return replace(
            place.global_scope if everywhere else place.scope,
            branch=(branch or "").strip() or None,
            paths=globs_from_root(paths, place.root, place.cwd),
            thread=place.thread if this_thread else None,
        )

    @contextmanager
    def write(self, *, embeds: bool = False) -> Iterator[None]:
        """A transaction in which this project exists. With `embeds`, records may get new text."""
        if self._registered is None:
            _ = self.place  # ask git before taking the lock
        try:
            with self.embedding.kept_up() if embeds else nullcontext(), self.store.write():
                self._register()
                yield
        except BaseException:
            self._registered = None
            raise

    def lock_timeout(self, seconds: float) -> AbstractContextManager[None]:
        return self.store.db.lock_timeout(seconds)

    def at(self, *, cwd: PathLike | None = None, thread: str | None = None) -> Self:
        """The same store, seen from another folder or conversation.

        A folder that is named is taken as it is. A conversation is joined in its own project.
        """
        other = copy.copy(self)
        other._registered, other._offers_link = None, False
        if thread is not None:
            other.thread = _name(thread)
        if cwd is not None:
            other._cwd, other._found, other._checkout = _folder(cwd), None, None
            other._follows_conversation = thread is not None
        elif other.thread != self.thread:
            other._checkout = self._checkout_of(other._conversation_root())
        return other

    def within(self, scope: Scope, root: Path, thread: str) -> Self:
        """As another conversation saw the store. Its folder may be gone by now."""
        other = self.at(cwd=root if root.is_dir() else self.home)
        other.profile, other.resource, other.thread = scope.profile, scope.resource, thread
        if self.store.projects.get(scope.project or "") or not root.is_dir():
            other._fixed_project = scope.project
        return other

    def stand_alone(self) -> None:
        """Take the folder for a project itself, though it may lie within another."""
        self._checkout = self._found = self._found or Checkout(self._cwd)
        self._registered, self._offers_link = None, False

    def over(self, store: Store) -> Self:
        """The same place and policy over another store, such as a backup."""
        other = self.at()
        other._checkout = self.checkout
        other._use(store)
        return other

    def close(self) -> None:
        if not (self._kept and self._kept.holds(self.store)):
            self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _register(self) -> None:
        # Looked up each time: another process may have linked the project, or restored the store.
        projects = self.store.projects
        if self._fixed_project:
            return
        project = identity.known_project(projects, self.checkout)
        if project and project == self._registered:
            return
        if project is None:
            other = kept_apart.resembled(self.store, self.checkout, None)
            projects.add(new := registry.new_project(projects, self.checkout))
            kept_apart.note(self.store, project := new.id, other)
        registry.learn(projects, project, self.checkout)
        self._registered = project

    def _conversation_root(self) -> Path | None:
        if self.thread in (None, whereabouts.UNNAMED):
            return None
        return precheck.root_of(self.store.db.rows, self.thread or "")

    def _checkout_of(self, root: Path | None) -> Checkout:
        """This engine's own, unless the conversation at `root` is in another project."""
        own, known = self.checkout, self.store.projects
        there = own.other(root) if root and root != own.root else None
        if there and identity.known_project(known, there) != identity.known_project(known, own):
            return whereabouts.enclosing(known, there)
        return own

    def _offer_link(self, project: str | None) -> None:
        """Until the project has records of its own."""
        other = kept_apart.resembled(self.store, self.checkout, project)
        if other and project and other == kept_apart.noted(self.store, project):
            other = None if self.store.records.count(project=project) else other
        if line := kept_apart.offer(self.store, other):
            self.notify(line)

    def _use(self, store: Store) -> None:
        self.store = store
        self._screen = None
        store.turns.kept_since = self.turns_kept_since
        self.embedding = Embedding(
            store,
            self.policy.embedding.model,
            download=self._download,
            notify=self.notify,
            progress=self.progress,
        )


def _folder(cwd: PathLike | None) -> Path:
    try:
        folder = Path(cwd) if cwd else Path.cwd()
    except FileNotFoundError:
        raise BadInput("The working directory no longer exists. Change to one that does.") from None
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Name the folder of your project.")
    return folder.resolve()


def _name(name: str) -> str:
    check_text(name, LABEL_CHARS, "name of a profile, resource or thread")
    if find_secrets(name):
        raise BadInput("A profile, resource or thread name looks like a secret. Use another.")
    return name
