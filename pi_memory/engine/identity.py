"""Which project a checkout is. The strongest evidence decides.

In order: the clone itself, a person's link, its address, its history and its path. A weaker sign
never joins checkouts that a stronger one tells apart.
"""

from collections.abc import Iterator
from pathlib import Path

from pi_memory.model.values import encodable
from pi_memory.store.aliases import Alias, Aliases, Seen, address_alias
from pi_memory.workspace.git import Checkout


def known_project(known: Aliases, checkout: Checkout) -> str | None:
    if not checkout.is_git:
        return folder_project(known, checkout.path)
    address, seen = checkout.address, last_seen(known, checkout)
    if seen and address in (None, seen.address):
        return seen.project
    if linked := _linked(known, checkout):
        return linked
    if address is None:
        return _without_address(known, checkout)
    seen = seen or unstamped(known, checkout)
    owner = known.owner(address_alias(address))
    if owner and (
        (seen and seen.project == owner) or address in addresses_now(known, owner, checkout)
    ):
        return owner
    if seen and _takes_along(known, seen, checkout):
        return seen.project
    return _forked_from(known, checkout, address) or _grown_from_folder(known, checkout)


def folder_project(known: Aliases, folder: Path) -> str | None:
    """The project of a plain folder. One that stands where a repository was is not that one."""
    path = encodable(folder)
    if project := known.owner(Seen("", "", None, path).alias):
        return project
    linked = known.owner(("link", path))
    project = linked or known.owner(("path", path))
    if project is None or _seen_at(known, project, path):
        return None
    return project if linked or not _is_repository(known, project) else None


def kept_apart_from(known: Aliases, checkout: Checkout, project: str | None) -> str | None:
    """Another project that weaker evidence would have taken this checkout for."""
    seen, address, oldest = last_seen(known, checkout), checkout.address, checkout.oldest_commit
    found = (
        seen and seen.project,
        address and known.owner(address_alias(address)),
        *(known.with_commit(oldest) if oldest else ()),
        known.owner(path_alias(checkout)),
    )
    return next((it for it in found if it and it != project and known.holds_memory(it)), None)


def last_seen(known: Aliases, checkout: Checkout) -> Seen | None:
    return next(iter(known.sightings(checkout.stamp)), None) if checkout.stamp else None


def aliases_of(checkout: Checkout) -> Iterator[Alias]:
    if checkout.remote:
        yield "remote", checkout.remote
    if checkout.root_commit:
        yield "commit", checkout.root_commit
    yield path_alias(checkout)


def link_alias(checkout: Checkout) -> Alias:
    return "link", encodable(checkout.path)


def path_alias(checkout: Checkout) -> Alias:
    return "path", encodable(checkout.path)


def name_in(address: str) -> str:
    """A fork has the name of the original, under another owner or on another host."""
    return address.rpartition("/")[2].lower()


def owner_in(address: str) -> str:
    return address.rpartition("/")[0]


def _linked(known: Aliases, checkout: Checkout) -> str | None:
    """A link holds for a new clone of what was linked, but not for whatever takes its path."""
    alias = link_alias(checkout)
    if (project := known.owner(alias)) is None:
        return None
    there = _seen_at(known, project, alias[1])

    def is_same(seen: Seen) -> bool:
        if not seen.stamp:
            return not checkout.cloned_from
        if seen.stamp == checkout.stamp:
            return True
        if seen.address and checkout.address:
            return seen.address == checkout.address
        return _shares_history(known, project, checkout)

    return project if not there or any(map(is_same, there)) else None


def unstamped(known: Aliases, checkout: Checkout) -> Seen | None:
    """An import or an earlier release knew the checkout at this path, but not by its stamp."""
    path = encodable(checkout.path)
    project = known.owner(("path", path))
    if project is None or not checkout.is_git or _seen_at(known, project, path):
        return None
    addresses = known.addresses(project)
    if checkout.address in addresses:
        return Seen(project, "", checkout.address, path)
    if addresses and checkout.address and checkout.first_address == checkout.address:
        return None  # it was cloned from there, so its remote was not renamed
    if _is_repository(known, project) and not _shares_history(known, project, checkout):
        return None
    return Seen(project, "", addresses[-1] if addresses else None, path)


def _takes_along(known: Aliases, seen: Seen, checkout: Checkout) -> bool:
    """Whether a clone whose remote has changed stays in its project, or has become another.

    The project goes with its first checkout. Any later one may be a starter's second copy.
    """
    name = name_in(checkout.address or "")
    addresses = addresses_now(known, seen.project, checkout)
    if not addresses or name in map(name_in, addresses):
        return True
    first = next(iter(_checkouts(known, seen.project)), seen)
    if (first.stamp or first.path) == (seen.stamp or seen.path):
        return True
    # With the earlier ones gone, this is the first, unless it never had their remote.
    heir = _first_at_hand(known, seen.project, checkout)
    return seen.address in addresses and (heir is None or heir[1].stamp == checkout.stamp)


