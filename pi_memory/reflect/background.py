"""A queue of reports. Nothing runs by itself: `background run` works through it and exits."""

from collections.abc import Callable, Iterator
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.errors import BadUsage, PiMemoryError
from pi_memory.model.job import Job, JobStatus
from pi_memory.model.values import new_id
from pi_memory.reflect.consolidation import Consolidation, consolidate
from pi_memory.reflect.diagnostics import Diagnostics, diagnose
from pi_memory.reflect.failures import Failures, failures
from pi_memory.reflect.graph import Graph, graph
from pi_memory.reflect.handoff import Handoff, handoff
from pi_memory.reflect.maintenance.maintain import Maintenance, maintain
from pi_memory.reflect.procedures import Procedures, procedures
from pi_memory.reflect.report import Report, shorten
from pi_memory.reflect.saving import publish
from pi_memory.reflect.timeline import Timeline, timeline
from pi_memory.text.secrets.scan import redact

KINDS: dict[str, Callable[[Engine], Report]] = {
    Maintenance.NAME: maintain,
    Diagnostics.NAME: diagnose,
    Graph.NAME: graph,
    Timeline.NAME: timeline,
    Consolidation.NAME: consolidate,
    Procedures.NAME: procedures,
    Failures.NAME: failures,
    Handoff.NAME: handoff,
}
MOST_ATTEMPTS = 3

# pi-persistent-intelligence has these as jobs of their own.
_PART_OF_DIAGNOSTICS = ("provenance-liveness", "reverification")


def enqueue(engine: Engine, kind: str) -> Job:
    name = kind.strip().lower().replace("_", "-").removeprefix("memory-")
    name = Diagnostics.NAME if name in _PART_OF_DIAGNOSTICS else name
    if name not in KINDS:
        shown = shorten(redact(kind), 40)
        raise BadUsage(f"There is no job {shown!r}. Choose one of: {', '.join(KINDS)}.")
    with engine.write():
        job = Job(id=new_id("job"), scope=engine.place.scope, created_at=engine.now(), kind=name)
        engine.store.jobs.add(job)
    return job


def run_queue(engine: Engine) -> Iterator[Job]:
    """Run this project's jobs, oldest first, and yield each as it ends.

    A runner holds a file lock on its job, which the system frees however the runner dies. So a
    running job whose lock is free was abandoned, and no timeout has to guess at that.
    """
    while claimed := _claim(engine):
        job, lock = claimed
        try:
            job = replace(_attempt(engine, job), finished_at=engine.now())
            with engine.write():
                engine.store.jobs.replace(job)
        finally:
            lock.release()
        # Safe only now: nobody looks at the lock of a job that has ended.
        Path(lock.lock_file).unlink(missing_ok=True)
        yield job


def _claim(engine: Engine) -> tuple[Job, BaseFileLock] | None:
    jobs = engine.store.jobs
    with engine.store.write():
        for job in jobs.unfinished(engine.place):
            lock = FileLock(engine.home / f"{job.id}.lock", mode=0o600)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            job = replace(
                job, status=JobStatus.RUNNING, attempts=job.attempts + 1, started_at=engine.now()
            )
            jobs.replace(job)
            return job, lock
    return None


def _attempt(engine: Engine, job: Job) -> Job:
    if job.attempts > MOST_ATTEMPTS:
        error = (
            f"Its runner was killed {MOST_ATTEMPTS} times. Run `pi-memory {job.kind}` to see why."
        )
        return replace(job, status=JobStatus.FAILED, attempts=MOST_ATTEMPTS, error=error)
    try:
        report = publish(engine, KINDS[job.kind], save=True)
    except PiMemoryError as error:
        return replace(job, status=JobStatus.FAILED, error=str(error))
    except Exception as error:  # one job must not stop the queue
        # Only its type: the message of an error that we did not word may quote a record.
        cause = f"{type(error).__name__}. Run `pi-memory {job.kind}` to see more."
        return replace(job, status=JobStatus.FAILED, error=f"It stopped on an unexpected {cause}")
    summary = report.outline().summary
    return replace(job, status=JobStatus.SUCCEEDED, summary=summary, saved=report.saved)


def jobs_here(engine: Engine) -> list[Job]:
    return engine.store.jobs.all(engine.place)
