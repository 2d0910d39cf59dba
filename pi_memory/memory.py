"""The public Python API."""

import os
from collections.abc import Iterable, Sequence
from datetime import date
from enum import StrEnum
from types import UnionType
from typing import Self, TypeVar

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.engine import PathLike
from pi_memory.model.enums import BlockMode, Layer, SearchMode, Target
from pi_memory.model.errors import BadUsage
from pi_memory.model.inbox import Receipt, ShownCandidate, Worth
from pi_memory.model.recall import Block, Hit, Request, Xray
from pi_memory.model.record import Record
from pi_memory.model.times import end_of
from pi_memory.model.turn import TurnHit
from pi_memory.model.values import map_text
from pi_memory.operations import recall
from pi_memory.operations.agent import assess, write
from pi_memory.operations.decided import Decided
from pi_memory.operations.edit import edit
from pi_memory.operations.forget import Forgetting, forget, record_to_forget
from pi_memory.operations.inbox import approve, pending, reject
from pi_memory.operations.opening import open_engine
from pi_memory.operations.patches import undo
from pi_memory.operations.records import get_record
from pi_memory.operations.remember import Remembered, remember, remember_many
from pi_memory.operations.sessions import search_turns
from pi_memory.operations.shared_changes import look_for_changes
from pi_memory.operations.waiting import shown_inbox
from pi_memory.text.secrets.scan import redact

E = TypeVar("E", bound=StrEnum)

