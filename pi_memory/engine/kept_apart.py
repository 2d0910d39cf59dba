"""Tells a person when a checkout was kept apart from a project that it resembles."""

from pi_memory.engine import identity
from pi_memory.store.store import Store
from pi_memory.workspace.git import Checkout


def resembled(store: Store, checkout: Checkout, project: str | None) -> str | None:
    """The project to offer. `project` is the checkout's own, if it has one yet."""
    seen = identity.last_seen(store.projects, checkout)
    if project is None or (seen and seen.project != project):
        return identity.kept_apart_from(store.projects, checkout, project)
    return noted(store, project)


def noted(store: Store, project: str) -> str | None:
    return store.meta.get(_key(project))


def note(store: Store, project: str, other: str | None) -> None:
    """Once the checkout is registered, nothing else shows what it resembled."""
    store.meta.set(_key(project), other)


def offer(store: Store, other: str | None) -> str | None:
    if (found := store.projects.get(other) if other else None) is None:
        return None
    where = store.projects.addresses(found.id)[-1:] or store.projects.values(found.id, "path")[:1]
    return (
        f"This checkout does not share the memory of {''.join(where) or found.name}. "
        f"If they are one project, run `pi-memory project link {found.id}`."
    )


def _key(project: str) -> str:
    return f"kept_apart:{project}"
