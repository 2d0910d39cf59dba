"""What was said in a conversation: searchable, never authoritative."""

from datetime import datetime
from enum import StrEnum, auto

from msgspec import Struct


class Role(StrEnum):
    USER = auto()
    ASSISTANT = auto()


class Turn(Struct, frozen=True, kw_only=True):
    """One message. A user's turn holds only what they typed."""

    conversation: str
    role: Role
    text: str
    # The id in the source. A prompt hook has none to give, and nor do some transcripts.
    turn_id: str | None = None
    time: datetime | None = None
    speaker: str | None = None
