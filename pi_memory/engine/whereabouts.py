"""Whose project a folder is part of, and which one a conversation is in. It needs no SQLAlchemy."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from pi_memory.engine.identity import folder_project, known_project
from pi_memory.model.values import encodable
from pi_memory.store.aliases import Aliases, Seen
from pi_memory.workspace.git import Checkout

# The thread of a hook whose host names none. It stands for many conversations.
UNNAMED = "unnamed"


def enclosing(known: Aliases, checkout: Checkout) -> Checkout:
    """A submodule or a plain folder is part of the project around it, unless it is one itself."""
    if checkout.is_git:
        outer = checkout.superproject
        if outer is None or _stands_alone(known, checkout):
            return checkout
        return enclosing(known, outer).entered_at(checkout.cwd)
    above = (it for it in checkout.root.parents if folder_project(known, it) and not is_shared(it))
    folder = next(above, None)
    if folder is None or _stands_alone(known, checkout):
        return checkout
    return enclosing(known, Checkout(folder)).entered_at(checkout.cwd)


def in_conversation(known: Aliases, checkout: Checkout, root: Path) -> Checkout:
    """The checkout of a conversation that was at `root`, and is now in `checkout`.

    It keeps its project unless it has gone to another repository, or to another known project.
    """
    if checkout.root == root:
        return checkout
    here = enclosing(known, checkout)
    if here.root == root or (earlier := checkout.other(root)) is None or earlier.root != root:
        return here
    inside = here.root.is_relative_to(root) and not is_shared(root)
    is_known = known_project(known, here) is not None
    if not here.is_git:
        stays = inside or not is_known
    else:
        stays = inside and earlier.is_git and (not is_known or here.superproject is not None)
    return enclosing(known, earlier).entered_at(checkout.cwd) if stays else here


def project_at(known: Aliases, folder: Path) -> tuple[str, Path] | None:
    """The known project that a folder is part of, and its root."""
    checkout = enclosing(known, Checkout(folder))
    project = known_project(known, checkout)
    return (project, checkout.root) if project else None


def _stands_alone(known: Aliases, checkout: Checkout) -> bool:
    """An earlier release made a project of every folder that it ran in, with memory or not."""
    if (project := known_project(known, checkout)) is None:
        return False
    path = encodable(checkout.path)
    seen = Seen(project, checkout.stamp, checkout.address, path)
    chosen = project in (known.owner(seen.alias), known.owner(("link", path)))
    return chosen or known.holds_memory(project)


def is_shared(folder: Path) -> bool:
    """The home folder, one above it or one such as /tmp holds things that are not related."""
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 - Path.home may raise
    with suppress(OSError):
        return home.is_relative_to(folder) or bool(folder.stat().st_mode & stat.S_ISVTX)
    return False
