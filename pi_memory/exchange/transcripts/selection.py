"""Which transcripts an import takes: a file, those in a folder, or all of this project's."""

import os
from functools import cache
from pathlib import Path

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.engine.identity import aliases_of, known_project
from pi_memory.engine.screen import storable
from pi_memory.exchange.transcripts.discovery import host_folders, transcript_files
from pi_memory.exchange.transcripts.transcript import Transcript, open_transcript
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.values import encodable
from pi_memory.workspace.git import Checkout, normalise_remote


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
    whose = cache(lambda cwd, remote: _is_ours(engine, cwd, remote))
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


def _is_ours(engine: Engine, cwd: str | None, remote: str | None) -> bool | None:
    """None when nothing tells, as for a transcript that was written on another machine."""
    here, projects = engine.checkout, engine.store.projects
    project = engine.place.project
    named = normalise_remote(remote) if remote else None
    if named and (named == here.remote or projects.owner(("remote", named)) == project):
        return True
    folder = Path(cwd) if cwd and cwd.isprintable() else None
    if folder is None or not folder.is_absolute():
        return None
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        # The checkout has moved since, or the folder within it is gone.
        owners = (projects.owner(("path", str(path))) for path in (folder, *folder.parents))
        inside = here.is_git and folder.is_relative_to(here.root)
        owner = project if inside else next(filter(None, owners), None)
        return owner == project if owner else (False if named and here.remote else None)
    there = Checkout(folder)
    if owner := known_project(projects, there):
        return owner == project
    return bool(set(aliases_of(there)) & set(aliases_of(here)))
