"""Checks that the store is sound and that its records still rest on something."""

from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from functools import lru_cache
from itertools import chain
from typing import Any, ClassVar

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.patches.audit import audit
from pi_memory.model.enums import Polarity, Redaction, Status
from pi_memory.model.errors import StoreDamaged
from pi_memory.model.prose import texts_of
from pi_memory.model.record import Record
from pi_memory.model.values import batches
from pi_memory.model.wording import count
from pi_memory.reflect.report import Item, Outline, Report, command, sections
from pi_memory.reflect.survey import Survey
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.records import Records
from pi_memory.store.store import Store
from pi_memory.store.turns import Turns
from pi_memory.text.secrets.scan import find_secrets
from pi_memory.workspace.citations import Freshness


class Area(StrEnum):
    INTEGRITY = auto()
    INDEX = auto()
    SECRETS = auto()
    PROVENANCE = auto()
    REVERIFICATION = auto()


class Severity(StrEnum):
    ERROR = auto()
    WARNING = auto()


_HEADINGS = {
    Area.INTEGRITY: ("Integrity", "The store is not as its patches and tombstones left it."),
    Area.INDEX: ("Indexes", "Search can miss what the indexes lack."),
    Area.SECRETS: ("Secrets", "Output is redacted, but the file holds these. Rotate them too."),
    Area.PROVENANCE: ("Provenance", "Nothing says where these came from."),
    Area.REVERIFICATION: (
        "To verify again",
        "What these rested on is gone, or speaks against them.",
    ),
}
_REINDEX = command("reindex")
# Not `restore` itself: only a person can tell which backup is from before the fault.
_BACKUPS = command("backup", "--list")
_RESTORE = "Choose a backup from before this, and give it to `restore`."


class Diagnosis(Struct, frozen=True, kw_only=True):
    check: Area
    code: str
    severity: Severity
    message: str
    command: str
    # The record, or other row, that it is about.
    id: str | None = None
    text: str | None = None