def _forked_from(known: Aliases, checkout: Checkout, address: str) -> str | None:
    """A project that has the same history, and no address that says it is another."""
    name, upstream = name_in(address), checkout.upstream
    if upstream and (project := known.owner(address_alias(upstream))):
        addresses = addresses_now(known, project, checkout)
        if upstream in addresses and {*map(name_in, addresses)} <= {name, name_in(upstream)}:
            return project
    oldest = checkout.oldest_commit
    sharing = known.with_commit(oldest) if oldest else []
    without_address = []
    for project in dict.fromkeys((*sharing, *known.with_address_ending(name))):
        addresses = addresses_now(known, project, checkout)
        if name in map(name_in, addresses) and _shares_history(known, project, checkout):
            return project
        without_address += [project] if not addresses else []
    return without_address[0] if len(without_address) == 1 else None


def _without_address(known: Aliases, checkout: Checkout) -> str | None:
    """What it was cloned from stands in for its address."""
    if seen := unstamped(known, checkout):
        return seen.project
    source, oldest = checkout.source, checkout.oldest_commit
    if isinstance(source, Checkout) and source.is_git:
        if seen := last_seen(known, source) or unstamped(known, source):
            return seen.project
        source = source.address or source
    if isinstance(source, str):
        owner = known.owner(address_alias(source))
        if owner and source in addresses_now(known, owner, checkout):
            return owner
    before = known.owner(path_alias(checkout))
    sharing = known.with_commit(oldest) if oldest else []
    if before and (before in sharing or _shares_history(known, before, checkout)):
        sharing = [before]
    fitting = [it for it in sharing if not (source and addresses_now(known, it, checkout))]
    return fitting[0] if len(fitting) == 1 else _grown_from_folder(known, checkout)


def _grown_from_folder(known: Aliases, checkout: Checkout) -> str | None:
    """`git init` makes a folder a repository. A clone only takes its place."""
    project = known.owner(path_alias(checkout))
    if project is None or checkout.cloned_from or _is_repository(known, project):
        return None
    return project


def addresses_now(known: Aliases, project: str, asker: Checkout) -> list[str]:
    """The project's addresses, with a change that its first checkout has not reported yet."""
    addresses = known.addresses(project)
    seen, first = _first_at_hand(known, project, asker) or (None, None)
    if not (seen and first and first.address) or first.stamp == asker.stamp:
        return addresses
    if first.address == seen.address or known.owner(address_alias(first.address)):
        return addresses
    left = {name_in(seen.address or "")} - {name_in(first.address)}
    return [*(it for it in addresses if name_in(it) not in left), first.address]


def _first_at_hand(known: Aliases, project: str, asker: Checkout) -> tuple[Seen, Checkout] | None:
    """The project's first checkout that is still where it was seen."""
    for seen in _checkouts(known, project):
        if seen.stamp == asker.stamp:
            return seen, asker
        there = asker if seen.path == encodable(asker.path) else asker.other(Path(seen.path))
        if there is None or not there.is_git or encodable(there.path) != seen.path:
            continue
        if there.stamp == seen.stamp or (not seen.stamp and unstamped(known, there)):
            return seen, there
    return None


def _checkouts(known: Aliases, project: str) -> list[Seen]:
    """Those that are known only by their path are the oldest."""
    stamped, addresses = known.checkouts(project), known.addresses(project)
    paths = {seen.path for seen in stamped}
    address = addresses[-1] if addresses else None
    older = (path for path in known.values(project, "path") if path not in paths)
    return [*(Seen(project, "", address, path) for path in older), *stamped]


def _seen_at(known: Aliases, project: str, path: str) -> list[Seen]:
    return [seen for seen in known.checkouts(project) if seen.path == path]


def _is_repository(known: Aliases, project: str) -> bool:
    return bool(known.commits(project) or known.addresses(project))


def _shares_history(known: Aliases, project: str, checkout: Checkout) -> bool:
    commits = known.commits(project)
    if checkout.oldest_commit in commits or any(map(checkout.has_commit, commits)):
        return True
    # A shallow clone lacks the first commit, but a full one has the commit where it ends.
    others = (checkout.other(Path(seen.path)) for seen in known.checkouts(project))
    stamps = {seen.stamp for seen in known.checkouts(project)}
    cutoff = checkout.oldest_commit if checkout.is_shallow else None
    return bool(
        cutoff and any(it and it.stamp in stamps and it.has_commit(cutoff) for it in others)
    )
