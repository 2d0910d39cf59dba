"""Projects, and the aliases by which a checkout finds its own."""

from pi_memory.model.scope import Project
from pi_memory.store import tables
from pi_memory.store.database import Database
from pi_memory.store.rows import Rows

Alias = tuple[str, str]


class Projects(Rows[Project]):
    """An alias is a kind (`link`, `remote`, `commit` or `path`) and a value."""

    def __init__(self, db: Database) -> None:
        super().__init__(db, tables.projects, Project, "project", "project list")

    def owner(self, alias: Alias) -> str | None:
        query = "SELECT project FROM aliases WHERE kind = ? AND value = ?"
        project: str | None = self.db.scalar(query, alias)
        return project

    def aliases(self, project: str) -> list[Alias]:
        query = "SELECT kind, value FROM aliases WHERE project = ? ORDER BY rowid"
        return [(kind, value) for kind, value in self.db.rows(query, (project,))]

    def set_aliases(self, project: str, aliases: list[Alias]) -> None:
        rows = [(kind, value, project) for kind, value in aliases]
        self.db.rows("INSERT OR REPLACE INTO aliases VALUES (?, ?, ?)", rows)