_CHANNEL = "python"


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
        """Open the store, and create it if there is none. Use the result in a `with` block.

        - `home`: the folder that holds the store. The default is the command line's.
        - `cwd`: a folder in the project. The default is the current one.
        - `profile`: keeps sets of memory apart, such as work and private projects.
        - `resource`: the user whose memory this is. The default is the one local user.
        - `thread`: the id of the conversation that the calls belong to.
        """
        _check(str | os.PathLike | None, "a path", home=home, cwd=cwd)
        _check(str | None, "a str", profile=profile, resource=resource, thread=thread)
        return cls(open_engine(home, cwd, profile=profile, resource=resource, thread=thread))

    def write(self, text: str, target: str = "long_term") -> Receipt:
        """Offer a `text` as an agent would. It becomes a record only once a person approves it.

        With the `target` "long_term", the text is judged and may reach the inbox. With "daily", it
        goes to the daily log. The result has the `.decision`, its `.reasons`, the `.candidate_id`
        if there is one, and the `.match` as in `worth`.
        """
        return write(self._engine, _text(text), _choice(Target, target))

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
        """Make a record of a person's own statement, `text`, with no review.

        - `everywhere`: it holds in every project, and not only in this one.
        - `layer`: "L1" for identity and standing principles, or "L2" for all else.
        - `pin`: the model gets it whatever the prompt.
        - `cites`: files that it rests on. It is no longer recalled once they are gone.
        - `paths`: globs of the files that it is limited to.
        - `branch`: the git branch that it is limited to.
        - `applies_when`: commands or phrases that should call it up.
        - `not_when`: phrases that keep it from being recalled.
        - `tags`: words that help a search to find it.
        - `supersede`: the id of a record that it replaces.
        - `overrule`: store it even though it was once forgotten.

        The result has the `.record`, the `.match` as in `worth`, and a `.patch_id` for `undo`,
        which is None if a record said all of this already.
        """
        _check(str | None, "a str", branch=branch, supersede=supersede)
        return remember(
            self._engine,
            _text(text),
            by=_CHANNEL,
            scope=self._engine.scope_for(everywhere, branch, _several(paths)),
            cites=_several(cites),
            supersede=supersede,
            overrule=bool(overrule),
            layer=_choice(Layer, layer),
            pinned=bool(pin),
            tags=_several(tags),
            applies_when=_several(applies_when),
            does_not_apply_when=_several(not_when),
        )

    def remember_many(self, texts: Iterable[str]) -> list[Record]:
        """Make a record of each of the `texts` in one patch, and return the records in order.

        This is much faster than a loop over `remember`. It does not look for conflicts among the
        texts, so run `pi-memory maintain` afterwards.
        """
        if isinstance(texts, str) or not isinstance(texts, Iterable):
            raise BadUsage("remember_many takes a list of texts. For one, use remember.")
        return remember_many(self._engine, map(_text, texts), by=_CHANNEL)

    def worth(self, text: str) -> Worth:
        """Say what `write` would decide about a `text`, without storing anything.

        The result has the `.decision`, a `.score`, the `.reasons` and a `.match`. The match's
        `.record_id` names the closest record, and its `.kind` is a `MatchKind`.
        """
        return assess(self._engine, _text(text))

    def search(
        self, query: str, limit: int = 8, *, mode: str = "hybrid", as_of: str | date | None = None
    ) -> list[Hit]:
        """Return the records that best match a `query`, however weakly, best first.

        - `limit`: the most records to return.
        - `mode`: "keyword" searches by words, "semantic" by meaning, and "hybrid" by both.
        - `as_of`: a date. Memory is searched as it stood at the end of that day.

        Each hit is a record, as from `get`, with a `.score`.
        """
        _check(int, "an int", limit=limit)
        _check(str | date | None, "a date or a str", as_of=as_of)
        request = Request(
            query=_text(query), search_mode=_choice(SearchMode, mode), as_of=end_of(as_of)
        )
        return recall.search(self._engine, request, limit)

    def context(self, prompt: str, *, mode: str | None = None, budget: int | None = None) -> Block:
        """Return the block of memory that an agent would get with a `prompt`.

        - `mode`: "scoped", "policy_only" or "wakeup". The default is the setting `recall.mode`.
        - `budget`: the most tokens in the block. The default is the setting `recall.budget`.

        The block has its `.text`, the `.ids` of its records and its size in `.tokens`. The text is
        empty when no record is standing or relevant.
        """
        return recall.context(self._engine, _request(prompt, mode, budget))

    def briefing(self, *, budget: int | None = None) -> Block:
        """Return the block that a conversation starts with: standing records, then taught ones.

        `budget` is the most tokens in it, and defaults to the setting `recall.briefing_budget`.
        """
        return recall.context(self._engine, replace(_request("", None, budget), briefing=True))

    def xray(
        self,
        prompt: str,
        *,
        mode: str | None = None,
        budget: int | None = None,
        why: str | None = None,
    ) -> Xray:
        """Explain what `context` returns for the same `prompt`, `mode` and `budget`.

        The result's `.included` and `.excluded` list entries with an `.id` and a `.reason`. A large
        store lists only the nearest misses, so pass a record's id as `why` to get its entry in
        `.why`.
        """
        _check(str | None, "a str", why=why)
        return recall.xray(self._engine, _request(prompt, mode, budget), why)

    def inbox(self) -> list[ShownCandidate]:
        """Return this project's candidates that wait for review, the most repeated first.

        Each has `.id`, `.text`, the user's `.quote`, what the agent said `.before` it,
        `.times_said`, the `.siblings` that say it in other words, and the `.offered_paths` of a
        rule that was said about one folder.
        """
        engine = self._engine
        look_for_changes(engine)
        return [map_text(it, redact) for it in shown_inbox(engine)[0]]

    def approve(
        self,
        candidate_id: str,
        *,
        supersede: str | None = None,
        always: bool = False,
        guard: bool = False,
        narrow: bool = False,
    ) -> Decided:
        """Make a record of the candidate with the id `candidate_id`.

        - `supersede`: the id of a record that it replaces.
        - `always`: pin it, so that it leads every briefing.
        - `guard`: arm the guard that its writer proposed, or else the one that its wording
          suggests.
        - `narrow`: limit it to the subfolder in the candidate's `.offered_paths`.

        Like those of `reject`, `edit` and `undo`, the result has a `.patch_id`, a `.record_id` and
        a `.message` for a person.
        """
        old = None if supersede is None else get_record(self._engine, _text(supersede))
        candidates = pending(self._engine, [_text(candidate_id)])
        return approve(
            self._engine,
            candidates,
            by=_CHANNEL,
            supersede=old,
            always=bool(always),
            guard=bool(guard),
            narrow=bool(narrow),
        )

    def reject(self, candidate_id: str) -> Decided:
        """Turn down the candidate with the id `candidate_id`."""
        return reject(self._engine, pending(self._engine, [_text(candidate_id)]), by=_CHANNEL)

    def get(self, record_id: str) -> Record:
        """Return the record with the id `record_id`, whatever its status.

        Among its fields are `.id`, `.text`, `.layer`, `.status`, `.scope` and `.version`.
        """
        return get_record(self._engine, _text(record_id)).map_prose(redact)

    def edit(self, record_id: str, text: str) -> Decided:
        """Give the record with the id `record_id` a new `text`.

        If it then contradicts another record, both are recalled as warnings until that is settled.
        """
        record = get_record(self._engine, _text(record_id))
        return edit(self._engine, record, replace(record, text=_text(text)), by=_CHANNEL)

    def undo(self, patch_id: str | None = None) -> Decided:
        """Take back the patch with the id `patch_id`, or else the latest one in this project."""
        _check(str | None, "a str", patch_id=patch_id)
        return undo(self._engine, patch_id, by=_CHANNEL)

    def forget(self, record_id: str, purge: bool = False) -> Forgetting:
        """Delete the record with the id `record_id`, and keep its statement from coming back.

        With `purge`, its text is also erased from the store and the backups. That asks for no
        confirmation, and cannot be undone. The result has the `.patch_id`.
        """
        record = record_to_forget(self._engine, _text(record_id))
        return forget(self._engine, [record], by=_CHANNEL, purge=bool(purge))

    def search_sessions(self, query: str, limit: int = 8) -> list[TurnHit]:
        """Return up to `limit` turns of this project's conversations that best match a `query`.

        Each has its `.text`, `.role`, `.conversation` and `.score`, and as `.turn_id` the id that
        it had in its transcript. Weak matches are returned too.
        """
        _check(int, "an int", limit=limit)
        return search_turns(self._engine, _text(query), limit)

    def close(self) -> None:
        """Close the store. Leaving a `with` block does this too."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _choice(kind: type[E], value: str) -> E:
    found = {member.value.lower(): member for member in kind}.get(str(value).lower())
    if found is None:
        raise BadUsage(f"{redact(str(value))[:40]!r} is not one of: {', '.join(kind)}. Choose one.")
    return found


def _request(prompt: str, mode: str | None, budget: int | None) -> Request:
    _check(int | None, "an int", budget=budget)
    block_mode = _choice(BlockMode, mode) if mode else None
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
