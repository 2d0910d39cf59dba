"""The opt-in record of the latest automatic recall, for finding out why it gave what it did."""

from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.engine.home import REPORTS
from pi_memory.files import write_file
from pi_memory.hindsight.api.replies import is_forgotten
from pi_memory.hindsight.names import digest
from pi_memory.model.conversation import LastRecall
from pi_memory.model.errors import NotFound
from pi_memory.model.recall import Remote
from pi_memory.retain import conversation


class Asked(Struct, frozen=True, kw_only=True):
    bank_id: str
    returned: int
    # Those left once this store's own, other scopes' and forgotten ones were dropped.
    usable: int
    error: str = ""


class Snapshot(Struct, frozen=True, kw_only=True):
    at: datetime
    query: str
    banks: list[Asked]
    memories: list[Remote]


def save(engine: Engine, snapshot: Snapshot) -> None:
    write_file(_path(engine), msgspec.json.encode(snapshot), private=True)


def load(engine: Engine) -> Snapshot | None:
    """Without what has been forgotten since."""
    try:
        taken = msgspec.json.decode(_path(engine).read_bytes(), type=Snapshot)
    except (OSError, msgspec.DecodeError):
        return None
    kept = [it for it in taken.memories if not is_forgotten(engine, engine.place.scope, it.text)]
    return msgspec.structs.replace(taken, memories=kept)


def last_block(engine: Engine) -> LastRecall | None:
    """The ids in the block that a host last showed here, if `capture.last_recall` keeps them."""
    try:
        return conversation.current(conversation.latest(engine)).last_recall
    except NotFound:
        return None


def _path(engine: Engine) -> Path:
    """Among the reports, which every purge clears."""
    place = engine.place
    key = digest("\n".join((place.profile, place.resource, place.project)), 12)
    return engine.home / REPORTS / f"hindsight-last-recall-{key}.json"
