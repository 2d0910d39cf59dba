"""The public Python API, and the wiring that every front shares."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from enum import StrEnum
from types import UnionType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.embedding import IN_PASSING
from pi_memory.engine.engine import PathLike
from pi_memory.model.enums import BlockMode, Layer, SearchMode, Target
from pi_memory.model.errors import BadUsage, PurgeUnfinished, StoreUnavailable
from pi_memory.model.recall import Block, Hit, Request, Xray
from pi_memory.model.scope import Scope
from pi_memory.model.times import parse_time
from pi_memory.recall.pipeline import build_block, search
from pi_memory.text.secrets.scan import redact
from pi_memory.workspace.paths import globs_from_root

if TYPE_CHECKING:
    from pi_memory.govern.forget import Forgetting
    from pi_memory.model.inbox import Receipt, Worth
    from pi_memory.model.record import Record
    from pi_memory.model.turn import TurnHit
    from pi_memory.retain.remember import Remembered

E = TypeVar("E", bound=StrEnum)

_CHANNEL = "python"
# A recall's bookkeeping is not worth keeping a prompt waiting for.
_BOOKKEEPING_SECONDS = 0.05


class Memory:
    """One user's memory, seen from one project. Safe to share between threads."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @classmethod
    def open(
        cls,
        home: PathLike | None = None,
        cwd: PathLike | None = None,
        *,
        profile: str | None = None,
        resource: str | None = None,
        thread: str | None = None,
    ) -> Self:
        """Open the store in `home`, creating it if need be, for the project that holds `cwd`."""
        _check(str | os.PathLike | None, "a path", home=home, cwd=cwd)
        _check(str | None, "a str", profile=profile, resource=resource, thread=thread)
        return cls(open_engine(home, cwd, profile=profile, resource=resource, thread=thread))

    def write(self, text: str, target: str = "long_term") -> Receipt:
        """Offer a text at an agent's trust. It becomes a record only once a person approves it."""
        from pi_memory.retain.write import write

        return write(self._engine, _text(text), choice(Target, target))

    def remember(
        self,
        text: str,
        *,
        everywhere: bool = False,
        layer: str = "L2",
        pin: bool = False,
        cites: Sequence[PathLike] = (),
        paths: Sequence[str] = (),
        branch: str | None = None,
        applies_when: Sequence[str] = (),
        not_when: Sequence[str] = (),
        tags: Sequence[str] = (),
        supersede: str | None = None,
        overrule: bool = False,
    ) -> Remembered:
        """Make a record of a person's own statement, at once."""
        from pi_memory.retain.remember import remember

        _check(str | None, "a str", branch=branch, supersede=supersede)
        return remember(
            self._engine,
            _text(text),
            by=_CHANNEL,
            scope=scope_for(self._engine, everywhere, branch, _several(paths)),
            cites=_several(cites),
            supersede=supersede,
            overrule=bool(overrule),
            layer=choice(Layer, layer),
            pinned=bool(pin),
            tags=_several(tags),
            applies_when=_several(applies_when),
            does_not_apply_when=_several(not_when),
        )

    def remember_many(self, texts: Iterable[str]) -> list[Record]:
        """The records, in order, from one patch. Conflicts among them are left to `maintain`."""
        from pi_memory.retain.remember import remember_many

        if isinstance(texts, str) or not isinstance(texts, Iterable):
            raise BadUsage("remember_many takes a list of texts. For one, use remember.")
        return remember_many(self._engine, map(_text, texts), by=_CHANNEL)

    def worth(self, text: str) -> Worth:
        """What `write` would decide, and the closest record. Stores nothing."""
        from pi_memory.retain.write import assess

        return assess(self._engine, _text(text))

    def search(
        self, query: str, limit: int = 8, *, mode: str = "hybrid", as_of: str | date | None = None
    ) -> list[Hit]:
        """The best matches, however weak. `as_of` searches memory as it stood then."""
        _check(int, "an int", limit=limit)
        _check(str | date | None, "a date or a str", as_of=as_of)
        request = Request(
            query=_text(query), search_mode=choice(SearchMode, mode), as_of=end_of(as_of)
        )
        return [hit.map_prose(redact) for hit in search(self._engine, request, limit)]

    def context(self, prompt: str, *, mode: str | None = None, budget: int | None = None) -> Block:
        """The recall block for a prompt. It is empty when nothing is standing or relevant."""
        return recall(self._engine, _request(prompt, mode, budget))

    def xray(
        self,
        prompt: str,
        *,
        mode: str | None = None,
        budget: int | None = None,
        why: str | None = None,
    ) -> Xray:
        """Why `context` includes and leaves out what it does."""
        _check(str | None, "a str", why=why)
        return explain(self._engine, _request(prompt, mode, budget), why)

    def forget(self, record_id: str, purge: bool = False) -> Forgetting:
        """Delete a record and block its return. A purge also erases it, and cannot be undone."""
        from pi_memory.govern.forget import forget

        record = self._engine.store.records.find(_text(record_id))
        return forget(self._engine, [record], by=_CHANNEL, purge=bool(purge))

    def search_sessions(self, query: str, limit: int = 8) -> list[TurnHit]:
        """The turns of this project's conversations that best match, however weakly."""
        from pi_memory.recall.turns.search import search_turns

        _check(int, "an int", limit=limit)
        return search_turns(self._engine, _text(query), limit)

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_engine(
    home: PathLike | None = None, cwd: PathLike | None = None, **options: Any
) -> Engine:
    """Open an engine, and finish any purge that an earlier process could not."""
    engine = Engine(home, cwd, **options)
    if engine.store.db.has_vectors and engine.store.meta.get("purge_pending"):
        from pi_memory.govern.forgetting.purge import finish_purge

        try:
            finish_purge(engine)
        except (PurgeUnfinished, StoreUnavailable) as error:
            engine.notify(str(error))
    return engine


