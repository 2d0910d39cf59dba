"""Keeps the ids of imported rows where it can, and gives others the same new id every time."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.bundle import Bundle
from pi_memory.text.secrets.scan import find_secrets

_PREFIXES = {
    "records": "mem",
    "evidence": "ev",
    "candidates": "cap",
    "inquiries": "inq",
    "reinforcements": "rein",
    "tombstones": "tomb",
}
# An id is printed in the recall block and in commands to copy, so it must be plain.
_PLAIN = re.compile(r"([a-z]{2,5})_[\w.-]{1,80}", re.ASCII)
# The fields that name other rows, and the kind of row that each names.
_LINKS = {
    "records": ("record_id", "record_ids", "supersedes", "superseded_by", "replaces", "settled_by"),
    "evidence": ("evidence_id", "evidence_ids"),
}


def is_plain(id_: str, prefix: str) -> bool:
    found = _PLAIN.fullmatch(id_)
    return found is not None and found[1] == prefix and not find_secrets(id_)


def renamed(engine: Engine, bundle: Bundle) -> Bundle:
    """Of rows with one id, the last counts. A link to a row that the file lacks stays plain too."""
    here = engine.store.records.get_many(it.id for it in bundle.records)
    here |= {op.record.id: op.record for _, op in engine.store.patches.unapplied_ops() if op.record}
    # Two people's stores may each have a `mem_testing`.
    taken = {
        record.id: _derived("mem", f"{record.id} {record.created_at}")
        for record in bundle.records
        if record.id in here and here[record.id].created_at != record.created_at
    }

    def local(kind: str, id_: str) -> str:
        if kind == "records" and id_ in taken:
            return taken[id_]
        return id_ if is_plain(id_, _PREFIXES[kind]) else _derived(_PREFIXES[kind], id_)

    def rows(kind: str, found: Iterable[Any]) -> list[Any]:
        named = {}
        for row in found:
            fields: dict[str, Any] = {"id": local(kind, row.id)}
            for target, names in _LINKS.items():
                for name in names:
                    if isinstance(value := getattr(row, name, None), str):
                        fields[name] = local(target, value)
                    elif value:
                        fields[name] = tuple(local(target, id_) for id_ in value)
            named[fields["id"]] = replace(row, **fields)
        return list(named.values())

    return replace(bundle, **{kind: rows(kind, getattr(bundle, kind)) for kind in _PREFIXES})


def _derived(prefix: str, name: str) -> str:
    return f"{prefix}_{hashlib.sha256(name.encode()).hexdigest()[:12]}"
