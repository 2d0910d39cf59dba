"""What a job has to do on the server, decided when its turn comes."""

from contextlib import suppress
from enum import Enum, auto
from typing import Any

import msgspec
from msgspec.structs import replace

from pi_memory.engine.screen import refuse_secret
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.sync import documents
from pi_memory.model.enums import CandidateStatus, Status
from pi_memory.model.errors import SecretFound
from pi_memory.model.record import Record
from pi_memory.model.sync import (
    ABSENT,
    UNREADABLE,
    Content,
    Link,
    Source,
    SyncJob,
    document_id_of,
    is_pulled,
)

# The revision of a document while a write to it may or may not have happened.
UNKNOWN = "?"
# Takes up an operation's id, so that a first request that is still on its way is ignored.
_WITHDRAWN = "(withdrawn)"
PARENT_TAG = "parent:"

Item = dict[str, Any]


class SyncStep(Enum):
    NOTHING = auto()
    RETAIN = auto()
    DELETE = auto()
    ERASE = auto()


def rendered(content: Content | None) -> str:
    """Messages go as a JSON array, which the server extends on an append."""
    return content if isinstance(content, str) else msgspec.json.encode(content).decode()


def parent_tag(job: SyncJob) -> str:
    """Names the conversation that an imported one was forked from."""
    return next((tag for tag in job.tags if tag.startswith(PARENT_TAG)), "")


class Outgoing:
    """Use within a write: what is read here must be what gets marked as sent."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._store = connection.engine.store

    def step(self, job: SyncJob) -> SyncStep:
        if job.source is not Source.RECORD:
            steps = {Source.DELETION: SyncStep.DELETE, Source.ERASURE: SyncStep.ERASE}
            return steps.get(job.source, SyncStep.RETAIN)
        links = self._store.sync.links
        record, link = self._store.records.get(job.record_id or ""), links.of(job)
        if record and self._approval_undone(record):
            return SyncStep.NOTHING
        revision = self._revision(record)
        if link and revision in (link.local, link.remote):
            if revision == ABSENT:
                links.drop(link)
            else:
                links.put(replace(link, local=revision))
            return SyncStep.NOTHING
        if record and self._bank_of(record, job):
            record.map_prose(refuse_secret)
            return SyncStep.RETAIN
        return SyncStep.DELETE if link or revision == ABSENT else SyncStep.NOTHING

    def drop_needless(self) -> None:
        """Remove the jobs that would send nothing, such as that of a record just pulled."""
        jobs = self._store.sync.jobs
        for job in jobs.ready(self._connection.reach()):
            with suppress(SecretFound):
                if self.step(job) is SyncStep.NOTHING:
                    jobs.remove([job.id])

    def prepare(self, job: SyncJob) -> tuple[SyncJob, Item]:
        """The job as it is once sent, and its item. A repeat is built from today's record too."""
        item: Item = {"document_id": job.document_id, "update_mode": job.update_mode}
        if job.source is not Source.RECORD:
            self.track(job)
            fields = {"content": rendered(job.content), "context": job.context, "tags": job.tags}
            return job, job.options | fields | item
        record = self._store.records.get(job.record_id or "")
        bank = self._bank_of(record, job) if record else None
        self.note(job, UNKNOWN)
        if not record or not bank:
            return replace(job, revision=UNKNOWN), item | {"content": _WITHDRAWN}
        item |= self._record_item(record, bank)
        # If it has changed since a first try, there is no telling which of the two will count.
        revision = self._revision(record)
        revision = revision if job.revision in (None, revision) else UNKNOWN
        size = len(record.text.encode())
        return replace(job, revision=revision, size=size, tags=tuple(bank.tags)), item

    def track(self, job: SyncJob) -> None:
        """Remember a document that is not a record's, so that a later purge can find it."""
        sync = self._store.sync
        link = sync.links.of(job) or _link(job, None, sync.purges())
        sync.links.put(replace(link, remote=parent_tag(job)))

    def replaced(self, job: SyncJob) -> None:
        """A document that was unreadable now says what the job did, which has seen the purge."""
        sync = self._store.sync
        link = sync.links.of(job)
        if link and link.local == UNREADABLE + sync.purges():
            sync.links.put(replace(link, local=sync.purges()))

    def note(self, job: SyncJob, revision: str) -> None:
        """Remember what the server now has of a record."""
        links = self._store.sync.links
        if revision == ABSENT:
            links.drop(job)
            return
        known = links.of(job)
        links.put(_link(job, (known and known.record_id) or job.record_id, revision))

    def _record_item(self, record: Record, bank: Bank) -> Item:
        replaced = self._store.records.get_many(record.supersedes).values()
        superseded = [document_id_of(it) for it in replaced]
        lost_guards = documents.has_lost_guards(self._connection.engine, record)
        tags = ("source:pi", *bank.tags, documents.RECORD_TAG, f"status:{record.status}")
        return {
            "content": record.text,
            "context": f"A reviewed record ({record.kind}): {record.heading}".rstrip(": "),
            "timestamp": record.created_at.isoformat(),
            # A record's own tags get a prefix, so that none can pass for a scope's.
            "tags": [*tags, f"layer:{record.layer}", *(f"topic:{tag}" for tag in record.tags)],
            "metadata": documents.metadata_of(record, superseded, lost_guards),
            "observation_scopes": self._connection.observation_scopes(bank),
        }

    def _revision(self, record: Record | None) -> str:
        if not record or not record.is_current or record.scope.thread:
            return ABSENT
        return documents.revision_of(record, self._store.tombstones.key())

    def _bank_of(self, record: Record, job: SyncJob) -> Bank | None:
        """The job's bank, if the record belongs there."""
        shared = record.is_current and not record.scope.thread
        banks = (bank for bank in self._connection.banks if bank.scope.shelf == record.scope.shelf)
        return next((bank for bank in banks if shared and bank.id == job.bank), None)

    def _approval_undone(self, record: Record) -> bool:
        """That only returns another machine's record to the inbox; it does not retract it."""
        if record.status is not Status.DEPRECATED or not is_pulled(record.origin):
            return False
        return not self._store.candidates.count(record_id=record.id, status=CandidateStatus.PATCHED)


def _link(job: SyncJob, record_id: str | None, revision: str) -> Link:
    return Link(
        scope=job.scope,
        server=job.server,
        bank=job.bank,
        document_id=job.document_id,
        record_id=record_id,
        local=revision,
        remote=revision,
    )
