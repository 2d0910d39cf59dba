"""A running fork takes over the controls of the conversation that it came from."""

from pathlib import Path

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.forks import ancestors, opening_of
from pi_memory.exchange.transcripts.pi import id_in
from pi_memory.exchange.transcripts.transcript import Format, Transcript, open_transcript
from pi_memory.model.conversation import ALWAYS, Conversation, Pause, PauseReason
from pi_memory.model.errors import BadInput, NotFound


def parents_of(
    engine: Engine, transcript: str | None, parent_file: str | None = None
) -> list[Conversation] | None:
    """The nearest first, or None while the host's file cannot tell."""
    path, own = Path(transcript or ""), engine.thread or ""
    if parent_file:
        header = Transcript(path=path, format=Format.PI, conversation=own)
        header = replace(header, forked_from=id_in(parent_file), parent_file=parent_file)
        return engine.store.conversations.all(transcript=parent_file) or ancestors(engine, header)
    try:
        header = open_transcript(path)
    except (BadInput, NotFound):
        return None
    if header.format is Format.CLAUDE_CODE and opening_of(path) is None:
        return None
    return ancestors(engine, replace(header, conversation=own))


def forked(engine: Engine, fork: Conversation, *, guess: bool) -> Conversation:
    """Claude Code writes a fork's file only after its first prompt.

    Until then, the fork is as far off the record as any conversation that it may have come from.
    """
    copied = Pause(ALWAYS, fork.created_at, PauseReason.COPIED)
    fork = replace(fork, pauses=(copied, *fork.pauses))
    here = engine.store.conversations.latest(engine.place) if guess else []
    possible = [it for it in here if it.host == fork.host and it.strictness > fork.strictness]
    if not possible:
        return fork
    strictest = max(possible, key=lambda it: it.strictness)
    return fork.changed(fork.created_at, **strictest.controls, parent_unknown=fork.captures)


def inheriting(fork: Conversation, parents: list[Conversation]) -> Conversation:
    """As its parent was when they parted. Its own controls hold if stricter, and not a guess."""
    parent = parents[0] if parents else None
    parted = fork.created_at
    inherited = tuple(
        pause
        for pause in (parent.pauses if parent else ())
        if pause.reason is not PauseReason.COPIED and pause.start <= parted
    )
    # Its parent has been put back on the record since, and no longer shows how it was paused.
    lifted = any(
        it.reason is PauseReason.CONTROL and it.end and it.end > parted for it in inherited
    )
    if fork.parent_unknown and not lifted:
        unset = Conversation(id="", scope=fork.scope, created_at=ALWAYS, updated_at=ALWAYS)
        certain = tuple(it for it in fork.pauses if it.reason is not PauseReason.CONTROL)
        fork = replace(fork, **unset.controls, pauses=certain)
    fork = replace(fork, parent_unknown=False)
    if parent is None:
        return fork
    fork = fork.with_pauses_of(replace(parent, pauses=inherited))
    return replace(fork, tags=tuple(dict.fromkeys((*parent.tags, *fork.tags))))
