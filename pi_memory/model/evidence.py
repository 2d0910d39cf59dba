"""What a record rests on."""

from datetime import datetime

from msgspec import Struct

from pi_memory.model.enums import Outcome, Polarity, Redaction, SourceKind, TrustClass
from pi_memory.model.prose import Prose
from pi_memory.model.scope import Scope

UNNAMED_RUNNER = "junit"
# In the source of a person's words, between the conversation and the subfolder that it was in.
IN_FOLDER = ", in the folder "


class Citation(Struct, frozen=True, kw_only=True):
    """A file, or one symbol or line in it, as it was when it was cited.

    `path` is relative to the project's root, or absolute for a file outside it.
    """

    path: str
    symbol: str | None = None
    line: int | None = None
    fingerprint: str | None = None


class Analysis(Struct, frozen=True, kw_only=True):
    """One run of a deterministic tool, such as a type checker or a test runner."""

    tool: str
    kind: str = "custom"
    command: str | None = None
    exit_code: int | None = None
    file: str | None = None
    symbol: str | None = None
    tool_version: str | None = None


class Evidence(Struct, frozen=True, kw_only=True):
    id: str
    scope: Scope
    created_at: datetime
    source_kind: SourceKind
    trust_class: TrustClass
    excerpt: Prose[str] = ""
    source: Prose[str] = ""
    polarity: Polarity = Polarity.SUPPORTS
    redaction: Redaction = Redaction.NONE
    turn: str | None = None
    cites: Prose[tuple[Citation, ...]] = ()
    analysis: Prose[Analysis | None] = None

    @property
    def conversation(self) -> str | None:
        """The one in which a person said it, as its source names it."""
        _, named, conversation = self.source.partition(IN_FOLDER)[0].partition("conversation ")
        return conversation if named and self.polarity is Polarity.SUPPORTS else None

    @property
    def folder(self) -> str:
        """Where a person said it, from the project's root. Empty at the root, or if unknown."""
        return self.source.partition(IN_FOLDER)[2] if self.conversation else ""


class Reinforcement(Struct, frozen=True, kw_only=True):
    """Something that happened to a record in use: it was confirmed, or corrected."""

    id: str
    record_id: str
    created_at: datetime
    outcome: Outcome
    thread: str | None = None
    evidence_id: str | None = None
    note: Prose[str] = ""
    # The person said the rule again, and so it had not held.
    repeat: bool = False
