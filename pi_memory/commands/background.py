"""background enqueue, run and list."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Struct

from pi_memory.commands.arguments import Limit
from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.lines import Line, Table, bad, caution, faint, good, name, next_step
from pi_memory.model.job import Job, JobStatus
from pi_memory.model.times import MINUTE, shown
from pi_memory.reflect.background import KINDS, enqueue, jobs_here, run_queue

_STYLES = {
    JobStatus.QUEUED: faint,
    JobStatus.RUNNING: caution,
    JobStatus.SUCCEEDED: good,
    JobStatus.FAILED: bad,
}


class Jobs(Struct, frozen=True):
    jobs: list[Job]


def _listed(result: Jobs) -> Iterator[Line]:
    if not (jobs := result.jobs):
        yield next_step("No job is queued. To queue one", "background enqueue diagnostics")
        return
    yield Table(
        [
            (
                name(job.id),
                job.kind,
                _STYLES[job.status](job.status.value),
                faint(shown(job.finished_at or job.created_at, MINUTE)),
                "\n".join((job.error or job.summary, *job.saved[:1])),
            )
            for job in jobs
        ]
    )
    if any(job.status is JobStatus.QUEUED for job in jobs):
        yield next_step("To run what is queued", "background run")


background = group(
    "background", "Queue reports, and make them later.", slash="memory-background", default="list"
)


@command("background enqueue", view=_listed)
def enqueue_job(
    call: Call, kind: Annotated[str, Arg(f"One of: {', '.join(KINDS)}.", "KIND")]
) -> Jobs:
    """Queue a report for this project."""
    return Jobs([enqueue(call.engine, kind)])


def _any_failed(result: Jobs) -> bool:
    return any(job.status is JobStatus.FAILED for job in result.jobs)


@command("background run", view=_listed, fails=_any_failed)
def run_jobs(call: Call) -> Jobs:
    """Make and save this project's queued reports.

    Several runners may work at once. A job whose runner was killed is taken up again.
    """
    return Jobs(list(run_queue(call.engine)))


@command("background list", view=_listed)
def list_jobs(call: Call, *, limit: Limit = None) -> Jobs:
    """List this project's jobs, the latest last."""
    return Jobs(jobs_here(call.engine)[::-1][:limit][::-1])
