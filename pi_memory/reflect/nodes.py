"""What the graph is made of."""

from enum import StrEnum, auto

from msgspec import Struct


class NodeKind(StrEnum):
    RECORD = auto()
    EVIDENCE = auto()
    CANDIDATE = auto()
    INQUIRY = auto()
    TOMBSTONE = auto()


class EdgeKind(StrEnum):
    """Each reads from its source to its target: a record is `supported_by` evidence."""

    SUPPORTED_BY = auto()
    CONTRADICTED_BY = auto()
    QUALIFIED_BY = auto()
    SUPERSEDED_BY = auto()
    TOMBSTONED_BY = auto()
    CONFLICTS_WITH = auto()
    RESEMBLES = auto()
    WOULD_REPLACE = auto()
    ASKS_ABOUT = auto()
    ANSWERED_BY = auto()

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Node(Struct, frozen=True, kw_only=True):
    id: str
    kind: NodeKind
    text: str
    status: str
    # The layer of a record, or the trust class of a candidate or of evidence.
    detail: str = ""
    # Where a record or evidence came from. For a record, that is a file or a way in.
    source: str = ""
    # A record's heading in its file. Many records without one are sorted by meaning instead.
    topic: str = ""
    standing: bool = False
    # Recall gives it as a warning, and not as a rule.
    contested: bool = False
    # The conversations in which the person said it again, and the calls that its guards stopped.
    repeated: int = 0
    stopped: int = 0
    guards: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()


class Edge(Struct, frozen=True):
    source: str
    kind: EdgeKind
    target: str
