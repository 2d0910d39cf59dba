"""A report that was asked for now and is made later."""

from datetime import datetime
from enum import StrEnum, auto

from msgspec import Struct

from pi_memory.model.prose import Prose
from pi_memory.model.scope import Scope


class JobStatus(StrEnum):
    QUEUED = auto()
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()


class Job(Struct, frozen=True, kw_only=True):
    """Holds no stored text, so that a purge has nothing to find in it."""

    id: str
    scope: Scope
    created_at: datetime
    # The name of the report, such as "diagnostics".
    kind: str
    status: JobStatus = JobStatus.QUEUED
    attempts: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None
    # The report's one-line summary, which holds only counts.
    summary: str = ""
    error: Prose[str] = ""
    saved: tuple[str, ...] = ()
