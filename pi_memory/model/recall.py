"""What recall is asked, and what it answers."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from pi_memory.model.enums import BlockMode, Kind, Layer, SearchMode, Status, TrustClass
from pi_memory.model.record import Record

# Put before an id among what the model has, it says that the record came as a warning.
WARNED = "warned:"


class Tier(StrEnum):
    """The section of the block that an entry is, or would be, in."""

    STANDING = auto()
    TAUGHT = auto()
    RELEVANT = auto()
    WARNING = auto()
    UNREVIEWED = auto()
    REMOTE = auto()


class Remote(Struct, frozen=True, kw_only=True):
    """Something that a Hindsight server recalled. Its id starts with `remote`."""

    id: str
    text: str


class Loaded(Struct, frozen=True):
    """An instruction file that the host has given the model. Its path is absolute."""

    path: str
    text: str


class Request(Struct, frozen=True, kw_only=True):
    query: str = ""
    # What the agent had just said, which a prompt such as "yes, do that" refers to.
    preceding: str = ""
    # It asks for the briefing, which has no query.
    briefing: bool = False
    search_mode: SearchMode = SearchMode.HYBRID
    block_mode: BlockMode | None = None
    budget: int | None = None
    as_of: datetime | None = None
    # Files that the caller is working on, besides those that the query names.
    paths: tuple[str, ...] = ()
    # The arguments of the tool calls that the agent just made. They take the place of a query.
    tool_inputs: tuple[Any, ...] = ()
    # Ids that the model has in its context already.
    in_context: frozenset[str] = frozenset()
    loaded: tuple[Loaded, ...] = ()
    # Ids of what the query itself takes back.
    retracted: frozenset[str] = frozenset()
    remote: tuple[Remote, ...] = ()
    # The longest that the caller can wait for a server.
    remote_seconds: float = 60.0


class Scores(Struct, frozen=True, kw_only=True):
    total: float = 0.0
    keyword: float = 0.0
    semantic: float | None = None
    terms: tuple[str, ...] = ()
    # What else brought it up, such as "action add-dependency" or "path src/api/**".
    cues: tuple[str, ...] = ()
    # By how much it has to pass the threshold.
    margin: float = 0.0


class Hit(Record, frozen=True, kw_only=True):
    """A record that a search found."""

    score: float
    cautions: tuple[str, ...] = ()


class BlockEntry(Struct, frozen=True, kw_only=True):
    id: str
    tier: Tier
    # What follows the id in its line.
    text: str
    # What called it up: its tier, or the cue that an action met.
    reason: str
    # What is not a record has no version.
    version: int = 0


class Block(Struct, frozen=True, kw_only=True):
    text: str = ""
    ids: list[str] = []
    tokens: int = 0
    entries: list[BlockEntry] = []
    # How many more did not fit in the budget.
    left_out: int = 0
    # What it tells the agent before its entries.
    lead: list[str] = []


class Trace(Struct, frozen=True, kw_only=True):
    """What X-ray needs to explain a recall afterwards. It holds ids, codes and numbers only."""

    mode: BlockMode
    threshold: float
    semantic: bool
    budget: int
    characters: int = 0
    # The step and the reason, for the nearest misses.
    excluded: dict[str, tuple[str, str]]
    scores: dict[str, float]


class XrayEntry(Struct, frozen=True, kw_only=True):
    """One line of an X-ray. `reason` is a stable code and `detail` says it in words."""

    id: str
    reason: str
    detail: str
    step: str
    # None for what the caller may not see: another scope's text, or forgotten text.
    text: str | None = None
    tier: Tier | None = None
    score: float | None = None
    keyword_score: float | None = None
    semantic_score: float | None = None
    matched_terms: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    layer: Layer | None = None
    status: Status | None = None
    kind: Kind | None = None
    trust_class: TrustClass | None = None
    updated_at: datetime | None = None
    evidence_status: str | None = None
    dependency_state: str | None = None
    dependency_invalidated: bool = False
    scope_mismatch: bool = False
    negative_scope_match: bool = False
    tombstoned: bool = False
    contested: bool = False
    stale: bool = False


class Xray(Struct, frozen=True, kw_only=True):
    included: list[XrayEntry]
    # On a large store, only the near misses. The counts cover every record.
    excluded: list[XrayEntry]
    included_count: int
    excluded_count: int
    omission_reasons: dict[str, int]
    mode: BlockMode
    threshold: float
    semantic: bool
    tokens: int
    characters: int
    budget: int
    why: XrayEntry | None = None
