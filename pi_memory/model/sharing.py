"""What the store knows of the rules that a project shares through git."""

from datetime import datetime

from msgspec import Struct

from pi_memory.model.prose import Prose
from pi_memory.model.record import Statement
from pi_memory.model.scope import Scope

# The source of the candidates and patches that a shared section gives.
SOURCE = "shared section"
# Starts the origin of a record that came from one. The rule's id follows.
ORIGIN = "shared:"
# The tags by which a person keeps a record out of the section, or puts it in.
PERSONAL = "personal"
TEAM = "team"


class Sighting(Struct, frozen=True, kw_only=True):
    """One state of one rule in the shared section. It holds digests, and none of the words."""

    id: str
    scope: Scope
    created_at: datetime
    # The rule's id in the section.
    rule: str
    file: Prose[str]
    # The commit that was checked out, and where.
    head: str = ""
    checkout: Prose[str] = ""
    # `share` brought this state about, here.
    own: bool = False
    gone: bool = False
    words: str = ""
    guards: tuple[str, ...] = ()
    # The record that stood for the rule at the time, and the digest of what that said.
    held: str = ""
    record_id: str | None = None
    # What was put to the person: the rule's words or its removal, and its guards.
    candidate_id: str | None = None
    patch_id: str | None = None

    @property
    def version(self) -> tuple[str, frozenset[str]]:
        return self.words, frozenset(self.guards)


def came_by_sharing(statement: Statement) -> bool:
    return (statement.origin or "").startswith(ORIGIN)
