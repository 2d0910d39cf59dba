"""What waits for a person, and the judgements that put it there."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.model.enums import (
    CandidateStatus,
    Decision,
    Durability,
    InquiryStatus,
    Kind,
    Level,
    MatchKind,
    RuleType,
    Verification,
)
from pi_memory.model.guard import Guard
from pi_memory.model.prose import Prose, Stated
from pi_memory.model.record import Statement
from pi_memory.model.scope import Scope

HAS_LOW_TRUST = "its source has low trust"
RESEMBLES_REJECTED = "it resembles something you rejected"
TAKEN_BACK = "you have taken it back since"
RESEMBLES_FORGOTTEN = "it resembles something you forgot"
# The tag of an inquiry that asks about two records while both stay rules.
SUSPECTED = "suspected-pair"


class Match(Struct, frozen=True, kw_only=True):
    """How a text relates to the closest record. Only an `exact` duplicate is ever dropped."""

    kind: MatchKind = MatchKind.NEW
    record_id: str | None = None
    text: str | None = None
    similarity: float | None = None
    exact: bool = False
    # Called a duplicate only so that a person compares the two.
    doubtful: bool = False
    # Sure enough to act on. Any other duplicate or conflict is only a question to a person.
    sure: bool = False

    @property
    def verb(self) -> str | None:
        """What to tell a person that the text does to the record."""
        verbs = {MatchKind.CONFLICT: "may contradict", MatchKind.DUPLICATE: "may repeat"}
        return "resembles" if self.doubtful else verbs.get(self.kind)

    @property
    def reworded_id(self) -> str | None:
        """The record that the text repeats, where that is sure enough to act on."""
        return self.record_id if self.kind is MatchKind.DUPLICATE and not self.doubtful else None


class Worth(Struct, frozen=True, kw_only=True):
    """Whether a text deserves a place in memory. `statement` is the part of it that does."""

    decision: Decision
    score: float
    reasons: tuple[str, ...]
    statement: str = ""
    signals: dict[str, float] = {}
    kind: Kind = Kind.INSTRUCTION
    rule_type: RuleType | None = None
    match: Match = Match()


class Candidate(Statement, frozen=True, kw_only=True):
    id: str
    created_at: datetime
    # The channel that it came by, such as "write", "capture" or "import instructions".
    source: str
    status: CandidateStatus = CandidateStatus.NEW
    durability: Durability = Durability.PROJECT
    # The user was heard to say it in a running conversation, so it is recalled before review.
    live: bool = False
    # What they said, where it does not support all of `text`. Recall then shows this instead.
    own_words: Stated[str] = ""
    replaces: str | None = None
    # It asks only that the record in `replaces` be retired. Its text says why.
    retires: bool = False
    # The user's words take that record back, so until review it is a warning.
    disputes: bool = False
    # What its writer proposed as a guard. Approving the candidate does not arm it by itself.
    guard: Stated[Guard | None] = None
    worth_score: float | None = None
    worth_reasons: Prose[tuple[str, ...]] = ()
    match: Match = Match()
    verification: Verification = Verification.REVIEW_REQUIRED
    concerns: tuple[str, ...] = ()
    record_id: str | None = None

    @property
    def as_recalled(self) -> "Candidate":
        """With none of an agent's words that the user's do not bear out."""
        return replace(self, text=self.own_words, heading="") if self.own_words else self


class Sibling(Struct, frozen=True):
    """A waiting candidate or a record that makes a candidate's point in other words."""

    id: str
    text: str


class ShownCandidate(Candidate, frozen=True, kw_only=True):
    """A candidate with what a person needs beside it. None of that is stored with it."""

    # The user's words that it rests on, and the end of what the agent had just said.
    quote: str
    before: str
    # In how many conversations, those of its siblings included.
    times_said: int
    siblings: tuple[Sibling, ...]
    # The globs of the subfolders that the user's words were about.
    offered_paths: tuple[str, ...]
    # Of the record that it would replace or retire.
    replaced_text: str
    # Its guards, which would end with it.
    ended_guards: tuple[Guard, ...]


class Inquiry(Struct, frozen=True, kw_only=True):
    """An open question. While one marked `conflict` is open, its records are only warnings."""

    id: str
    scope: Scope
    question: Prose[str]
    created_at: datetime
    updated_at: datetime
    context: Prose[str] = ""
    status: InquiryStatus = InquiryStatus.OPEN
    priority: Level = Level.MEDIUM
    conflict: bool = False
    tags: Prose[tuple[str, ...]] = ()
    record_ids: tuple[str, ...] = ()
    evidence_ids: tuple[str, ...] = ()
    answer: Prose[str] = ""
    # The record or patch that settled it.
    settled_by: str | None = None

    @property
    def is_choice(self) -> bool:
        """Whether it asks which of its records holds, be their conflict sure or only suspected."""
        return self.conflict or SUSPECTED in self.tags


class Receipt(Struct, frozen=True, kw_only=True):
    """What became of a write."""

    decision: Decision
    reasons: tuple[str, ...]
    score: float = 0.0
    match: Match = Match()
    candidate_id: str | None = None
    note_id: str | None = None
    inquiry_id: str | None = None
    # The record or waiting candidate on which the user's words were counted as a repeat.
    repeats: str | None = None
    # What became of the guard that was proposed with it.
    guard_note: str = ""
