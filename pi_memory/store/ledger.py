"""Every version of every record, and the hash chain over the patches that made them.

The chain covers salted digests, never text. A purge erases a version's state and salt, and the
chain still holds without saying anything about what was there.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, select

from pi_memory.model.record import Record, Version
from pi_memory.model.values import batches
from pi_memory.store.database import Database, damaged
from pi_memory.store.meta import Meta
from pi_memory.store.rows import stream
from pi_memory.store.tables import ledger, stamp, versions

_HEAD = "ledger_head"


def without_defaults(record: Record) -> dict[str, Any]:
    """A record as JSON values, without its empty fields."""
    fields: dict[str, Any] = msgspec.to_builtins(record)
    fields["scope"] = {name: value for name, value in fields["scope"].items() if value}
    return {name: value for name, value in fields.items() if value not in (None, "", [], ())}


class LedgerEntry:
    """The ledger entry of a patch that is being applied."""

    def __init__(self, db: Database, patch_id: str, at: datetime, approved_by: str) -> None:
        self._db = db
        self._meta = Meta(db)
        row = {"patch_id": patch_id, "at": at, "approved_by": approved_by}
        self._seq = db.scalar(ledger.insert().returning(ledger.c.seq), row)
        self._hash = _begin_hash(self._meta.get(_HEAD) or "", patch_id, at, approved_by)

    def add(self, changes: Sequence[tuple[int, Record, bool]]) -> None:
        """Keep each (op position, record, whether it erases the record's earlier versions)."""
        rows = []
        for position, record, erases in changes:
            salt, state = (
                os.urandom(16).hex(),
                msgspec.json.encode(without_defaults(record)).decode(),
            )
            row = {"record_id": record.id, "version": record.version, "erases": erases}
            row |= {"entry": self._seq, "position": position, "salt": salt, "state": state}
            rows.append(row | {"digest": (digest := _digest(salt, state))})
            self._hash.update(_link(record.id, record.version, digest, erases))
        self._db.rows(versions.insert(), rows)
        self._db.rows(
            "UPDATE versions SET salt = NULL, state = NULL WHERE record_id = ? AND version < ?",
            [(record.id, record.version) for _, record, erases in changes if erases],
        )

    def seal(self) -> None:
        sealed = self._hash.hexdigest()
        self._db.rows("UPDATE ledger SET hash = ? WHERE seq = ?", (sealed, self._seq))
        self._meta.set(_HEAD, sealed)


class Ledger:
    def __init__(self, db: Database) -> None:
        self._db = db

    def open_entry(self, patch_id: str, at: datetime, approved_by: str) -> LedgerEntry:
        return LedgerEntry(self._db, patch_id, at, approved_by)

    def history(self, record_ids: Iterable[str]) -> list[Version]:
        """Every version of these records, each record's oldest first."""
        return [
            version
            for batch in batches(record_ids)
            for version in self._versions(versions.c.record_id.in_(batch))
        ]

    def made_by(self, patch_id: str) -> list[Version]:
        return self._versions(ledger.c.patch_id == patch_id)

    def as_of(self, record_ids: Iterable[str], moment: datetime) -> dict[str, Record | None]:
        return {
            version.record_id: version.record
            for version in self.history(record_ids)
            if version.record is None or version.record.updated_at <= moment
        }

    def states(self) -> Iterator[tuple[str, str]]:
        """Each version that is not erased, as its record's id and its JSON."""
        wanted = (versions.c.record_id, versions.c.state)
        for row in stream(self._db, versions, wanted, versions.c.state.is_not(None)):
            yield row.record_id, row.state

    def entries(self) -> int:
        return int(self._db.scalar("SELECT count(*) FROM ledger"))

    def faults(self) -> Iterator[str]:
        """Recompute every digest and the whole chain."""
        rows = stream(self._db, versions, list(versions.c))
        groups = groupby(rows, lambda row: row.entry)
        group = next(groups, None)
        previous = ""
        for entry in stream(self._db, ledger, list(ledger.c)):
            chain = _begin_hash(previous, entry.patch_id, entry.at, entry.approved_by)
            while group and group[0] <= entry.seq:
                for row in group[1]:
                    chain.update(_link(row.record_id, row.version, row.digest, row.erases))
                    if row.state is not None and _digest(row.salt, row.state) != row.digest:
                        yield f"Version {row.version} of {row.record_id} was altered."
                group = next(groups, None)
            if chain.hexdigest() != entry.hash:
                yield f"The ledger breaks at entry {entry.seq}, for {entry.patch_id}."
            previous = entry.hash or ""
        if group or previous != (Meta(self._db).get(_HEAD) or ""):
            yield "The end of the ledger is missing."
        for query, fault in _LOOSE_ENDS:
            yield from (fault.format(*row) for row in self._db.rows(query))

    def _versions(self, where: ColumnElement[bool]) -> list[Version]:
        query = (
            select(versions, ledger.c.patch_id, ledger.c.at)
            .join(ledger, ledger.c.seq == versions.c.entry)
            .where(where)
            .order_by(versions.c.seq)
        )
        return [
            Version(
                record_id=row.record_id,
                version=row.version,
                patch_id=row.patch_id,
                position=row.position,
                at=row.at,
                record=self.decode(row.state) if row.state else None,
            )
            for row in self._db.rows(query)
        ]

    def decode(self, state: str) -> Record:
        try:
            return msgspec.json.decode(state, type=Record)
        except msgspec.DecodeError as error:
            raise damaged(self._db.path, "a version of a record is not valid") from error


_LOOSE_ENDS = (
    (
        """SELECT 'memories_' || column1 FROM (VALUES ('insert'), ('update'), ('delete'))
            EXCEPT SELECT name FROM sqlite_master WHERE type = 'trigger'""",
        "The trigger {}, which guards the records, was dropped.",
    ),
    (
        """SELECT version, record_id FROM versions AS v WHERE state IS NULL AND NOT EXISTS (
            SELECT 1 FROM versions WHERE record_id = v.record_id AND version > v.version AND erases)
        """,
        "Version {} of {} was erased, but not by a purge.",
    ),
    (
        "SELECT record_id FROM versions EXCEPT SELECT id FROM memories",
        "The record {} was removed without a patch.",
    ),
    (
        "SELECT patch_id FROM ledger EXCEPT SELECT id FROM patches",
        "The applied patch {} was removed.",
    ),
    (
        """SELECT m.id FROM memories AS m
            JOIN versions AS v ON v.record_id = m.id AND v.version = m.version
            JOIN ledger ON ledger.seq = v.entry
            JOIN ops ON ops.patch_id = ledger.patch_id AND ops.position = v.position
            WHERE m.status = 'deleted' AND ops.kind = 'delete'
            EXCEPT SELECT record_id FROM tombstones""",
        "The tombstone of {} was removed.",
    ),
    (
        """SELECT value, m.id FROM memories AS m, json_each(evidence_ids)
            WHERE value NOT IN (SELECT id FROM evidence)""",
        "The evidence {} of {} was removed.",
    ),
)


def _digest(salt: str | None, state: str) -> str:
    return hashlib.sha256(f"{salt}\n{state}".encode()).hexdigest()


def _begin_hash(previous: str, patch_id: str, at: datetime, approved_by: str) -> "hashlib._Hash":
    return hashlib.sha256(f"{previous}\n{patch_id}\n{stamp(at)}\n{approved_by}\n".encode())


def _link(record_id: str, version: int, digest: str, erases: bool) -> bytes:
    return f"{record_id} {version} {digest} {int(erases)}\n".encode()
