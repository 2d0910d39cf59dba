"""A store's contents as one value, and the JSON export that holds it without loss."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from pi_memory.exchange.guards import Keep, keeping
from pi_memory.exchange.json_rows import elements, row
from pi_memory.model.conversation import Conversation
from pi_memory.model.errors import BadInput
from pi_memory.model.evidence import Evidence, Reinforcement
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.notes import Note, ScratchpadItem
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.model.sharing import Sighting
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.turn import PlacedTurn
from pi_memory.store.dump import Application
from pi_memory.text.normalise import NORMALISER

FORMAT = "pi-memory"
SCHEMA_VERSION = 1

_KEY = re.compile(r"(?:[0-9a-f]{2}){0,64}")
# JSON allows these as they are, but a terminal or an editor would act on them.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class KnownProject(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    aliases: tuple[tuple[str, str], ...] = ()


class Bundle(Struct, frozen=True, kw_only=True):
    redacted: bool = False
    turn_key: str | None = None
    projects: Sequence[KnownProject] = ()
    records: Sequence[Record] = ()
    evidence: Sequence[Evidence] = ()
    candidates: Sequence[Candidate] = ()
    inquiries: Sequence[Inquiry] = ()
    reinforcements: Sequence[Reinforcement] = ()
    sightings: Sequence[Sighting] = ()
    tombstones: Sequence[Tombstone] = ()
    notes: Sequence[Note] = ()
    scratchpad: Sequence[ScratchpadItem] = ()
    patches: Sequence[Patch] = ()
    history: Sequence[Application] = ()
    turns: Sequence[PlacedTurn] = ()
    # Only those with pauses.
    conversations: Sequence[Conversation] = ()


SECTIONS: dict[str, type[Any]] = {
    "projects": KnownProject,
    "records": Record,
    "evidence": Evidence,
    "candidates": Candidate,
    "inquiries": Inquiry,
    "reinforcements": Reinforcement,
    "sightings": Sighting,
    "tombstones": Tombstone,
    "notes": Note,
    "scratchpad": ScratchpadItem,
    "patches": Patch,
    "history": Application,
    "turns": PlacedTurn,
    "conversations": Conversation,
}


def to_json(bundle: Bundle) -> str:
    """It names no time of its own, so the same store always gives the same bytes."""
    header = {"format": FORMAT, "schema_version": SCHEMA_VERSION}
    return document(header | msgspec.structs.asdict(bundle))


def document(members: Mapping[str, Any]) -> str:
    """A JSON object with one row on each line, which diffs and greps well."""
    return "".join(_pieces(members))


def from_json(members: dict[str, msgspec.Raw], name: str, keep: Keep) -> Bundle:
    """Whole or not at all, as its rows depend on each other. Nothing depends on a guard."""
    mend = partial(keeping, keep=keep)
    sections: dict[str, list[Any]] = {section: [] for section in SECTIONS}
    for section, kind in SECTIONS.items():
        for where, raw in elements(members, section):
            try:
                sections[section].append(row(raw, kind, keep_null=True, mend=mend))
            except BadInput as error:
                raise type(error)(f"{name}, {where}: {error} Nothing was imported.") from None
    bundle = Bundle(
        redacted=row(members.get("redacted", b"false"), bool),
        turn_key=str(msgspec.json.decode(members.get("turn_key", b"null")) or "") or None,
        **sections,
    )
    _check_keys(bundle, name)
    return bundle


def _check_keys(bundle: Bundle, name: str) -> None:
    """A key that cannot be used would fail every later write."""
    for tombstone in bundle.tombstones:
        if tombstone.normaliser > NORMALISER:
            raise BadInput(f"{name} holds tombstones from a newer pi-memory. Upgrade this one.")
        marks = (*tombstone.marks, *tombstone.part_marks)
        if not _KEY.fullmatch(tombstone.key) or any(mark.words < 0 for mark in marks):
            raise BadInput(f"{name} holds a damaged tombstone. Export it again.")
    if not _KEY.fullmatch(bundle.turn_key or ""):
        raise BadInput(f"{name} holds a damaged turn_key. Export it again.")


def _pieces(members: Mapping[str, Any]) -> Iterator[str]:
    for number, (name, value) in enumerate(members.items()):
        yield f'{"," if number else "{"}\n"{name}": '
        if isinstance(value, list | tuple) and value:
            yield from (f"{',' if n else '['}\n{_encoded(it)}" for n, it in enumerate(value))
            yield "\n]"
        else:
            yield _encoded(value)
    yield "\n}\n"


def _encoded(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
