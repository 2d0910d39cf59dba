"""What the import of a store did, or would do."""

from msgspec import Struct

from pi_memory.exchange.stores.projects import Placement


class Tally(Struct, kw_only=True):
    """What became of the rows of one kind."""

    found: int = 0
    added: int = 0
    # Proposed in a patch, for a person to apply.
    waiting: int = 0
    known: int = 0
    refused: int = 0


class ImportReport(Struct, kw_only=True):
    dry_run: bool
    format: str
    counts: dict[str, Tally] = {}
    projects: list[Placement] = []
    # The patch that added the records, and the one that holds what waits for a person.
    patch_id: str | None = None
    waiting_patch_id: str | None = None
    problems: list[str] = []

    def tally(self, kind: str, found: int) -> Tally:
        return self.counts.setdefault(kind, Tally(found=found))

    def count(self, kind: str, *, found: int, added: int, known: int) -> None:
        """The rest were refused."""
        refused = found - added - known
        self.counts[kind] = Tally(found=found, added=added, known=known, refused=refused)
