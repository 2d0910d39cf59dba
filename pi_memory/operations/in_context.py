"""What the model of a conversation has been sent, and how much of that still stands."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.instructions.loaded.claude import FORK
from pi_memory.exchange.transcripts.rewinds import Rewind, carried_over, interrupted_since
from pi_memory.exchange.transcripts.tail import Tail
from pi_memory.model.conversation import Conversation
from pi_memory.model.enums import CandidateStatus
from pi_memory.model.hosts import UNSURE
from pi_memory.model.recall import WARNED, Block, Request, Tier
from pi_memory.model.record import Record
from pi_memory.recall.block import rendered
from pi_memory.recall.filters import Filters
from pi_memory.text import wrapper

# The id under which the lines on how to use memory are held, so that they too are sent once.
GUIDANCE = "guidance"


def held_by(*blocks: Block) -> dict[str, int]:
    """The id and version of each thing that the blocks gave the model."""
    told = any({wrapper.GUIDANCE, wrapper.POLICY} & set(block.lead) for block in blocks)
    guided = {GUIDANCE: 0} if told else {}
    entries = [entry for block in blocks for entry in block.entries]
    warned = {WARNED + it.id: it.version for it in entries if it.tier is Tier.WARNING}
    return guided | warned | {entry.id: entry.version for entry in entries}


def still_true(engine: Engine, held: Mapping[str, int]) -> dict[str, int]:
    """Without what has been changed, retired, rejected or forgotten since it was sent.

    A rule that has come into doubt has changed, and so has a warning whose doubt was settled.
    """
    candidates = engine.store.candidates.get_many(held)
    approved_as = (candidate.record_id or "" for candidate in candidates.values())
    records = engine.store.records.get_many({*held, *approved_as})
    doubted, project = _in_doubt(engine, records.values()), engine.place.project

    def stands(id_: str, version: int) -> bool:
        if id_ == GUIDANCE or id_.startswith("remote"):
            return True
        if candidate := candidates.get(id_):
            record = records.get(candidate.record_id or "")
            return candidate.status is CandidateStatus.NEW or bool(record and record.is_current)
        record = records.get(id_.removeprefix(WARNED))
        if not (record and record.is_current and record.version == version):
            return False
        # Another project's conflicts cannot be judged from here.
        is_here = record.scope.project in (None, project)
        return not is_here or (record.id in doubted) == (WARNED + record.id in held)

    return {
        id_: version for id_, version in held.items() if stands(id_.removeprefix(UNSURE), version)
    }


def unsure_of(held: Mapping[str, int], sent: Mapping[str, int]) -> dict[str, int]:
    """With what was sent by a way that may not reach the model."""
    return {**held, **sent, **{UNSURE + id_: it for id_, it in sent.items()}}


def sure_of(held: Mapping[str, int], sent: Mapping[str, int]) -> dict[str, int]:
    settled = {UNSURE + id_ for id_ in sent}
    return {id_: it for id_, it in {**held, **sent}.items() if id_ not in settled}


def uninterrupted(state: Conversation) -> dict[str, int]:
    """What it has, less what went with tool calls if the person stopped one of them."""
    called_up = {mark[1:] for mark in state.passed_over if mark.startswith("/")}
    if not (called_up and state.transcript and interrupted_since(state.transcript, state.tip)):
        return state.in_context
    held = state.in_context.items()
    return {id_: it for id_, it in held if id_.removeprefix(WARNED) not in called_up}


def in_doubt(engine: Engine, ids: Iterable[str]) -> list[str]:
    return _in_doubt(engine, engine.store.records.get_many(ids).values())


def _in_doubt(engine: Engine, records: Collection[Record]) -> list[str]:
    return Filters(engine, engine.place, Request()).contested_among(records)


def inherited(held: Iterable[str], kind: str, transcript: str | None) -> list[str]:
    """What a subagent has of the conversation's blocks. Only one that was forked has any."""
    copied = Tail(Path(transcript)).data if transcript else b""
    return [id_ for id_ in held if kind == FORK or f"[{id_}]".encode() in copied]


def emptied(state: Conversation) -> Conversation:
    """After compaction."""
    return replace(state, in_context={}, passed_over=(), briefed=(), briefing_due=True, tip=None)


def rewound(state: Conversation, rewind: Rewind) -> Conversation:
    """No host says which blocks went, so all count as unsent but the one that came first."""
    if rewind.to_start:
        return replace(emptied(state), briefing_due=state.briefed is not None)
    kept = {id_: it for id_, it in state.in_context.items() if id_ in (state.briefed or ())}
    return replace(state, in_context=kept, passed_over=(), tip=None)


def resumed(state: Conversation, last_file: str | None) -> Conversation:
    """Claude Code and Codex can resume at an earlier message, and do not say that they have."""
    lost = False
    if state.host == "codex" and last_file and state.transcript not in (None, last_file):
        ids = {id_.removeprefix(WARNED) for id_ in state.briefed or ()}
        briefed = {wrapper.OPEN, *ids} - {GUIDANCE}
        lost = not carried_over(last_file, state.transcript or "", briefed)
    return rewound(state, Rewind(to_start=lost))


def pruned(engine: Engine, block: Block) -> Block:
    """A block without the entries that no longer stand. Any other comes back byte for byte."""
    standing, scrub = still_true(engine, held_by(block)), engine.tombstones.scrub
    kept = [it for it in block.entries if it.id in standing and scrub(it.text) == it.text]
    if kept == block.entries:
        return block
    return rendered(kept, block.left_out if kept else 0, block.lead)
