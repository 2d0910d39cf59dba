"""Patches and their ops. A patch is read without its ops unless they are asked for."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from msgspec.structs import replace
from sqlalchemy import bindparam, func, select

from pi_memory.model.enums import OpStatus
from pi_memory.model.patch import Op, Patch
from pi_memory.model.values import batches
from pi_memory.store import tables
from pi_memory.store.database import Database
from pi_memory.store.ledger import without_defaults
from pi_memory.store.rows import Rows, stream


class Patches(Rows[Patch]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, tables.patches, Patch, "patch", "patch list")
        self._ops = Rows(db, tables.ops, Op, "op", "patch show")

    def add(self, *values: Patch) -> None:
        super().add(*values)
        for patch in values:
            for batch in batches(patch.ops):
                rows = [self._op_row(op) | {"patch_id": patch.id} for op in batch]
                self.db.rows(tables.ops.insert(), rows)

    def with_ops(self, patch: Patch) -> Patch:
        return replace(patch, ops=tuple(self._ops.select(tables.ops.c.patch_id == patch.id)))

    def op_counts(self) -> dict[str, int]:
        patch_id = tables.ops.c.patch_id
        return {
            row[0]: row[1]
            for row in self.db.rows(select(patch_id, func.count()).group_by(patch_id))
        }

    def settle_ops(self, patch_id: str, ops: Iterable[Op]) -> None:
        """Record what became of each op."""
        self.db.rows(
            "UPDATE ops SET status = ?, problem = ? WHERE patch_id = ? AND position = ?",
            [(op.status.value, op.problem, patch_id, op.position) for op in ops],
        )

    def replace_ops(self, ops: Iterable[tuple[str, Op]]) -> None:
        column = tables.ops.c
        change = tables.ops.update().where(
            column.patch_id == bindparam("patch"), column.position == bindparam("which")
        )
        rows = [self._op_row(op) | {"patch": patch, "which": op.position} for patch, op in ops]
        self.db.rows(change, rows)

    def unapplied_ops(self) -> Iterator[tuple[str, Op]]:
        return self._stream_ops(tables.ops.c.status != OpStatus.APPLIED)

    def ops_on(self, record_ids: Collection[str]) -> list[tuple[str, Op]]:
        """The ops, with their patch ids, that add or change one of these records."""
        column = tables.ops.c
        added = func.json_extract(column.record, "$.id")
        return [
            found
            for batch in batches(record_ids, 10_000)
            for found in self._stream_ops(column.record_id.in_(batch) | added.in_(batch))
        ]

    def ops_at(self, places: Collection[tuple[str, int]]) -> list[tuple[str, Op]]:
        """The ops at these positions of these patches, each with its patch's id."""
        rows = self._ops.among("patch_id", {patch_id for patch_id, _ in places})
        wanted = (row for row in rows if (row.patch_id, row.position) in places)
        return [(row.patch_id, self._ops.from_row(row)) for row in wanted]

    def to_row(self, value: Patch) -> dict[str, Any]:
        return super().to_row(replace(value, ops=()))

    def _op_row(self, op: Op) -> dict[str, Any]:
        record = without_defaults(op.record) if op.record else None
        return self._ops.to_row(replace(op, record=None)) | {"record": record}

    def _stream_ops(self, where: Any) -> Iterator[tuple[str, Op]]:
        for row in stream(self.db, tables.ops, list(tables.ops.c), where):
            yield row.patch_id, self._ops.from_row(row)
