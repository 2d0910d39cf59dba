"""The rows of pi-persistent-intelligence, as far as an import reads them."""

from datetime import UTC, datetime

from msgspec import Struct

# For a row without a date. It must not be today, or each import would see another row.
UNDATED = datetime(1970, 1, 1, tzinfo=UTC)
DELETED_TEXT = "[deleted]"

Labels = tuple[str, ...]


class PiScope(Struct, kw_only=True):
    type: str = "global"
    project: str | None = None
    domains: Labels = ()


class PiReference(Struct, kw_only=True):
    """`ref` is the id of a row of evidence, or free text such as a path."""

    type: str = ""
    ref: str = ""
    note: str = ""


class PiReview(Struct, kw_only=True):
    cadence_days: int | None = None
    next_review: datetime | None = None
    change_condition: str = ""


class PiStatement(Struct, kw_only=True):
    """What a record and a candidate have alike, in a data folder and in a bundle."""

    id: str
    layer: str = "L2"
    created_at: datetime = UNDATED
    profile_id: str | None = None
    tags: Labels = ()
    confidence: float = 0.5
    memory_kind: str = ""
    applies_when: Labels = ()
    does_not_apply_when: Labels = ()
    known_exceptions: Labels = ()
    evidence_ids: Labels = ()
    # Only pi-memory writes these, in a bundle.
    heading: str = ""
    pinned: bool = False
    paths: Labels = ()
    branch: str | None = None
    thread: str | None = None
    trust_class: str = ""
    # Read one by one, so that a bad guard costs only itself.
    guards: object = None


class PiRecord(PiStatement, kw_only=True, rename={"rule_type": "ruleType"}):
    statement: str
    status: str = "active"
    scope: PiScope | None = None
    rule_type: str = ""
    evidence: tuple[PiReference, ...] = ()
    stability: str = ""
    updated_at: datetime | None = None
    review: PiReview | None = None
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    supersedes: Labels = ()
    superseded_by: Labels = ()
    vault_ref: str = ""


class PiSource(Struct, kw_only=True):
    cwd: str | None = None


class PiCandidate(PiStatement, kw_only=True, rename={"rule_type": "ruleType"}):
    text: str
    status: str = "new"
    source: PiSource | None = None
    scope: PiScope | None = None
    rule_type: str = ""
    evidence_refs: Labels = ()
    primary_trust_class: str = ""
    durability_signal: str = ""
    worth_score: float | None = None
    proposed_applies_when: Labels = ()
    proposed_does_not_apply_when: Labels = ()
    proposed_known_exceptions: Labels = ()


class PiAnalysis(Struct, kw_only=True):
    tool: str = "custom"
    analysis_kind: str = "custom"
    command: str | None = None
    exit_code: int | None = None
    file_path: str | None = None
    symbol: str | None = None
    tool_version: str | None = None


class PiEvidence(Struct, kw_only=True):
    id: str
    created_at: datetime = UNDATED
    profile_id: str | None = None
    source_kind: str = ""
    source_summary: str = ""
    source_excerpt: str = ""
    source_file: str = ""
    source_ref: str = ""
    source_tool: str = ""
    trust_class: str = ""
    polarity: str = ""
    redaction_status: str = ""
    related_memory_ids: Labels = ()
    codebase_analysis: PiAnalysis | None = None


class PiTombstone(Struct, kw_only=True):
    id: str
    deleted_record_id: str
    deleted_at: datetime = UNDATED
    deletion_mode: str = ""
    deletion_reason: str = ""


class PiInquiry(Struct, kw_only=True):
    id: str
    question: str
    profile_id: str | None = None
    context: str = ""
    tags: Labels = ()
    first_seen: datetime = UNDATED
    last_seen: datetime | None = None
    status: str = ""
    priority: str = ""
    related_memory_ids: Labels = ()
    related_evidence_ids: Labels = ()
    answer_memory_id: str | None = None


class PiReinforcement(Struct, kw_only=True):
    id: str
    memory_id: str
    timestamp: datetime = UNDATED
    outcome: str = ""
    thread_id: str | None = None
    evidence_id: str | None = None
    notes: str = ""


class PiNote(Struct, kw_only=True):
    text: str
    created_at: datetime = UNDATED
    project: str | None = None


class PiStore(Struct, kw_only=True):
    records: list[PiRecord] = []
    candidates: list[PiCandidate] = []
    evidence: list[PiEvidence] = []
    tombstones: list[PiTombstone] = []
    inquiries: list[PiInquiry] = []
    reinforcements: list[PiReinforcement] = []
    notes: list[PiNote] = []
    # Each item's text, and whether it is done.
    scratchpad: list[tuple[str, bool]] = []
    # The folder of each project, by its name, on the machine that wrote the store.
    folders: dict[str, str] = {}
    # Text that a purge left behind in patch files, by the id of its record.
    leftovers: dict[str, list[str]] = {}
