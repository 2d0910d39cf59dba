"""The table `aliases`, by which a checkout finds its project. It needs no SQLAlchemy.

An alias is a kind and a value, and has one owner.

| Kind | Value |
|---|---|
| `remote`, `bare` | An address: a normalised remote, or the path of a bare repository |
| `commit`, `path` | A root commit, and the folder of a checkout |
| `link` | A folder whose project a person chose |
| `checkout` | A checkout as it was last seen: its stamp, its address and its folder |
| `history`, `cutoff` | A root commit that another project owns, and the end of a shallow clone |
| `former` | An address that the project has left |
| `accepted` | An address that is known to belong with the project's others |
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pi_memory.store.precheck import Query

Alias = tuple[str, str]

# These say what a checkout is. The others are bookkeeping.
NAMING = ("link", "remote", "bare", "commit", "path")
_HOLDERS = ("turns", "memories", "candidates", "notes", "scratchpad", "inquiries", "evidence")


class Seen(NamedTuple):
    """A folder outside git has no stamp."""

    project: str
    stamp: str
    address: str | None
    path: str

    @property
    def alias(self) -> Alias:
        return "checkout", f"{self.stamp}\t{self.address or ''}\t{self.path}"


def address_alias(address: str) -> Alias:
    return ("bare" if address.startswith("/") else "remote"), address


def shared_alias(kind: str, commit: str, project: str) -> Alias:
    """For a commit that several projects may have."""
    return kind, f"{commit}\t{project}"


class Aliases:
    def __init__(self, query: Query) -> None:
        self._query = query

    def owner(self, alias: Alias) -> str | None:
        found = self._query("SELECT project FROM aliases WHERE kind = ? AND value = ?", alias)
        return next((project for (project,) in found), None)

    def aliases(self, project: str) -> list[Alias]:
        query = "SELECT kind, value FROM aliases WHERE project = ? ORDER BY rowid"
        return [(kind, value) for kind, value in self._query(query, (project,))]

    def values(self, project: str, *kinds: str) -> list[str]:
        return [value for kind, value in self.aliases(project) if kind in kinds]

    def addresses(self, project: str) -> list[str]:
        """Those that it has not left, the oldest first."""
        former = self.values(project, "former")
        return [it for it in self.values(project, "remote", "bare") if it not in former]

    def commits(self, project: str) -> list[str]:
        found = self.values(project, "commit", "history", "cutoff")
        return [value.partition("\t")[0] for value in found]

    def with_commit(self, commit: str) -> list[str]:
        found = [self.owner(("commit", commit))]
        found += [row[0] for kind in ("history", "cutoff") for row in self._starting(kind, commit)]
        return list(dict.fromkeys(project for project in found if project))

    def with_address_ending(self, name: str) -> list[str]:
        found = self._query(
            "SELECT project FROM aliases WHERE kind IN ('remote', 'bare') "
            "AND lower(substr(value, -length(?1))) = ?1 ORDER BY rowid",
            (f"/{name}",),
        )
        return list(dict.fromkeys(project for (project,) in found))

    def has_folder(self, folder: Path) -> bool:
        # Not by `encodable`, whose module would add a third to the hook after each tool call.
        path = str(folder).encode(errors="backslashreplace").decode()
        return self.owner(("path", path)) is not None

    def checkouts(self, project: str) -> list[Seen]:
        """The first that was seen comes first."""
        return [_seen(project, value) for value in self.values(project, "checkout")]

    def sightings(self, stamp: str) -> list[Seen]:
        """One clone, at each folder where it has been."""
        return [_seen(*row) for row in self._starting("checkout", stamp)]

    def holds_memory(self, project: str) -> bool:
        tests = " OR ".join(f"EXISTS (SELECT 1 FROM {it} WHERE project = ?1)" for it in _HOLDERS)
        return any(held for (held,) in self._query(f"SELECT {tests}", (project,)))

    def set_aliases(self, project: str, aliases: Iterable[Alias]) -> None:
        for alias in aliases:
            self._query("INSERT OR REPLACE INTO aliases VALUES (?, ?, ?)", (*alias, project))

    def drop_aliases(self, project: str, aliases: Iterable[Alias]) -> None:
        drop = "DELETE FROM aliases WHERE kind = ? AND value = ? AND project = ?"
        for alias in aliases:
            self._query(drop, (*alias, project))

    def _starting(self, kind: str, first: str) -> list[tuple[str, str]]:
        query = "SELECT project, value FROM aliases WHERE kind = ? AND value > ? AND value < ?"
        found = self._query(query, (kind, f"{first}\t", f"{first}\n"))
        return [(project, value) for project, value in found]


def _seen(project: str, value: str) -> Seen:
    stamp, _, rest = value.partition("\t")
    address, _, path = rest.partition("\t")
    return Seen(project, stamp, address or None, path)
