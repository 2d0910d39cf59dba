"""Reads the data folder of pi-persistent-intelligence."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from pi_memory.exchange.json_rows import FILE_BYTES, lines, readable_rows
from pi_memory.exchange.pi import rows as pi
from pi_memory.exchange.pi.to_bundle import purged_ids, slug
from pi_memory.files import read_text
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.times import parse_time

T = TypeVar("T")

_RECORDS = ("memory/L1.identity.jsonl", "memory/L2.playbooks.jsonl", "memory/projects/*.jsonl")
_PARTS = ("memory/*.jsonl", "memory/projects/*.jsonl", "inbox/captured.jsonl", "daily/*.md")
_ITEM = re.compile(r"(?m)^[ \t]*[-*+] \[([ xX])\][ \t]+(\S.*)")


class _Identity(Struct):
    project_id: str = ""
    git_root: str | None = None


class _Profile(Struct):
    project_identity: _Identity | None = None


class _Wording(Struct):
    id: str = ""
    statement: str = ""


class _Op(Struct):
    target_id: str = ""
    record: _Wording | None = None
    to_record: _Wording | None = None
    updates: _Wording | None = None


class _Patch(Struct):
    ops: tuple[_Op, ...] = ()


def read_folder(folder: Path, problems: list[str]) -> pi.PiStore:
    """Derived files are passed over, and patch files are read only for what must stay out."""
    if not folder.is_dir():
        step = (
            "For a bundle, use `pi-memory import bundle`." if folder.exists() else "Check the path."
        )
        raise NotFound(f"There is no folder at {folder}. {step}")
    if not any(_files(folder, *_PARTS)):
        raise BadInput(
            f"{folder} is not a pi-persistent-intelligence folder. Name the one that holds "
            "memory/ and inbox/, usually ~/.pi/agent/pi-memory."
        )

    def rows(kind: type[T], *patterns: str) -> list[T]:
        found = (line for path, name in _files(folder, *patterns) for line in lines(path, name))
        return readable_rows(found, kind, problems)

    identities = (profile.project_identity for profile in rows(_Profile, "memory/profiles.jsonl"))
    store = pi.PiStore(
        records=rows(pi.PiRecord, *_RECORDS),
        candidates=rows(pi.PiCandidate, "inbox/captured.jsonl"),
        evidence=rows(pi.PiEvidence, "memory/evidence.jsonl"),
        tombstones=rows(pi.PiTombstone, "memory/tombstones.jsonl"),
        inquiries=rows(pi.PiInquiry, "memory/inquiries.jsonl"),
        reinforcements=rows(pi.PiReinforcement, "memory/reinforcement.jsonl"),
        notes=list(_notes(folder, problems)),
        scratchpad=[
            (text.strip(), tick != " ")
            for path, _ in _files(folder, "scratchpad.md")
            for tick, text in _ITEM.findall(read_text(path, FILE_BYTES))
        ],
        folders={slug(it.project_id): it.git_root for it in identities if it and it.git_root},
    )
    for record_id, text in _leftovers(folder, purged_ids(store), problems):
        store.leftovers.setdefault(record_id, []).append(text)
    return store


def _files(folder: Path, *patterns: str) -> Iterator[tuple[Path, str]]:
    for pattern in patterns:
        for path in sorted(folder.glob(pattern)):
            # macOS leaves a `._name` of its own beside each file in an archive.
            if path.is_file() and not path.name.startswith("."):
                yield path, path.relative_to(folder).as_posix()


def _notes(folder: Path, problems: list[str]) -> Iterator[pi.PiNote]:
    for path, name in _files(folder, "daily/*.md"):
        try:
            day, text = parse_time(path.stem, typed=True), read_text(path, FILE_BYTES)
        except BadInput as error:
            problems.append(f"{name} was skipped: {error}")
            continue
        tidy = "\n".join(line.rstrip() for line in text.split("\n"))
        yield from (pi.PiNote(text=it, created_at=day) for it in tidy.split("\n\n") if it.strip())


def _leftovers(folder: Path, purged: set[str], problems: list[str]) -> Iterator[tuple[str, str]]:
    for path, name in _files(folder, "patches/*.json") if purged else ():
        for patch in readable_rows([(name, read_text(path, FILE_BYTES))], _Patch, problems):
            for op in patch.ops:
                for wording in filter(None, (op.record, op.to_record, op.updates)):
                    if (record_id := wording.id or op.target_id) in purged and wording.statement:
                        yield record_id, wording.statement
