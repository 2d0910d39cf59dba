"""background enqueue, run and list."""

from collections.abc import Iterator
from typing import Annotated, Any

from pi_memory.commands.arguments import Limit
from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command, group
from pi_memory.commands.framework.lines import (
    Line,
    Table,
    bad,
    caution,
    faint,
    good,
    name,
    next_step,
)
from pi_memory.model.job import Job, JobStatus
from pi_memory.reflect.background import KINDS, enqueue, run_queue

_STYLES = {
    JobStatus.QUEUED: faint,
    JobStatus.RUNNING: caution,
    JobStatus.SUCCEEDED: good,
    JobStatus.FAILED: bad,
}


def _listed(result: dict[str, Any]) -> Iterator[Line]:
    jobs: list[Job] = result["jobs"]
    if not jobs:
        yield next_step("No jobs. To queue one", "background enqueue diagnostics")
        return
    yield Table(
        [
            (
                name(job.id),
                job.kind,
                _STYLES[job.status](job.status.value),
                faint(f"{job.finished_at or job.created_at:%Y-%m-%d %H:%M}"),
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
) -> dict[str, Any]:
    """Queue a report for this project."""
    return {"jobs": [enqueue(call.engine, kind)]}


@command(
    "background run",
    view=_listed,
    fails=lambda result: any(job.status is JobStatus.FAILED for job in result["jobs"]),
)
def run_jobs(call: Call) -> dict[str, Any]:
    """Make and save this project's queued reports.

    Several runners may work at once. A job whose runner was killed is taken up again.
    """
    return {"jobs": list(run_queue(call.engine))}


@command("background list", view=_listed)
def list_jobs(call: Call, *, limit: Limit = None) -> dict[str, Any]:
    """List this project's jobs, the latest last."""
    jobs = call.engine.store.jobs.all(call.engine.place)
    return {"jobs": jobs[::-1][:limit][::-1]}
