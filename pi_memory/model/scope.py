"""Where something holds, and where the caller stands."""

from pathlib import Path

from msgspec import Struct

DEFAULT_PROFILE = "default"
LOCAL_RESOURCE = "local"


class Scope(Struct, frozen=True, kw_only=True):
    """Where a record holds. No project means global; the fields after it only narrow."""

    profile: str = DEFAULT_PROFILE
    resource: str = LOCAL_RESOURCE
    project: str | None = None
    thread: str | None = None
    branch: str | None = None
    paths: tuple[str, ...] = ()

    @property
    def shelf(self) -> tuple[str, str, str | None]:
        """The part of the scope that the indexes are partitioned by."""
        return (self.profile, self.resource, self.project)

    @property
    def names(self) -> list[str]:
        """The parts of it that a person chooses the words of."""
        return [name for name in (self.thread, self.branch, *self.paths) if name]

    def covers(self, other: "Scope") -> bool:
        """Whether this scope holds everywhere that `other` does."""
        return (
            (self.profile, self.resource) == (other.profile, other.resource)
            and self.project in (None, other.project)
            and self.thread in (None, other.thread)
            and self.branch in (None, other.branch)
            and (not self.paths or (bool(other.paths) and set(other.paths) <= set(self.paths)))
        )

    def may_replace(self, other: "Scope") -> bool:
        """A project's statement takes the place of no record that other projects rely on."""
        return self.shelf == other.shelf or self.covers(other)

    def meets(self, other: "Scope") -> bool:
        """Whether there may be a place where both scopes hold."""
        narrowing = (
            (self.project, other.project),
            (self.thread, other.thread),
            (self.branch, other.branch),
        )
        return (self.profile, self.resource) == (other.profile, other.resource) and all(
            ours is None or theirs is None or ours == theirs for ours, theirs in narrowing
        )


class Place(Struct, frozen=True, kw_only=True):
    """Where the caller stands: who they are, and in which checkout."""

    profile: str
    resource: str
    project: str
    thread: str | None
    branch: str | None
    root: Path
    cwd: Path

    @property
    def scope(self) -> Scope:
        """The default scope of a write: the whole of this project."""
        return Scope(profile=self.profile, resource=self.resource, project=self.project)

    @property
    def global_scope(self) -> Scope:
        return Scope(profile=self.profile, resource=self.resource)


class Project(Struct, frozen=True, kw_only=True):
    id: str
    name: str
