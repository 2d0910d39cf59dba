"""A running conversation in a host, and the controls that its user has set."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum, auto
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.model.prose import Prose
from pi_memory.model.recall import Trace
from pi_memory.model.scope import Scope
from pi_memory.model.times import shown

ALWAYS = datetime.fromtimestamp(0, UTC)
WEEK = timedelta(days=7)
CONTROLS = ("mode", "retain", "next_opt_out", "opted_out", "answer_opted_out")
# How far a host's stamp on a message may be from the time at which a hook hears of it.
_SLACK = timedelta(minutes=1)
# A pause that ends further off than this was stamped by a clock that has been corrected since.
_FAR_AHEAD = timedelta(hours=2)


class Mode(StrEnum):
    NORMAL = "normal"
    READ_ONLY = "read-only"
    IGNORED = "ignored"

    @property
    def strictness(self) -> int:
        return list(Mode).index(self)


class PauseReason(StrEnum):
    # The controls were set not to capture.
    CONTROL = auto()
    # The history that a fork starts with was captured, or skipped, where it was said.
    COPIED = auto()
    # The person erased the conversation up to here.
    FORGOTTEN = auto()
    # The rest of a pause, up to a time that the clock showed by mistake.
    AHEAD = auto()


class Pause(Struct, frozen=True, omit_defaults=True):
    """A time of which nothing is to be kept. One with no end is still running."""

    start: datetime
    end: datetime | None = None
    reason: PauseReason = PauseReason.CONTROL

    def covers(self, moment: datetime) -> bool:
        return self.start <= moment and (self.end is None or moment < self.end)

    def divided(self, now: datetime) -> tuple["Pause", ...]:
        """Into what has been, and what only a wrong clock has seen."""
        if not self.end or self.end - now < _FAR_AHEAD or self.reason is PauseReason.AHEAD:
            return (self,)
        ahead = Pause(max(now, self.start), self.end, PauseReason.AHEAD)
        return (replace(self, end=now), ahead) if self.start < now else (ahead,)


class LastRecall(Struct, frozen=True, kw_only=True):
    """What the latest block held. It names records and quotes none, so a purge has no work here."""

    at: datetime
    # What called for it: "start", "subagent", "prompt" or "action".
    trigger: str
    tokens: int
    reasons: dict[str, str]
    # The earlier conversation that it pointed to.
    earlier: str | None = None
    trace: Trace | None = None


class Conversation(Struct, frozen=True, kw_only=True):
    # The host's id for it, which is also the thread of its scope.
    id: str
    scope: Scope
    created_at: datetime
    updated_at: datetime
    prompted_at: datetime | None = None
    host: str = ""
    root: str = ""
    mode: Mode = Mode.NORMAL
    retain: bool = True
    # The next prompt and its answer are to be skipped; `opted_out` holds while they run.
    next_opt_out: bool = False
    opted_out: bool = False
    # Another prompt came first, so the next answer may still be to the one that was skipped.
    answer_opted_out: bool = False
    tags: Prose[tuple[str, ...]] = ()
    pauses: tuple[Pause, ...] = ()
    # The agent has answered the latest prompt.
    answered: bool = False
    ended: bool = False
    # When it started, its host said that no person was there.
    unattended: bool = False
    # The id of its first message, which every fork of it copies.
    opening: str | None = None
    # The conversation that its window went on with, as after /clear.
    successor: str | None = None
    # A fork whose host has not yet shown where it came from. Until then its controls are a guess.
    parent_unknown: bool = False
    # The host's own transcript, and how many of its bytes have been captured or skipped.
    transcript: str | None = None
    transcript_offset: int = 0
    # What it has gained since was said while the policy had capture off.
    skips_transcript: bool = False
    # The records and candidates that the model can see, each with the version that it saw.
    in_context: dict[str, int] = {}
    # Those that an action has called up since the last prompt. A subagent's are `agent/id`.
    passed_over: tuple[str, ...] = ()
    last_recall: LastRecall | None = None
    # Of `in_context`, what came with the briefing. None if its start was not heard.
    briefed: tuple[str, ...] | None = None
    # The model has lost its briefing, or was to have none at the time.
    briefing_due: bool = False
    # It has had its first real prompt.
    under_way: bool = False
    # The size of the transcript at the latest prompt, and the id of its last message then.
    tip: tuple[int, str] | None = None
    # The instruction files that the host has said it loaded.
    instruction_files: tuple[str, ...] | None = None
    # The guards that have reminded it. A subagent is reminded for itself.
    reminded: tuple[str, ...] = ()
    # Every record that it was ever sent, and the tokens sent on each day of the past week.
    delivered: tuple[str, ...] = ()
    tokens: dict[str, int] = {}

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
        return self.captures_prompts and not self.answer_opted_out

    @property
    def captures_prompts(self) -> bool:
        return self.accepts_writes and self.retain and not (self.next_opt_out or self.opted_out)

    @property
    def controls(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CONTROLS}

    @property
    def strictness(self) -> tuple[int, bool]:
        return self.mode.strictness, not self.captures

    @property
    def forgotten_until(self) -> datetime | None:
        ends = (it.end for it in self.pauses if it.end and it.reason is PauseReason.FORGOTTEN)
        return max(ends, default=None)

    def tokens_in_week(self, now: datetime) -> dict[str, int]:
        before = shown(now - WEEK)
        return {day: spent for day, spent in self.tokens.items() if day > before}

    def skipped(self, moment: datetime | None) -> bool:
        """Whether what was said then must never be captured. An unknown time may be in a pause."""
        return any(moment is None or pause.covers(moment) for pause in self.pauses)

    def as_of(self, now: datetime) -> Self:
        """For turns that are said now. They are not in a pause merely for a clock's mistake."""
        ahead = (it for it in self.pauses if it.reason is PauseReason.AHEAD)
        rest = (it for it in self.pauses if it.reason is not PauseReason.AHEAD)
        return replace(self, pauses=(*rest, *(replace(it, start=now + _SLACK) for it in ahead)))

    def keeps(self, said_at: datetime, now: datetime, *, prompt: bool) -> bool:
        """For words that a host passes on itself, the controls decide and not the clock.

        Only a pause that is over by now can hold words that were passed on late.
        """
        over = (pause for pause in self.as_of(now).pauses if pause.end and pause.end <= now)
        captures = self.captures_prompts if prompt else self.captures
        return captures and not any(pause.covers(said_at) for pause in over)

    def changed(self, at: datetime, **changes: Any) -> Self:
        """The time in which it does not capture is kept as a pause."""
        after = replace(self, **changes)
        if self.captures and not after.captures:
            return replace(after, pauses=(*after.pauses, Pause(at)))
        if after.captures and not self.captures:
            closed = (replace(it, end=it.end or max(at, it.start)) for it in after.pauses)
            return replace(after, pauses=tuple(closed))
        return after

    def heard(self, now: datetime) -> Self:
        """If the clock has gone back during a pause, the pause covers both stretches of time."""
        running = next((pause for pause in self.pauses if pause.end is None), None)
        latest = max(self.updated_at, running.start) if running else now
        pauses = self.pauses
        if running and (latest - now >= _SLACK or running.start > now):
            closed = (replace(it, end=it.end or latest + _SLACK) for it in pauses)
            pauses = (*closed, Pause(now - _SLACK))
        parts = tuple(part for pause in pauses for part in pause.divided(now))
        return replace(self, updated_at=now, pauses=parts)

    def prompted(self, at: datetime, now: datetime) -> Self:
        """A prompt ends the exchange that was opted out, or begins the one that is to be."""
        # One that is delivered again must not end its own opt-out.
        if self.prompted_at and at <= self.prompted_at <= now:
            return self
        before = self.heard(now)
        opted_out = before.next_opt_out and before.skipped(at)
        still = before.next_opt_out and not opted_out
        unanswered = (before.opted_out or before.answer_opted_out) and not before.answered
        opting = {"next_opt_out": still, "opted_out": opted_out, "answer_opted_out": unanswered}
        return before.changed(at, **opting, prompted_at=at, answered=False, ended=False)

    def idle(self, at: datetime, now: datetime) -> Self:
        """The agent has finished with the latest prompt."""
        if self.prompted_at and at <= self.prompted_at <= now:
            return self
        return self.heard(now).changed(at, opted_out=False, answer_opted_out=False, answered=True)

    def with_pauses_of(self, other: "Conversation") -> Self:
        """With what another copy of it knows to be off the record."""
        known = {(pause.start, pause.reason): pause for pause in self.pauses}
        divided = {pause.end for pause in self.pauses if pause.reason is PauseReason.AHEAD}
        new = []
        for pause in (it for it in other.pauses if it.end not in divided):
            ours = known.get((pause.start, pause.reason))
            if ours is None or (ours.end and pause.end and ours.end < pause.end):
                new.append(pause)
        both = replace(self, pauses=tuple(dict.fromkeys((*self.pauses, *new))))
        paused_there = any(pause.end is None for pause in new)
        stricter = paused_there and other.strictness > self.strictness
        return replace(both, **other.controls) if stricter else both

    def without_context(self) -> "Conversation":
        """Its controls, without what belongs to one machine or one sitting."""
        kept = ("id", "scope", "created_at", "updated_at", "host", "opening", "pauses", *CONTROLS)
        return Conversation(**{name: getattr(self, name) for name in kept}, ended=True)
