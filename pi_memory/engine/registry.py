"""Stores what a checkout shows of its project, so that it is found again when that changes."""

import hashlib

from pi_memory.engine import identity
from pi_memory.engine.identity import name_in, owner_in
from pi_memory.model.scope import Project
from pi_memory.model.values import encodable
from pi_memory.store.aliases import Aliases, Seen, address_alias, shared_alias
from pi_memory.store.projects import Projects
from pi_memory.workspace.git import Checkout


def new_project(projects: Projects, checkout: Checkout) -> Project:
    """The id depends on the checkout alone, so processes that start together agree on it."""
    seed = ":".join(next(identity.aliases_of(checkout)))
    while True:
        seed = hashlib.sha256(seed.encode()).hexdigest()
        if projects.get(project_id := f"prj_{seed[:12]}") is None:
            return Project(id=project_id, name=encodable(checkout.path.name) or "root")


def learn(known: Aliases, project: str, checkout: Checkout) -> None:
    before = identity.last_seen(known, checkout) or identity.unstamped(known, checkout)
    path = identity.path_alias(checkout)
    # A clone that has lost its remote is still the one that had it.
    address = checkout.address or (before.address if before and before.stamp else None)
    now = Seen(project, checkout.stamp, address, path[1])
    is_new = known.owner(now.alias) != project
    settled = bool(address) and known.owner(address_alias(address or "")) == project
    if is_new and checkout.address:
        _learn_address(known, project, checkout, before)
    if known.owner(path) != project:
        known.set_aliases(project, [path])
    if is_new:
        _learn_checkout(known, now, before)
    # Finding the oldest commit walks the whole history, so it is done only when it tells more.
    kinds = {kind for kind, _ in known.aliases(project)}
    enough = {"commit", "history", "cutoff"} if checkout.is_shallow else {"commit", "history"}
    if not kinds & enough or (is_new and not settled):
        _learn_history(known, project, checkout)


def _learn_address(known: Aliases, project: str, checkout: Checkout, before: Seen | None) -> None:
    address = checkout.address or ""
    alias, former = address_alias(address), ("former", address)
    owner, addresses = known.owner(alias), known.addresses(project)
    if owner == project:
        if before and before.stamp and before.address != address:
            known.drop_aliases(project, [former])
        return
    if owner and address in identity.addresses_now(known, owner, checkout):
        return  # a person split this checkout off, and the other clones stay where they are
    known.drop_aliases(owner or project, [former])
    known.set_aliases(project, [alias, *([("accepted", address)] if addresses else [])])
    old = before.address if before and before.project == project else None
    if before and old and name_in(old) != name_in(address):
        left = [it for it in addresses if name_in(it) == name_in(old)]
        known.set_aliases(project, [("former", it) for it in left])
        # Under the same owner it was likely renamed, and its other clones still reach it.
        if owner_in(old) != owner_in(address):
            for seen in known.checkouts(project):
                if seen.address in left and seen.stamp != before.stamp:
                    known.drop_aliases(project, [seen.alias, ("path", seen.path)])


def _learn_checkout(known: Aliases, now: Seen, before: Seen | None) -> None:
    """It takes the rank of the checkout that it was, or replaces, at its path."""
    if before and before.stamp and before.project != now.project:
        for seen in known.sightings(now.stamp):
            known.drop_aliases(seen.project, [seen.alias, ("path", seen.path)])

    def updated(seen: Seen) -> Seen:
        if seen.path == now.path and (seen.address == now.address or not seen.stamp):
            return now
        return now._replace(path=seen.path) if now.stamp and seen.stamp == now.stamp else seen

    earlier = known.checkouts(now.project)
    oldest = known.values(now.project, "path")[0] == now.path
    first = [now] if oldest and now.path not in {seen.path for seen in earlier} else []
    known.drop_aliases(now.project, [seen.alias for seen in earlier])
    ranked = dict.fromkeys((*first, *map(updated, earlier), now))
    known.set_aliases(now.project, [seen.alias for seen in ranked])


def _learn_history(known: Aliases, project: str, checkout: Checkout) -> None:
    if (commit := checkout.oldest_commit) is None:
        return
    owner = known.owner(("commit", commit))
    if checkout.is_shallow:
        known.set_aliases(project, [shared_alias("cutoff", commit, project)])
    elif owner != project:
        alias = shared_alias("history", commit, project) if owner else ("commit", commit)
        known.set_aliases(project, [alias])
