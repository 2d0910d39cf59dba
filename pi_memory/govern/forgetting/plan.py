"""An erasure as a plan: what a person is shown, and exactly what is then changed."""

from pathlib import Path

from msgspec import Struct, field

from pi_memory.model.inbox import Candidate
from pi_memory.model.record import Record
from pi_memory.model.tombstone import Tombstone
from pi_memory.store.scrub import Written

EARLIER = "earlier wording"
# Such an item has the id of its record or candidate.
GUARD = "guard"


class Item(Struct, frozen=True):
    """Something that an erasure takes or leaves."""

    # A word from the manual, such as "record", "note" or "turn".
    kind: str
    id: str
    project: str | None
    # The words that go, or those that stay.
    text: str
    # False when only these words go, and the rest of it stays.
    whole: bool = True


class Files(Struct, frozen=True, kw_only=True):
    """What an erasure does to the files beside the store."""

    # Backups, from which the same is erased.
    purged: tuple[Path, ...] = ()
    # Saved reports, unfinished copies, and backups that may hold the text and cannot be opened.
    deleted: tuple[Path, ...] = ()
    # Files that pi-memory does not keep, and so does not change.
    foreign: tuple[Path, ...] = ()


class Plan(Struct, kw_only=True):
    goes: list[Item] = field(default_factory=list)
    # What holds some of the text, or much the same, and is left alone.
    stays: list[Item] = field(default_factory=list)
    # The longer words that a phrase was found inside, and that are left alone.
    longer_words: set[str] = field(default_factory=set)
    # The wordings that cannot be stored afterwards.
    barred: list[str] = field(default_factory=list)
    files: Files = Files()
    # The files in repositories whose shared rules hold some of it. They are not changed.
    shared: tuple[Path, ...] = ()

    tombstones: list[Tombstone] = field(default_factory=list)
    purged: dict[str, Record] = field(default_factory=dict)
    # Each as it will be. Its earlier versions are erased.
    trimmed: dict[str, Record] = field(default_factory=dict)
    # The patch and position of each op that loses what it holds.
    ops: set[tuple[str, int]] = field(default_factory=set)
    candidates: set[str] = field(default_factory=set)
    # Candidates that lose only a tag, a cue or a citation, each as it will be.
    relabelled: list[Candidate] = field(default_factory=list)
    evidence: set[str] = field(default_factory=set)
    # Evidence that something else rests on, which keeps its place and loses its words.
    redacted: set[str] = field(default_factory=set)
    inquiries: set[str] = field(default_factory=set)
    reinforcements: set[str] = field(default_factory=set)
    turns: list[str] = field(default_factory=list)
    rewrites: list[Written] = field(default_factory=list)

    def within(self, shown: "Plan") -> bool:
        """Whether it takes nothing that the other plan did not show."""
        return set(self.goes) <= set(shown.goes) and all(
            set(getattr(self.files, name)) <= set(getattr(shown.files, name))
            for name in ("purged", "deleted")
        )


def item_of(statement: Record | Candidate) -> Item:
    kind = "record" if isinstance(statement, Record) else "candidate"
    return Item(kind, statement.id, statement.scope.project, statement.text)
