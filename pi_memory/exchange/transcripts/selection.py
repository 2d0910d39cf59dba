"""Which transcripts an import takes: a file, those in a folder, or all of this project's."""

import os
from functools import cache
from pathlib import Path

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.engine.identity import known_project, name_in
from pi_memory.engine.screen import storable
from pi_memory.engine.whereabouts import enclosing, is_shared
from pi_memory.exchange.transcripts.discovery import host_folders, transcript_files
from pi_memory.exchange.transcripts.transcript import Transcript, open_transcript
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.values import encodable
from pi_memory.store.aliases import Aliases
from pi_memory.workspace.git import Checkout, GitFailed, normalise_remote


class Skipped(Struct, frozen=True):
    path: str
    reason: str


class Selection(Struct, frozen=True, kw_only=True):
    transcripts: list[Transcript]
    skipped: list[Skipped]


def find_transcripts(engine: Engine, path: Path | None) -> Selection:
    """With no path, look where each host keeps its own. A file that is named is always taken."""
    if path and not path.is_dir():
        return Selection(transcripts=[open_transcript(path)], skipped=[])
    folders = [path] if path else host_folders(engine.checkout.root)
    whose = cache(lambda cwd, remote: is_ours(engine, cwd, remote))
    opened, skipped = [], []
    for file in transcript_files(*folders):
        try:
            transcript = open_transcript(file)
        except (BadInput, NotFound) as error:
            # The hosts' folders hold every project, and a file with no header names none.
            skipped += [Skipped(encodable(file), str(error))] if path else []
            continue
        if not transcript.subagent:
            opened.append((transcript, whose(transcript.cwd, transcript.remote)))
    # Beside this project's own, a transcript from a folder that is gone is another project's.
    mixed = any(ours for _, ours in opened)
    found = []
    for transcript, ours in opened:
        if ours or (path and ours is None and not (mixed and transcript.cwd)):
            found.append(transcript)
        elif path:
            reason = f"It is from {transcript.cwd}, not this project. To take it, name the file."
            skipped.append(Skipped(encodable(transcript.path), storable(reason)))
    return Selection(transcripts=found, skipped=skipped)


def is_ours(engine: Engine, cwd: str | None, remote: str | None = None) -> bool | None:
    """Whether a transcript with this folder and remote is of this project.

    None when nothing tells, as for one that was written on another machine.
    """
    here, known, project = engine.checkout, engine.store.projects, engine.place.project
    named = normalise_remote(remote) if remote else None
    addresses = [it for it in (here.address, *known.addresses(project)) if it]
    if named in addresses:
        return True
    # The remote outranks the folder, which another repository may have had at the time.
    left = named and known.owner(("remote", named)) == project
    if named and addresses and not left and name_in(named) not in map(name_in, addresses):
        return False
    folder = Path(cwd) if cwd and cwd.isprintable() else None
    if folder is None or not folder.is_absolute():
        return True if left else None
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        # The checkout has moved since, or the folder within it is gone.
        owner = _last_owner(known, folder, here, project)
        return owner == project if owner else (bool(left) if named and here.remote else None)
    try:
        there = enclosing(known, Checkout(folder))
        if owner := known_project(known, there):
            return owner == project
        # Against a known project, that was the test. A new one has only its checkout to show.
        return known_project(known, here) is None and _will_be_one(here, there)
    except GitFailed:
        return False


def _last_owner(known: Aliases, folder: Path, here: Checkout, project: str) -> str | None:
    for above in (folder, *folder.parents):
        if above != folder and is_shared(above):
            return None
        if owner := project if above == here.root else known.owner(("path", str(above))):
            return owner
    return None


def _will_be_one(here: Checkout, there: Checkout) -> bool:
    """For two checkouts that no project knows yet."""
    if not there.is_git:
        inside = here.root in there.root.parents and not is_shared(here.root)
        return not here.is_git and (inside or here.root == there.root)
    if here.stamp == there.stamp or (here.address and here.address == there.address):
        return True
    if here.address and there.address and name_in(here.address) != name_in(there.address):
        return here.upstream == there.address or there.upstream == here.address
    return here.oldest_commit is not None and here.oldest_commit == there.oldest_commit
