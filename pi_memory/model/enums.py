"""The vocabulary. Values shared with pi-persistent-intelligence are spelled as it spells them."""

from enum import StrEnum, auto


class Layer(StrEnum):
    L1 = "L1"
    L2 = "L2"


class Status(StrEnum):
    ACTIVE = auto()
    CONTESTED = auto()
    DEPRECATED = auto()
    SUPERSEDED = auto()
    PROMOTED = auto()
    DELETED = auto()


class Kind(StrEnum):
    FACT = auto()
    EVENT = auto()
    INSTRUCTION = auto()
    TASK = auto()


class RuleType(StrEnum):
    WORKFLOW = auto()
    PREFERENCE = auto()
    CONVENTION = auto()
    ARCHITECTURE = auto()
    AVOID_PATTERN = auto()
    PREFER_PATTERN = auto()
    TESTING = auto()
    CORRECTION = auto()
    TOOL = auto()


class Stability(StrEnum):
    LOW = "low"
    SEMI_STABLE = "semi-stable"
    STABLE = "stable"


class TrustClass(StrEnum):
    DIRECT_USER_INSTRUCTION = auto()
    USER_CORRECTION = auto()
    REPEATED_USER_PREFERENCE = auto()
    ACCEPTED_CODE_REVIEW_OUTCOME = auto()
    EXISTING_PROJECT_CONVENTION = auto()
    PASSING_TOOL_OR_TEST_OUTCOME = auto()
    AGENT_INFERENCE = auto()
    SINGLE_SESSION_OBSERVATION = auto()
    REPOSITORY_TEXT = auto()
    GENERATED_CONTENT = auto()
    THIRD_PARTY_DOCUMENTATION = auto()


class Durability(StrEnum):
    TEMPORARY = auto()
    SESSION = auto()
    TASK = auto()
    PROJECT = auto()
    REPOSITORY = auto()
    USER_GLOBAL = auto()
    LONG_TERM = auto()
    UNKNOWN = auto()


class SourceKind(StrEnum):
    CONVERSATION = auto()
    TOOL_RESULT = auto()
    FILE = auto()
    PATCH = auto()
    TEST_RESULT = auto()
    GENERATED_CONTENT = auto()
    EXTERNAL_DOCUMENT = auto()
    CODEBASE_ANALYSIS = auto()


class Polarity(StrEnum):
    SUPPORTS = auto()
    CONTRADICTS = auto()
    QUALIFIES = auto()


class Redaction(StrEnum):
    NONE = auto()
    REDACTED = auto()
    DELETED = auto()


class Target(StrEnum):
    DAILY = auto()
    LONG_TERM = auto()


class Decision(StrEnum):
    REJECT = auto()
    DAILY_ONLY = auto()
    CANDIDATE = auto()
    INQUIRY = auto()


class MatchKind(StrEnum):
    NEW = auto()
    DUPLICATE = auto()
    CONFLICT = auto()


class CandidateStatus(StrEnum):
    NEW = auto()
    PATCHED = auto()
    REJECTED = auto()


class Verification(StrEnum):
    LEGACY_UNVERIFIED = auto()
    VERIFIED = auto()
    REVIEW_REQUIRED = auto()
    REJECTED = auto()


class InquiryStatus(StrEnum):
    OPEN = auto()
    ANSWERED = auto()
    WITHDRAWN = auto()
    STALE = auto()


class Level(StrEnum):
    """The risk of an op, or the priority of an inquiry."""

    LOW = auto()
    MEDIUM = auto()
    HIGH = auto()


class OpKind(StrEnum):
    ADD = auto()
    UPDATE = auto()
    SUPERSEDE = auto()
    DEPRECATE = auto()
    CONTEST = auto()
    UNCONTEST = auto()
    UPDATE_STABILITY = auto()
    DECAY = auto()
    FLAG_FOR_REVIEW = auto()
    DELETE = auto()
    REJECT_CANDIDATE = auto()
    REVERT = auto()


class OpStatus(StrEnum):
    PENDING = auto()
    APPLIED = auto()
    UNDONE = auto()
    OUTDATED = auto()
    BLOCKED = auto()
    REJECTED = auto()


class PatchStatus(StrEnum):
    PROPOSED = auto()
    APPLIED = auto()
    PARTIALLY_APPLIED = auto()
    REJECTED = auto()


class DeletionMode(StrEnum):
    AUDIT_PRESERVING = auto()
    PRIVACY_PURGE = auto()


class DeletionReason(StrEnum):
    USER_REQUESTED = auto()
    PRIVACY_SENSITIVE = auto()
    POISONED = auto()
    INVALID = auto()
    OTHER = auto()


class Outcome(StrEnum):
    EXPLICIT_REINFORCEMENT = auto()
    IMPLICIT_SUCCESS = auto()
    NEUTRAL_EXPOSURE = auto()
    EXPLICIT_CORRECTION = auto()


class SearchMode(StrEnum):
    HYBRID = auto()
    KEYWORD = auto()
    SEMANTIC = auto()


class BlockMode(StrEnum):
    SCOPED = auto()
    POLICY_ONLY = auto()
    WAKEUP = auto()
