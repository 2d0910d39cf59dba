"""What a host passed on while the store could not take it, kept in files until it can."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine.home import DEFERRED
from pi_memory.files import write_file
from pi_memory.model.conversation import Conversation
from pi_memory.model.prose import map_marked
from pi_memory.model.turn import Arrival, Turn
from pi_memory.text.marks import TombstoneIndex


class Deferred(Struct, frozen=True, kw_only=True):
    """One event. Its turns are redacted, and it has none if they were off the record."""

    before: Conversation | None
    after: Conversation
    arrivals: list[Arrival] = []
    # A prompt whose hook never had the store open. `after` then only says where it was typed.
    prompt: Turn | None = None


def put(home: Path, event: Deferred) -> None:
    # Numbered, not timed, so that a wrong clock cannot reorder them.
    last = max((int(path.name[:12]) for path in _files(home)), default=0)
    name = f"{last + 1:012}-{os.urandom(4).hex()}.json"
    write_file(home / DEFERRED / name, encoded(event), private=True)


def waiting(home: Path) -> Iterator[tuple[Path, Deferred]]:
    """The oldest first."""
    for path in _files(home):
        try:
            yield path, decoded(path.read_bytes())
        except FileNotFoundError:  # another process has just stored it
            continue
        except msgspec.DecodeError:  # nothing can store it, and no purge could look into it
            path.unlink(missing_ok=True)


def scrub(home: Path, marks: TombstoneIndex) -> None:
    for path, event in waiting(home):
        arrivals = [replace(it, turn=map_marked(it.turn, marks.scrub)) for it in event.arrivals]
        prompt = event.prompt and map_marked(event.prompt, marks.scrub)
        if (scrubbed := replace(event, arrivals=arrivals, prompt=prompt)) != event:
            write_file(path, encoded(scrubbed), private=True)


def encoded(event: Deferred) -> bytes:
    return msgspec.json.encode(event)


def decoded(data: bytes) -> Deferred:
    return msgspec.json.decode(data, type=Deferred)


def _files(home: Path) -> list[Path]:
    return sorted((home / DEFERRED).glob(f"{'[0-9]' * 12}-*.json"))
