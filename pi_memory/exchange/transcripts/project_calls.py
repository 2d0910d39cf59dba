"""The latest tool calls of this project that were made on the record, in every host."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import storable
from pi_memory.engine.whereabouts import enclosing
from pi_memory.exchange.transcripts.forks import ancestors
from pi_memory.exchange.transcripts.selection import find_transcripts, is_ours
from pi_memory.exchange.transcripts.tool_calls import PastCall, newest_calls
from pi_memory.exchange.transcripts.transcript import Transcript, open_transcript
from pi_memory.model.conversation import Conversation, PauseReason
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.retain.capture.arrivals import aware
from pi_memory.retain.capture.turns import off_record
from pi_memory.workspace.git import Checkout, GitFailed


def project_calls(engine: Engine, most: int) -> Iterator[tuple[PastCall, Path]]:
    """Of the newest `most`, newest first. Each comes with the root of the worktree it ran in."""
    found = [*find_transcripts(engine, None).transcripts, *_heard(engine)]
    files = {it.path.resolve(): it for it in found}.values()
    sources = cache(lambda name: _Source(engine, [it for it in files if it.conversation == name]))
    roots = cache(lambda folder, remote, start: _root(engine, folder, remote, start))
    for call in newest_calls(files, most):
        source = sources(call.conversation)
        folder = call.folder or source.start
        remote = source.transcript.remote if folder == source.transcript.cwd else None
        if source.is_on_record(call.time) and (root := roots(folder, remote, source.start)):
            yield call._replace(folder=folder), root


class _Source:
    """The conversation that a call was read from."""

    def __init__(self, engine: Engine, files: list[Transcript]) -> None:
        self.transcript = files[0]
        stored = engine.store.conversations.get(storable(self.transcript.conversation))
        # Where the hooks heard it in this project, if they did.
        self.start = stored.root if stored and _is_here(engine, stored) else ""
        # A call that a fork copied is read only once, so its parent's controls decide on it.
        self._ancestors = [it for file in files for it in ancestors(engine, file)]
        if stored and self._ancestors:
            own = (it for it in stored.pauses if it.reason is not PauseReason.COPIED)
            stored = replace(stored, pauses=tuple(own))
        self._stored = stored

    def is_on_record(self, time: datetime | None) -> bool:
        return not off_record(aware(time), self._stored, self._ancestors)


def _is_here(engine: Engine, conversation: Conversation) -> bool:
    return conversation.scope.shelf == engine.place.scope.shelf


def _heard(engine: Engine) -> Iterator[Transcript]:
    """A host may keep its files where only its hooks can tell."""
    for conversation in engine.store.conversations.latest(engine.place):
        if conversation.transcript and _is_here(engine, conversation):
            with suppress(BadInput, NotFound):
                transcript = open_transcript(Path(conversation.transcript))
                yield replace(transcript, conversation=conversation.id)


def _root(engine: Engine, folder: str, remote: str | None, start: str) -> Path | None:
    """None for a folder of another project, where a conversation may have gone for a while."""
    known, path = engine.store.projects, Path(folder)
    started_here = bool(start) and path.is_relative_to(start)
    ours = is_ours(engine, folder, remote)
    if not (started_here if ours is None else ours):
        return None
    if os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        with suppress(GitFailed):
            return enclosing(known, Checkout(path)).root
    if started_here:
        return Path(start)
    roots = (it for it in (path, *path.parents) if known.owner(("path", storable(str(it)))))
    return next(roots, engine.place.root if path.is_relative_to(engine.place.root) else path)
