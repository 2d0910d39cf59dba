"""Projects, with the aliases by which a checkout finds its own."""

from pi_memory.model.scope import Project
from pi_memory.store import tables
from pi_memory.store.aliases import Aliases
from pi_memory.store.database import Database
from pi_memory.store.rows import Rows


class Projects(Rows[Project], Aliases):
    def __init__(self, db: Database) -> None:
        Rows.__init__(self, db, tables.projects, Project, "project", "project list")
        Aliases.__init__(self, db.rows)
