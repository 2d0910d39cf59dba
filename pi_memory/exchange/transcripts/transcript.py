"""Tells which host wrote a file, and reads its turns."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from pi_memory.exchange.transcripts import chat, claude, codex, copilot, pi
from pi_memory.exchange.transcripts.lines import (
    OPENS_DOCUMENT,
    BadLine,
    Entry,
    Lines,
    text_at,
    value_at,
    word_at,
)
from pi_memory.exchange.transcripts.tail import Tail
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.turn import Turn

# Bookkeeping or bad lines may come before the first line that shows the format.
_OPENING_LINES = 200


class Format(StrEnum):
    PI = "pi"
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    COPILOT = "copilot"
    CHAT = "chat"


class NotATranscript(BadInput):
    """The file can be read, but holds no conversation in a known format."""


class Transcript(Struct, frozen=True, kw_only=True):
    path: Path
    format: Format
    # A chat file may hold many conversations. This one is for its lines that name none.
    conversation: str
    cwd: str | None = None
    remote: str | None = None
    # The conversation whose turns it starts with a copy of.
    forked_from: str | None = None
    parent_file: str | None = None
    # An agent wrote the prompts, so they are not a user's words and the file gives no turns.
    subagent: bool = False
    # Of Codex: the program that began it, and whether a person was there.
    originator: str = ""
    attended: bool = True

    def read(
        self,
        *,
        all_leaves: bool = False,
        leaf: str | None = None,
        offset: int = 0,
        unspoken: bool = False,
    ) -> "Reading":
        """The turns of the active branch, of every branch, or of the pi branch that ends at `leaf`.

        From the `offset` at which an earlier reading ended, it is every turn written since.
        `unspoken` adds what the host wrote in the user's name, which a prompt hook also hears.
        """
        if leaf is not None and leaf not in self.leaves():
            raise NotFound(f"{self.path} has no branch that ends at {leaf}. Check the id.")
        if self.format is Format.COPILOT:
            offset = copilot.continued_at(self.path, offset)
        skipped: set[int] = set()
        if not (all_leaves or offset):
            if self.format is Format.PI:
                skipped = pi.abandoned(Lines(self.path), leaf)
            elif self.format is Format.CLAUDE_CODE:
                skipped = claude.abandoned(Lines(self.path))
        return Reading(self, Lines(self.path, offset), skipped, unspoken)

    def ends_attended(self, offset: int) -> bool:
        """Whether a person began the latest exchange of a Codex conversation."""
        attended = self.attended
        for entry in Lines(self.path, offset):
            attended = codex.is_attended(entry, self.originator, attended)
        return attended

    def leaves(self) -> list[str]:
        """The ids at which a pi conversation's branches end, the active one first."""
        return pi.tree_of(Lines(self.path)).leaves() if self.format is Format.PI else []


class Reading:
    """One pass over a transcript's turns. `lines` tells how far it got, and which were bad."""

    def __init__(
        self, transcript: Transcript, lines: Lines, skipped: set[int], unspoken: bool
    ) -> None:
        self._unspoken = unspoken
        self.lines = lines
        self._transcript = transcript
        self._skipped = skipped

    def __iter__(self) -> Iterator[Turn]:
        return self.turns()

    def turns(self, after_each: Callable[[Entry], None] = lambda _entry: None) -> Iterator[Turn]:
        """`after_each` is shown each of a host's entries once its turns have been taken."""
        transcript, lines = self._transcript, self.lines
        if transcript.subagent:
            return iter(())
        if transcript.format is Format.CHAT:
            return chat.turns(lines, transcript.conversation)
        entries = self._entries(after_each)
        name = transcript.conversation
        if transcript.format is Format.CODEX:
            return codex.turns(entries, name, transcript.originator, transcript.attended)
        if transcript.format is Format.CLAUDE_CODE:
            return claude.turns(entries, name, self._unspoken)
        if transcript.format is Format.COPILOT:
            earlier = copilot.system_prompt(Tail(transcript.path)) if lines.offset else ""
            return copilot.turns(entries, name, copilot.is_attended(earlier), self._unspoken)
        return pi.turns(entries, name)

    def _entries(self, after_each: Callable[[Entry], None]) -> Iterator[Entry]:
        for entry in self.lines:
            if self.lines.number not in self._skipped:
                yield entry
                after_each(entry)


def open_transcript(path: Path) -> Transcript:
    """Detect a file's format from its first lines, whatever it is called."""
    lines, found, seen = Lines(path), None, 0
    for seen, entry in enumerate(lines, 1):
        found = _detect(path, entry) or found
        # One row of an indented JSON document can pass for a line of its own.
        if lines.bad and lines.bad[0] == BadLine(1, OPENS_DOCUMENT):
            found = None
            break
        # Claude Code has no header, and its first lines may not name the folder.
        if found and (found.cwd or found.format is not Format.CLAUDE_CODE):
            break
        if seen >= _OPENING_LINES:
            break
    if found:
        return found
    if lines.bad:
        cause = f"line {lines.bad[0].line} is bad, as {lines.bad[0].reason}"
    else:
        cause = "no line is a turn or a known header" if seen else "it has no whole line of JSON"
    raise NotATranscript(
        f"{path} is not a transcript: {cause}. Give a pi, Claude Code, Codex or Copilot CLI "
        'transcript, or JSON Lines with "session", "id", "role", "time" and "text" on each line.'
    )


def _detect(path: Path, entry: Entry) -> Transcript | None:
    kind, name = word_at(entry, "type"), path.name.removesuffix(".zst").removesuffix(".jsonl")
    if chat.is_turn(entry):
        return Transcript(path=path, format=Format.CHAT, conversation=name)
    if kind == "session" or (kind == "message" and text_at(entry, "message", "role")):
        return Transcript(
            path=path,
            format=Format.PI,
            conversation=(kind == "session" and text_at(entry, "id")) or name,
            cwd=text_at(entry, "cwd") or None,
            forked_from=pi.id_in(parent := pi.parent_of(entry)),
            parent_file=parent or None,
        )
    if kind in ("session_meta", "event_msg") and "payload" in entry:
        header = entry["payload"] if kind == "session_meta" else None
        originator = text_at(header, "originator")
        return Transcript(
            path=path,
            format=Format.CODEX,
            conversation=text_at(header, "id") or name,
            cwd=text_at(header, "cwd") or None,
            remote=text_at(header, "git", "repository_url") or None,
            forked_from=text_at(header, "forked_from_id") or None,
            subagent=value_at(header, "source", "subagent") is not None,
            originator=originator,
            attended=codex.is_attended(entry, originator, so_far=True),
        )
    if kind == "session.start" and (id_ := text_at(entry, "data", "sessionId")):
        cwd = text_at(entry, "data", "context", "cwd") or None
        return Transcript(path=path, format=Format.COPILOT, conversation=id_, cwd=cwd)
    if kind and ("sessionId" in entry or (kind in ("user", "assistant") and "message" in entry)):
        return Transcript(
            path=path,
            format=Format.CLAUDE_CODE,
            conversation=text_at(entry, "sessionId") or name,
            cwd=text_at(entry, "cwd") or None,
            subagent=bool(entry.get("isSidechain") and entry.get("agentId")),
        )
    return None
