"""The queue of background jobs."""

from pi_memory.model.job import Job, JobStatus
from pi_memory.model.scope import Place
from pi_memory.store.database import Database
from pi_memory.store.rows import Rows
from pi_memory.store.tables import table_of

jobs = table_of("jobs", Job)


class Jobs(Rows[Job]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, jobs, Job, "job", "background list")

    def unfinished(self, place: Place) -> list[Job]:
        waiting = jobs.c.status.in_([JobStatus.QUEUED, JobStatus.RUNNING])
        return self.select(*self.visible(place), waiting)
