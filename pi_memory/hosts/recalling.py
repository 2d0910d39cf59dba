"""The blocks of a running conversation: nothing is sent twice while the model still has it."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.memory import recall
from pi_memory.model.conversation import LastRecall
from pi_memory.model.enums import CandidateStatus
from pi_memory.model.errors import StoreUnavailable
from pi_memory.model.recall import Block, Request
from pi_memory.recall.action import action_of
from pi_memory.recall.action_block import block_for
from pi_memory.retain import conversation
from pi_memory.text import wrapper

# The id under which a block that names no record is held, so that it too is sent once.
_GUIDANCE = "guidance"
_LINE_ID = re.compile(r"- \[([^\]]+)\] (.*)")
# The request is at the start or the end of a prompt that is mostly a paste.
_QUERY_HALF = 50_000
_BOOKKEEPING_SECONDS = 0.3
_REMOTE_SHARE = 0.6


class Sent(Struct, frozen=True):
    """A block as the model got it, and the version of each thing that it holds."""

    text: str = ""
    holds: dict[str, int] = {}


def for_prompt(
    engine: Engine,
    prompt: str,
    in_context: Collection[str],
    seconds: float,
    most: int | None = None,
) -> Sent:
    """With no prompt, this is what stands whatever is asked. The host waits for `seconds`."""
    if len(prompt) > 2 * _QUERY_HALF:
        prompt = f"{prompt[:_QUERY_HALF]}\n{prompt[-_QUERY_HALF:]}"
    budget = engine.policy.recall.budget
    request = Request(
        query=wrapper.strip_recalled(prompt),
        in_context=frozenset(in_context),
        budget=min(budget, most or budget),
        # A slow server must not cost the local records too.
        remote_seconds=max(0.0, seconds * _REMOTE_SHARE),
    )
    block = recall(engine, request)
    if block.text and not block.ids:
        return Sent() if _GUIDANCE in in_context else Sent(block.text, {_GUIDANCE: 0})
    _snapshot(engine, "prompt" if prompt else "start", block, {})
    return Sent(block.text, _versions(engine, block.ids))


def for_action(
    engine: Engine, tool_inputs: Iterable[Any], in_context: Collection[str], most: int | None = None
) -> tuple[Sent, list[str]]:
    """Also returns every id that the calls called up, whether or not the block took it."""
    action = action_of(tool_inputs, engine.checkout.root, engine.checkout.cwd)
    if not action.text:
        return Sent(), []
    budget = engine.policy.recall.budget
    block, reasons = block_for(engine, action, in_context, min(budget, most or budget))
    if not block.ids:
        return Sent(), list(reasons)
    holds = _versions(engine, block.ids)
    with (
        suppress(StoreUnavailable),
        engine.store.db.lock_timeout(_BOOKKEEPING_SECONDS),
        engine.write(),
    ):
        engine.store.recalls.note((id_ for id_ in holds if holds[id_]), engine.now())
    _snapshot(engine, "action", block, reasons)
    return Sent(block.text, holds), list(reasons)


def still_true(engine: Engine, holds: Mapping[str, int]) -> dict[str, int]:
    """Without what has been changed, retired, rejected or forgotten since it was sent."""
    store = engine.store
    candidates = store.candidates.get_many(holds)
    records = store.records.get_many({*holds, *(it.record_id or "" for it in candidates.values())})

    def stands(id_: str, version: int) -> bool:
        if id_ == _GUIDANCE or id_.startswith("remote"):
            return True
        if candidate := candidates.get(id_):
            record = records.get(candidate.record_id or "")
            return candidate.status is CandidateStatus.NEW or bool(record and record.is_current)
        record = records.get(id_)
        return bool(record and record.is_current and record.version == version)

    return {id_: version for id_, version in holds.items() if stands(id_, version)}


def pruned(engine: Engine, sent: Sent) -> Sent:
    """A block without the lines that no longer stand. Any other comes back byte for byte."""
    lines = [(line, _LINE_ID.fullmatch(line)) for line in sent.text.split("\n")]
    marks, standing = engine.tombstones, still_true(engine, sent.holds)
    gone = {
        found[1]
        for _, found in lines
        if found and (found[1] not in standing or marks.scrub(found[2]) != found[2])
    }
    if not gone:
        return sent
    holds = {id_: version for id_, version in sent.holds.items() if id_ not in gone}
    kept = (line for line, found in lines if not (found and found[1] in gone))
    return Sent("\n".join(kept), holds) if holds else Sent()


def note(engine: Engine, **changes: Any) -> None:
    """Update the conversation if that is quick. A block is not worth losing over it."""
    now = conversation.current(engine)
    if any(getattr(now, name) != value for name, value in changes.items()):
        with suppress(StoreUnavailable), engine.store.db.lock_timeout(_BOOKKEEPING_SECONDS):
            conversation.update(engine, **changes)


def _versions(engine: Engine, ids: list[str]) -> dict[str, int]:
    """What is not a record has no version, and gets 0."""
    records = engine.store.records.get_many(ids)
    return {id_: records[id_].version if id_ in records else 0 for id_ in ids}


def _snapshot(engine: Engine, trigger: str, block: Block, reasons: Mapping[str, str]) -> None:
    if not engine.policy.capture.last_recall:
        return
    why, section = {}, ""
    for line in block.text.split("\n"):
        if found := _LINE_ID.fullmatch(line):
            why[found[1]] = reasons.get(found[1], section)
        else:
            section = line.partition(" ")[0].rstrip(":").lower()
    snapshot = LastRecall(at=engine.now(), trigger=trigger, tokens=block.tokens, reasons=why)
    note(engine, last_recall=snapshot)