def recall(engine: Engine, request: Request) -> Block:
    """The block, with remote recall merged in. Notes what was recalled, if that is quick."""
    block = build_block(engine, _with_remote(engine, request, keep=True))
    store = engine.store
    recalled = [id_ for id_ in block.ids if not id_.startswith(("cap_", "remote"))]
    with suppress(StoreUnavailable), store.db.lock_timeout(_BOOKKEEPING_SECONDS):
        if recalled:
            with engine.write():
                store.recalls.note(recalled, engine.now())
        engine.embedding.catch_up(store.records, IN_PASSING)
    return block


def explain(engine: Engine, request: Request, why: str | None = None) -> Xray:
    from pi_memory.model.values import map_text
    from pi_memory.recall.xray import xray

    return map_text(xray(engine, _with_remote(engine, request), why), redact)


def scope_for(
    engine: Engine,
    everywhere: bool = False,
    branch: str | None = None,
    paths: Sequence[str] = (),
    this_thread: bool = False,
) -> Scope:
    place = engine.place
    if this_thread and place.thread is None:
        raise BadUsage("There is no thread to keep this to. Name one with --thread.")
    return replace(
        place.global_scope if everywhere else place.scope,
        branch=(branch or "").strip() or None,
        paths=globs_from_root(paths, place.root, place.cwd),
        thread=place.thread if this_thread else None,
    )


def end_of(when: str | date | None) -> datetime | None:
    """A moment as it is given, or the end of a day."""
    if when is None:
        return None
    moment = parse_time(when if isinstance(when, str) else when.isoformat())
    whole_day = moment.time() == time.min and ":" not in str(when)
    return datetime.combine(moment, time.max, UTC) if whole_day else moment


def choice(kind: type[E], value: str) -> E:
    found = {member.value.lower(): member for member in kind}.get(str(value).lower())
    if found is None:
        raise BadUsage(f"{redact(str(value))[:40]!r} is not one of: {', '.join(kind)}. Choose one.")
    return found


def _with_remote(engine: Engine, request: Request, *, keep: bool = False) -> Request:
    from pi_memory.hindsight import live

    scoped = (request.block_mode or engine.policy.recall.mode) is BlockMode.SCOPED
    if not (scoped and request.query):
        return request
    found = live.recall(engine, request.query, keep=keep, seconds=request.remote_seconds)
    return replace(request, remote=tuple(found)) if found else request


def _request(prompt: str, mode: str | None, budget: int | None) -> Request:
    _check(int | None, "an int", budget=budget)
    block_mode = choice(BlockMode, mode) if mode else None
    return Request(query=_text(prompt), block_mode=block_mode, budget=budget)


def _check(kind: type | UnionType, wanted: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, kind):
            raise BadUsage(f"`{name}` cannot be of type {type(value).__name__}. Pass {wanted}.")


def _text(value: str) -> str:
    if not isinstance(value, str):
        raise BadUsage(f"Expected text, not {type(value).__name__}. Pass a str.")
    return value


def _several(values: Sequence[PathLike]) -> tuple[str, ...]:
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return tuple(os.fspath(it) if isinstance(it, os.PathLike) else _text(it) for it in several)
