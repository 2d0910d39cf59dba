"""Delivers the queue, each job once and each document's jobs in order.

A retain is an operation whose id is stored before the request leaves. After any doubt, the server
is asked about that id. A job counts as delivered only when its operation has completed.
"""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import timedelta
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.files import locked
from pi_memory.hindsight.api.client import bank_path, document_path
from pi_memory.hindsight.api.operations import operation, operation_path
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.errors import Busy, Forbidden, Outage, OverQuota, Rejected, Unauthorised
from pi_memory.hindsight.sync.erasures import carry_out
from pi_memory.hindsight.sync.outgoing import UNKNOWN, Outgoing, SyncStep
from pi_memory.hindsight.sync.purges import queue_rewrites
from pi_memory.hindsight.sync.textless import keeps_text
from pi_memory.hindsight.sync.turn_documents import split
from pi_memory.model.errors import BadInput, SecretFound, StoreLocked
from pi_memory.model.sync import ABSENT, Delivery, Source, SyncJob

ATTEMPTS = 5
PATIENCE_SECONDS = 120.0
_BATCH = 50
_OPERATIONS_AT_ONCE = 4
_POLL_SECONDS = 0.2
_FIRST_RETRY = timedelta(seconds=30)
_HICCUPS = 3
# A person who waits for the result is kept waiting through a pause of up to this long.
_SHORT_PAUSE_SECONDS = 5
_RUNNING = ("pending", "processing")


class Flushed(Struct, kw_only=True):
    retained: int = 0
    deleted: int = 0
    failed: int = 0
    last_error: str = ""
    # Why it stopped early.
    outage: Outage | None = None


def flush(connection: Connection, *, wait: float = 0, document_id: str | None = None) -> Flushed:
    """Send what is due. With `wait`, send everything, until nothing has moved for that long."""
    connection.aim()
    run = _Flush(connection, wait, document_id)
    try:
        with sole_flusher(connection, wait):
            run.run()
            if document_id is None and queue_rewrites(connection, thorough=bool(wait)):
                run.run()
    except Outage as outage:
        run.result.outage = outage
    except StoreLocked as locked:
        run.result.outage = Outage(str(locked)) if wait else None
    return run.result


def sole_flusher(connection: Connection, seconds: float) -> AbstractContextManager[None]:
    return locked(connection.engine.home / "hindsight", seconds, "syncing with Hindsight")


def _unsent(job: SyncJob) -> SyncJob:
    return replace(job, status=Delivery.QUEUED, operation_id=None, revision=None)


