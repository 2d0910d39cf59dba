"""The block, its X-ray and search."""

from collections.abc import Container
from typing import NamedTuple

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.embedding import IN_PASSING
from pi_memory.exchange.instructions.loaded import loaded_by
from pi_memory.govern.retraction import overturned_by, retracted_by
from pi_memory.hindsight import live
from pi_memory.model.conversation import Conversation
from pi_memory.model.enums import BlockMode
from pi_memory.model.limits import QUERY_CHARS, check_length
from pi_memory.model.recall import Block, Hit, Loaded, Request, Trace, Xray
from pi_memory.model.values import map_text
from pi_memory.recall import across, pipeline
from pi_memory.recall.briefing import run_of
from pi_memory.recall.cue_matcher import CueMatcher
from pi_memory.retain.capture.statements import own_sentences, statements_in
from pi_memory.retain.conversation import find, new
from pi_memory.text.secrets.scan import redact

# A recall's bookkeeping is not worth keeping a prompt waiting for.
_BOOKKEEPING_SECONDS = 0.05


class Recall(NamedTuple):
    block: Block
    # Every id that an action called up, whether or not the block took it.
    cued: list[str]
    trace: Trace


def context(engine: Engine, request: Request, host: str | None = None) -> Block:
    """The block or the briefing, for a caller that is not a host."""
    block = recall(engine, _as_in_host(engine, request, host)).block
    if block.entries and not request.briefing:
        with engine.store.if_free(_BOOKKEEPING_SECONDS), engine.write():
            count_recall(engine, block)
    return block


def recall(engine: Engine, request: Request) -> Recall:
    request = _with_remote(engine, _with_retractions(engine, request), keep=True)
    with engine.store.read():
        run = run_of(engine, request)
        block, trace = run.block(), run.trace()
    if request.briefing:
        return Recall(block, [], trace)
    if isinstance(run.ranker, CueMatcher):
        return Recall(*across.recall_inner(engine, request, block, list(run.ranker.reasons)), trace)
    with engine.store.if_free(_BOOKKEEPING_SECONDS):
        engine.embedding.catch_up(engine.store.records, IN_PASSING)
    return Recall(block, [], trace)


def count_recall(engine: Engine, block: Block, first_time: Container[str] = ()) -> None:
    """Call within a write. `maintain` looks for the records that are never recalled."""
    ids = (entry.id for entry in block.entries if entry.version)
    engine.store.recalls.note(ids, engine.now(), first_time)


def loaded_in(
    engine: Engine, state: Conversation, subagent: str = "", starting: bool = False
) -> tuple[Loaded, ...]:
    """The instruction files that its model has, or that a subagent of that kind has."""
    return loaded_by(
        state.host,
        engine.place.cwd,
        transcript=state.transcript,
        named=state.instruction_files,
        subagent_type=subagent,
        starting=starting,
    )


def xray(
    engine: Engine,
    request: Request,
    why: str | None = None,
    *,
    host: str | None = None,
    remote: bool = True,
) -> Xray:
    from pi_memory.recall.xray import explain

    request = _with_retractions(engine, _as_in_host(engine, request, host))
    request = _with_remote(engine, request) if remote else request
    found = explain(engine, request, why)
    if request.tool_inputs:
        found = across.explain_inner(engine, request, found, why)
    return map_text(found, redact)


def search(engine: Engine, request: Request, limit: int) -> list[Hit]:
    return [hit.map_prose(redact) for hit in pipeline.search(engine, request, limit)]


def as_action(request: Request) -> Request:
    """Take the query for a shell command that the agent ran, and the paths for files it touched."""
    inputs = ({"path": path} for path in request.paths)
    return replace(request, query="", tool_inputs=({"command": request.query}, *inputs))


def _as_in_host(engine: Engine, request: Request, host: str | None) -> Request:
    """As a new conversation in that host would ask, or else as the engine's own would."""
    with engine.store.read():
        state = replace(new(engine), host=host) if host else find(engine, engine.thread or "")
        if not (state and state.host) or request.tool_inputs:
            return request
        preceding = request.preceding or engine.store.turns.last_answer(engine.place, state.id)
    return replace(request, preceding=preceding, loaded=loaded_in(engine, state))


def _with_retractions(engine: Engine, request: Request) -> Request:
    """A prompt that takes a rule back is about that rule, and must not be answered with it."""
    if request.tool_inputs or not request.query:
        return request
    check_length(request.query, QUERY_CHARS, "query")
    found = [meant for _, meant in retracted_by(engine, own_sentences(request.query))]
    found += (
        it for rule in statements_in(request.query) for it in overturned_by(engine, rule.text)
    )
    return replace(request, retracted=frozenset(meant.id for meant in found))


def _with_remote(engine: Engine, request: Request, *, keep: bool = False) -> Request:
    scoped = (request.block_mode or engine.policy.recall.mode) is BlockMode.SCOPED
    if not (scoped and request.query and request.remote_seconds):
        return request
    found = live.recall(engine, request.query, keep=keep, seconds=request.remote_seconds)
    return replace(request, remote=tuple(found)) if found else request
