"""A running conversation in a host, and the controls that its user has set."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from pi_memory.model.prose import Prose
from pi_memory.model.scope import Scope


class Mode(StrEnum):
    NORMAL = "normal"
    READ_ONLY = "read-only"
    IGNORED = "ignored"


class Pause(Struct, frozen=True):
    """A time in which nothing was to be kept. One with no end is still running."""

    start: datetime
    end: datetime | None = None


class LastRecall(Struct, frozen=True, kw_only=True):
    """What the latest block held. It names records and quotes none, so a purge has no work here."""

    at: datetime
    # What called for it: "start", "prompt" or "action".
    trigger: str
    tokens: int
    reasons: dict[str, str]


class Conversation(Struct, frozen=True, kw_only=True):
    # The host's id for it, which is also the thread of its scope.
    id: str
    scope: Scope
    created_at: datetime
    updated_at: datetime
    prompted_at: datetime | None = None
    # The model has been asked for candidates from the turns up to here.
    consolidated_at: datetime | None = None
    host: str = ""
    root: str = ""
    mode: Mode = Mode.NORMAL
    retain: bool = True
    # The next prompt and its answer are to be skipped; `opted_out` holds while they run.
    next_opt_out: bool = False
    opted_out: bool = False
    tags: Prose[tuple[str, ...]] = ()
    pauses: tuple[Pause, ...] = ()
    ended: bool = False
    # The host's own transcript, and how many of its bytes have been captured or skipped.
    transcript: str | None = None
    transcript_offset: int = 0
    # The records and candidates that the model can see, each with the version that it saw.
    in_context: dict[str, int] = {}
    # Those that an action has called up since the last prompt. A subagent's are `agent/id`.
    passed_over: tuple[str, ...] = ()
    last_recall: LastRecall | None = None

    @property
    def recalls(self) -> bool:
        return self.mode is not Mode.IGNORED

    @property
    def accepts_writes(self) -> bool:
        """Whether the agent's tools may write."""
        return self.mode is Mode.NORMAL

    @property
    def captures(self) -> bool:
        """Whether what is said now is kept without being asked for."""
        return self.accepts_writes and self.retain and not (self.next_opt_out or self.opted_out)

    def skipped(self, moment: datetime) -> bool:
        """Whether what was said at this moment must never be captured."""
        return any(
            pause.start <= moment and (pause.end is None or moment < pause.end)
            for pause in self.pauses
        )