class _Flush:
    def __init__(self, connection: Connection, wait: float, document_id: str | None) -> None:
        self._connection = connection
        self._client = connection.client
        self._engine = connection.engine
        self._jobs = connection.engine.store.sync.jobs
        self._outgoing = Outgoing(connection)
        self._selection = connection.reach(document_id)
        self._wait = wait
        # One flush uses up at most one attempt of a job.
        self._failed: set[str] = set()
        self._checked = False
        # Nothing more is retained then, but deletions still go.
        self._over_quota = False
        self.result = Flushed()

    def run(self) -> None:
        moved_at, hiccups = time.monotonic(), 0
        while True:
            try:
                moved, running = self._round()
            except Outage as outage:
                hiccups += 1
                lasting = isinstance(outage, Unauthorised | OverQuota) or hiccups > _HICCUPS
                if isinstance(outage, Busy):
                    patience = min(self._wait, self._client.seconds_left, _SHORT_PAUSE_SECONDS)
                    if lasting or not 0 < outage.seconds <= patience:
                        raise
                    time.sleep(outage.seconds)
                    continue
                if lasting or not (self._wait and self._checked):
                    raise
                # Only a reply was lost, unless this fails too.
                self._client.check_health()
                continue
            if moved:
                moved_at = time.monotonic()
            elif running and time.monotonic() - moved_at < self._wait:
                time.sleep(_POLL_SECONDS)
            else:
                return

    def _round(self) -> tuple[bool, int]:
        """Whether anything moved, and how many operations the server is still working on."""
        operations: dict[str | None, list[SyncJob]] = {}
        for job in filter(self._is_due, self._jobs.sent(self._selection)):
            operations.setdefault(job.operation_id, []).append(job)
        running = sum(not self._attempt(jobs, self._follow) for jobs in operations.values())
        started = running < _OPERATIONS_AT_ONCE and self._start()
        return started or running < len(operations), running

    def _is_due(self, job: SyncJob) -> bool:
        early = job.retry_at and job.retry_at > self._engine.now() and not self._wait
        return not early and job.id not in self._failed

    def _start(self) -> bool:
        due = list(islice(filter(self._is_due, self._jobs.ready(self._selection)), _BATCH))
        if not due:
            return False
        batches: dict[tuple[str, str], list[SyncJob]] = {}
        actions = {SyncStep.DELETE: self._delete, SyncStep.ERASE: self._erase}
        singles = []
        with self._engine.write():
            # A patch may have replaced some since they were read.
            for job in self._jobs.get_many(job.id for job in due).values():
                step = self._step(job)
                if step in actions:
                    singles.append((job, actions[step]))
                elif step is SyncStep.RETAIN:
                    # Only records travel together, and not after they have been in a failed batch.
                    alone = job.source is not Source.RECORD or job.error
                    batches.setdefault((job.bank, job.id if alone else ""), []).append(job)
        for job, action in singles:
            self._attempt([job], action)
        for jobs in batches.values():
            if self._over_quota:
                self._failed.update(job.id for job in jobs)
            else:
                self._attempt(jobs, self._send)
        return True

    def _step(self, job: SyncJob) -> SyncStep:
        try:
            step = self._outgoing.step(job)
        except SecretFound:
            self._fail([job], "The record holds what looks like a secret. Edit it.", final=True)
            return SyncStep.NOTHING
        if step is SyncStep.NOTHING:
            self._jobs.remove([job.id])
        return step

    def _attempt(self, jobs: list[SyncJob], action: Callable[[list[SyncJob]], bool]) -> bool:
        if not self._checked:
            # Anything may answer 404, and on a deletion that would pass for success.
            self._client.check_health()
            self._checked = True
        try:
            return action(jobs)
        except BadInput as error:
            self._fail(jobs, str(error), final=True)
        except (Forbidden, OverQuota) as error:
            # The operation that was asked about may exist.
            if action == self._follow:
                raise
            self._declined(jobs, error)
        except Rejected as error:
            self._client.check_health()
            # After a 500 the operation may exist all the same.
            self._fail(jobs, str(error), final=error.status < 500, in_doubt=error.status >= 500)
        return True

    def _declined(self, jobs: list[SyncJob], error: Outage) -> None:
        """The server took none of them, so they must not hold up their documents' deletion."""
        with self._engine.write():
            stored = self._jobs.get_many(job.id for job in jobs).values()
            self._jobs.replace(*(_unsent(job) for job in stored))
        if isinstance(error, OverQuota):
            self._failed.update(job.id for job in jobs)
            self._over_quota, self.result.outage = True, error
        else:
            # If the key may not even read, the fault is not these jobs'.
            self._client.find("GET", bank_path(jobs[0].bank, "tags"), params={"limit": 1})
            self._fail(jobs, str(error), final=False)

    def _send(self, jobs: list[SyncJob]) -> bool:
        first = jobs[0]
        # Derived, so that a job that comes back with a backup keeps its id.
        name = " ".join(f"{job.id}:{job.attempts}:{bool(job.error)}" for job in jobs)
        operation_id = first.operation_id or str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        with self._engine.write():
            still_here = self._jobs.get_many(job.id for job in jobs).values()
            prepared = [self._outgoing.prepare(job) for job in still_here]
            self._jobs.replace(
                *(
                    replace(job, status=Delivery.SENT, operation_id=operation_id)
                    for job, _ in prepared
                )
            )
        if prepared:
            body = {
                "items": [it for _, it in prepared],
                "async": True,
                "operation_id": operation_id,
            }
            try:
                self._client.request("POST", bank_path(first.bank, "memories"), json=body)
            except Rejected as error:
                appends = first.source is Source.CONVERSATION and first.update_mode == "append"
                if not appends or error.status != 400 or keeps_text(self._connection, first.bank):
                    raise
                self._split(first)
        return True

    def _split(self, append: SyncJob) -> None:
        with self._engine.write():
            if stored := self._jobs.get(append.id):
                self._jobs.add(*split(self._engine, stored))
                self._jobs.remove([stored.id])

    def _follow(self, jobs: list[SyncJob]) -> bool:
        """False while the server is still working on them."""
        bank = jobs[0].bank
        found = operation(self._connection, bank, jobs[0].operation_id or "")
        children = found.child_operations or []
        if found.status == "not_found":
            self._attempt(jobs, self._send)
            return False
        # The child of a cancelled operation may still write.
        if found.status in _RUNNING or any(child.status in _RUNNING for child in children):
            return False
        for child in children:
            # A child keeps the text for ever. The parent holds only the id, and stays.
            with suppress(Rejected, Forbidden):
                self._client.request("DELETE", f"{operation_path(bank, child.operation_id)}/delete")
        if found.status == "completed":
            self._delivered(jobs)
            self.result.retained += len(jobs)
        else:
            reason = self._client.safe(found.error_message or "")
            problem = f"Hindsight reports the retain as {found.status}. {reason}".strip()
            self._fail(jobs, problem, final=found.status == "cancelled")
        return True

    def _delete(self, jobs: list[SyncJob]) -> bool:
        job = jobs[0]
        if job.source is Source.RECORD:
            with self._engine.write():
                self._outgoing.note(job, UNKNOWN)
        reply = self._client.find("DELETE", document_path(job.bank, job.document_id))
        self._delivered([replace(job, revision=ABSENT, options={"found": reply is not None})])
        self.result.deleted += reply is not None
        return True

    def _erase(self, jobs: list[SyncJob]) -> bool:
        carry_out(self._connection, jobs[0])
        return True

    def _delivered(self, jobs: Sequence[SyncJob]) -> None:
        with self._engine.write():
            # Read again, since a purge may have scrubbed them meanwhile.
            stored = self._jobs.get_many(job.id for job in jobs)
            for job in jobs:
                if job.revision is not None:
                    self._outgoing.note(job, job.revision)
                elif job.update_mode == "replace":
                    self._outgoing.replaced(job)
                if receipt := stored.get(job.id):
                    deleted = job.revision == ABSENT
                    self._jobs.replace(
                        replace(
                            receipt,
                            status=Delivery.DELIVERED,
                            content=None,
                            revision=None,
                            error="",
                            options=job.options if deleted else {},
                            update_mode="delete" if deleted else job.update_mode,
                        )
                    )
            self._jobs.prune_receipts(jobs[0].scope, jobs[0].source)

    def _fail(
        self, jobs: Sequence[SyncJob], error: str, *, final: bool, in_doubt: bool = False
    ) -> None:
        with self._engine.write():
            for job in self._jobs.get_many(job.id for job in jobs).values():
                in_flight = in_doubt and job.operation_id
                job = replace(job, error=error)
                if not in_flight:
                    job = _unsent(job)
                # One bad item fails its batch, so the others lose no attempt: each goes alone.
                if len(jobs) == 1 or in_flight:
                    job = self._charged(job, final)
                self._jobs.replace(job)

    def _charged(self, job: SyncJob, final: bool) -> SyncJob:
        self._failed.add(job.id)
        self.result.failed += 1
        self.result.last_error = job.error
        attempts = job.attempts + 1
        if final or attempts % ATTEMPTS == 0:
            return replace(job, attempts=attempts, status=Delivery.DEAD, retry_at=None)
        pause = _FIRST_RETRY * 2 ** (job.attempts % ATTEMPTS)
        return replace(job, attempts=attempts, retry_at=self._engine.now() + pause)