class Diagnostics(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "diagnostics"

    # False if any finding is an error.
    ok: bool
    findings: tuple[Diagnosis, ...]

    def outline(self) -> Outline:
        errors = sum(it.severity is Severity.ERROR for it in self.findings)
        summary = f"{count(errors, 'error')} and {count(len(self.findings) - errors, 'warning')}."
        healthy = "No findings: integrity, indexes, secrets, provenance and evidence were checked."
        by_check = (
            (*_HEADINGS[check], [_item(found) for found in self.findings if found.check is check])
            for check in Area
        )
        return Outline(
            title="Diagnostics",
            summary=summary if self.findings else healthy,
            sections=sections(*by_check),
        )


def diagnose(engine: Engine) -> Diagnostics:
    """Integrity, indexes and secrets are checked in the whole store, the rest in this project."""
    findings: list[Diagnosis] = []
    with engine.store.read():
        survey = Survey(engine)
        whole = (check(engine) for check, _ in STORE_CHECKS.values())
        for found in (*whole, _provenance(survey), _reverification(survey)):
            try:
                findings.extend(found)
            except StoreDamaged as error:
                findings.append(_error(Area.INTEGRITY, "unreadable", str(error), _BACKUPS))
    return Diagnostics(
        ok=all(it.severity is not Severity.ERROR for it in findings),
        findings=tuple(dict.fromkeys(findings)),
    )


def _ledger(engine: Engine) -> Iterator[Diagnosis]:
    store = engine.store
    for fault in audit(engine):
        yield _error(Area.INTEGRITY, "ledger_fault", f"{fault} {_RESTORE}", _BACKUPS)
    blocked = (it.record_id for it in store.tombstones.all() if it.record_id and it.marks)
    for record in store.records.get_many(blocked).values():
        if record.is_current:
            message, fix = "It has a tombstone, yet it is current.", command("forget", record.id)
            yield _error(Area.INTEGRITY, "tombstoned_but_current", message, fix, record.id)


def _purge(engine: Engine) -> Iterator[Diagnosis]:
    if engine.store.meta.get(PURGE_PENDING):
        message = "A purge is not finished: it has left the tables, but not yet every file."
        yield _error(Area.INTEGRITY, "purge_unfinished", message, _REINDEX)


def _indexes(engine: Engine) -> Iterator[Diagnosis]:
    store = engine.store
    records = store.records
    kept = records.seqs(record.id for record in records.stream() if not record.is_purged)
    yield from _disagreements(store, records, set(kept.values()), "record")
    yield from _disagreements(store, store.turns, store.turns.searchable(), "turn")
    # Turns get their vectors as they are searched, so it is normal for them to wait.
    if waiting := len(records.vectors.pending()):
        message = f"{count(waiting, 'record')} can be found by keyword only, for want of a vector."
        yield _warning(Area.INDEX, "vectors_pending", message, _REINDEX)


def _disagreements(
    store: Store, rows: Records | Turns, expected: set[int], noun: str
) -> Iterator[Diagnosis]:
    for name, held in (("keyword", rows.keywords.seqs()), ("vector", rows.vectors.seqs())):
        if missing := expected - held:
            message = f"The {name} index lacks {count(len(missing), noun)}."
            yield _error(Area.INDEX, f"{name}_index_incomplete", message, _REINDEX)
        if extra := held - expected:
            message = f"The {name} index holds {count(len(extra), 'entry')} for no {noun}."
            yield _error(Area.INDEX, f"{name}_index_orphans", message, _REINDEX)
    made = rows.vectors.seqs() - set(rows.vectors.pending()) if store.db.has_vectors else set()
    if lost := sum(len(batch) - len(rows.vectors.get(batch)) for batch in batches(made)):
        message = f"The vector index has lost the vectors of {count(lost, noun)}."
        yield _error(Area.INDEX, "vectors_lost", message, _REINDEX)


def _secrets(engine: Engine) -> Iterator[Diagnosis]:
    """Text that was stored before its secret's shape was known. No finding quotes any of it."""
    store = engine.store
    scan = lru_cache(maxsize=4096)(lambda text: [secret.kind for secret in find_secrets(text)])

    def found(id_: str, row: Struct, where: str, *fix: str) -> Iterator[Diagnosis]:
        if kinds := [kind for text in texts_of(row, "stated", "prose") for kind in scan(text)]:
            message = f"{where} holds what looks like a secret ({kinds[0]})."
            message += " The command reads that secret from stdin." * ("-" in fix)
            yield _error(Area.SECRETS, "secret", message, command(*fix), id_)

    for id_, state in store.ledger.states():
        record = store.ledger.decode(state)
        yield from found(id_, record, "A record or its history", "forget", id_, "--purge")
    others: dict[str, Iterable[Any]] = {
        "A candidate": store.candidates.stream(),
        "Some evidence": store.evidence.stream(),
        "An inquiry": store.inquiries.stream(),
        "A note": chain(store.notes.stream(), store.scratchpad.stream()),
    }
    for where, rows in others.items():
        for row in rows:
            yield from found(row.id, row, where, "forget", "--matching", "-", "--purge")


# The checks of the whole store, by their names in `doctor`, with what it says if all is well.
STORE_CHECKS = {
    "ledger": (_ledger, "It holds."),
    "purge": (_purge, ""),
    "vectors": (_indexes, "The indexes are whole."),
    "secrets": (_secrets, "None is stored, as far as they are recognised."),
}


def _provenance(survey: Survey) -> Iterator[Diagnosis]:
    """The compatibility policy accepts records from before trust and evidence were kept."""
    if not survey.engine.policy.governance.require_trust:
        return
    for record in survey.current:
        lacking = {"evidence": not record.evidence_ids, "trust class": record.trust_class is None}
        missing = [name for name, lacks in lacking.items() if lacks]
        if missing and survey.confirmed_at(record) is None:
            message, fix = f"It has no {' and no '.join(missing)}.", command("reinforce", record.id)
            yield _warning(Area.PROVENANCE, "no_provenance", message, fix, record)


def _reverification(survey: Survey) -> Iterator[Diagnosis]:
    for record in survey.current:
        evidence = survey.evidence_of(record.evidence_ids)
        dead = [it.id for it in evidence if it.redaction is Redaction.DELETED]
        against = [it.id for it in evidence if it.polarity is Polarity.CONTRADICTS]
        unconfirmed = survey.confirmed_at(record) is None
        problems = []
        if dead and len(dead) == len(evidence):
            message = "All its evidence was deleted, so recall leaves it out."
            problems.append(("evidence_deleted", message, command("deprecate", record.id)))
        elif dead and unconfirmed:
            message = f"Part of its evidence was deleted: {', '.join(dead)}."
            problems.append(("evidence_partly_deleted", message, command("reinforce", record.id)))
        if (against := [it for it in against if it not in dead]) and unconfirmed:
            message = f"Evidence contradicts it: {', '.join(against)}."
            if record.status is Status.ACTIVE:
                problems.append(("contradicted", message, command("contest", record.id)))
        if gone := [
            it.now.path for it in survey.dependencies.of(record) if it.state is Freshness.GONE
        ]:
            message = f"What it cites in {', '.join(gone)} is gone, so recall leaves it out."
            problems.append(("citation_gone", message, command("maintain")))
        yield from (_warning(Area.REVERIFICATION, *problem, record) for problem in problems)


def _error(check: Area, code: str, message: str, fix: str, id_: str | None = None) -> Diagnosis:
    return Diagnosis(
        check=check, code=code, severity=Severity.ERROR, message=message, command=fix, id=id_
    )


def _warning(
    check: Area, code: str, message: str, fix: str, record: Record | None = None
) -> Diagnosis:
    return Diagnosis(
        check=check,
        code=code,
        severity=Severity.WARNING,
        message=message,
        command=fix,
        id=record.id if record else None,
        text=record.text if record else None,
    )


def _item(found: Diagnosis) -> Item:
    message = f"{found.severity.capitalize()}: {found.message}"
    return Item(
        id=found.id or "",
        text=found.text or message,
        details=(message,) if found.text else (),
        command=found.command,
    )
