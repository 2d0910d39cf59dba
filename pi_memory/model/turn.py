"""What was said in a conversation: searchable, never authoritative."""

from datetime import datetime
from enum import StrEnum, auto

from msgspec import Struct

from pi_memory.model.prose import Prose


class Role(StrEnum):
    USER = auto()
    ASSISTANT = auto()


# These stamp a message to the millisecond and keep the stamp in a fork, while its id may change.
TIMED_SOURCES = ("pi", "claude-code", "codex", "copilot")


class Turn(Struct, frozen=True, kw_only=True):
    """One message. A user's turn may still hold pastes and wrappers: see `own_sentences`."""

    conversation: Prose[str]
    role: Role
    text: Prose[str]
    # The id in the source. A prompt hook has none to give, and nor do some transcripts.
    turn_id: str | None = None
    time: datetime | None = None
    speaker: Prose[str | None] = None
    # False if it came in the user's name from a script, a schedule or another agent.
    typed: bool = True


class StoredTurn(Turn, frozen=True, kw_only=True):
    # What `Evidence.turn` names. It is a keyed hash, and outlives a purge of the text.
    id: str
    created_at: datetime
    # The host or format that it came from.
    source: str = ""
    # Captured from a running conversation rather than imported, so it expires.
    live: bool = False


class PlacedTurn(StoredTurn, frozen=True, kw_only=True):
    """A turn with all that its row holds."""

    profile: str
    resource: str
    project: str
    wording: str | None = None
    twin: str | None = None
    # A person erased it. A purge that happens to take all its words does not set this.
    forgotten: bool = False


class Arrival(Struct, frozen=True):
    """A turn to store, and the keyed hash of its conversation, role and text."""

    turn: StoredTurn
    wording: str
    # The person erased these words, and has now said them again.
    again: bool = False


class TurnHit(StoredTurn, frozen=True, kw_only=True):
    score: float


class ConversationSummary(Struct, frozen=True, kw_only=True):
    conversation: str
    source: str
    turns: int
    started: datetime | None
    ended: datetime | None
    # The start of its first prompt.
    title: str


class StatedDecision(Struct, frozen=True, kw_only=True):
    """A sentence that says what was decided, and the turn that holds it."""

    id: str
    conversation: str
    role: Role
    time: datetime | None
    text: str
