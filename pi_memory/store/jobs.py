"""The queue of background jobs."""

from sqlalchemy import Column, Integer, Table, Text

from pi_memory.model.job import Job, JobStatus
from pi_memory.model.scope import Place
from pi_memory.store.database import Database
from pi_memory.store.rows import Rows
from pi_memory.store.tables import (
    Json,
    UtcTime,
    columns,
    metadata,
    prose,
    row_columns,
    scope_columns,
)

jobs = Table(
    "jobs",
    metadata,
    *row_columns(),
    *scope_columns(),
    *columns(Text, "kind", "status", "summary"),
    *columns(UtcTime, "started_at", "finished_at"),
    Column("attempts", Integer),
    Column("saved", Json),
    prose("error"),
)


class Jobs(Rows[Job]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, jobs, Job, "job", "background list")

    def unfinished(self, place: Place) -> list[Job]:
        waiting = jobs.c.status.in_([JobStatus.QUEUED, JobStatus.RUNNING])
        return self.select(*self.visible(place), waiting)
