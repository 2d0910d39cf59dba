"""Which project a checkout is."""

import hashlib
from collections.abc import Iterator

from pi_memory.model.scope import Project
from pi_memory.model.values import encodable
from pi_memory.store.projects import Alias, Projects
from pi_memory.workspace.git import Checkout


def known_project(projects: Projects, checkout: Checkout) -> str | None:
    """Try a person's link, then the remote, the root commit and the path."""
    if linked := projects.owner(link_alias(checkout)):
        return linked
    for alias in aliases_of(checkout):
        owner = projects.owner(alias)
        if owner and (alias[0] != "path" or _same_history(projects, owner, checkout)):
            return owner
    return None


def new_project(projects: Projects, checkout: Checkout) -> Project:
    """The id depends on the checkout alone, so processes that start together agree on it."""
    seed = ":".join(next(aliases_of(checkout)))
    while True:
        seed = hashlib.sha256(seed.encode()).hexdigest()
        if projects.get(project_id := f"prj_{seed[:12]}") is None:
            return Project(id=project_id, name=encodable(checkout.path.name) or "root")


def learn(projects: Projects, project: str, checkout: Checkout) -> None:
    """Remember the checkout's present aliases, so that the project survives losing one."""
    has_commit = any(kind == "commit" for kind, _ in projects.aliases(project))
    settled = has_commit and checkout.remote and projects.owner(("remote", checkout.remote))
    # Finding the root commit walks the whole history, so a settled project skips it.
    present = [_path_alias(checkout)] if settled else aliases_of(checkout)
    projects.set_aliases(
        project,
        [
            alias
            for alias in present
            if (owner := projects.owner(alias)) is None or (alias[0] == "path" and owner != project)
        ],
    )


def aliases_of(checkout: Checkout) -> Iterator[Alias]:
    if checkout.remote:
        yield "remote", checkout.remote
    if checkout.root_commit:
        yield "commit", checkout.root_commit
    yield _path_alias(checkout)


def link_alias(checkout: Checkout) -> Alias:
    return "link", _path_alias(checkout)[1]


def _path_alias(checkout: Checkout) -> Alias:
    return "path", encodable(checkout.path)


def _same_history(projects: Projects, project: str, checkout: Checkout) -> bool:
    """False when an unrelated repository has taken over the project's old path."""
    commits = [value for kind, value in projects.aliases(project) if kind == "commit"]
    return not commits or not checkout.is_git or any(map(checkout.has_commit, commits))
