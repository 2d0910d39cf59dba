"""The states in which shared rules have been seen."""

from collections.abc import Collection

from msgspec.structs import replace

from pi_memory.model.sharing import Sighting
from pi_memory.store import tables
from pi_memory.store.database import Database
from pi_memory.store.rows import Rows

_APPROVED = "SELECT id, record_id FROM candidates WHERE status = 'patched'"


class Sightings(Rows[Sighting]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, tables.sightings, Sighting, "sighting", "share")

    def blank(self, record_ids: Collection[str], candidate_ids: Collection[str]) -> None:
        """For a purge. Only which record stood for a rule stays, so that `share` can drop it."""
        if not (found := self.all()):
            return
        approved = {row[0]: row[1] for row in self.db.rows(_APPROVED)}
        for it in found:
            record_id = approved.get(it.candidate_id or "", it.record_id)
            if record_id in record_ids or it.candidate_id in candidate_ids:
                blanks = replace(it, words="", guards=(), held="")
                self.replace(replace(blanks, record_id=record_id, candidate_id=None))
            elif it.record_id in record_ids:
                self.replace(replace(it, held=""))
