"""The block, its X-ray and search."""

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.embedding import IN_PASSING
from pi_memory.govern.retraction import overturned_by, retracted_by
from pi_memory.hindsight import live
from pi_memory.model.enums import BlockMode
from pi_memory.model.limits import QUERY_CHARS, check_length
from pi_memory.model.recall import Block, Hit, Request, Xray
from pi_memory.model.values import map_text
from pi_memory.recall import across, pipeline
from pi_memory.recall.cue_matcher import CueMatcher
from pi_memory.retain.capture.statements import own_sentences, statements_in
from pi_memory.text.secrets.scan import redact

# A recall's bookkeeping is not worth keeping a prompt waiting for.
_BOOKKEEPING_SECONDS = 0.05


def context(engine: Engine, request: Request) -> Block:
    """The block for a caller that has no conversation."""
    block, _ = recall(engine, request)
    if block.entries:
        with engine.store.if_free(_BOOKKEEPING_SECONDS), engine.write():
            count_recall(engine, block)
    return block


def recall(engine: Engine, request: Request) -> tuple[Block, list[str]]:
    """The block, and every id that an action called up, whether or not the block took it."""
    request = _with_remote(engine, _with_retractions(engine, request), keep=True)
    with engine.store.read():
        run = pipeline.Run(engine, request)
        block = run.block()
    if isinstance(run.ranker, CueMatcher):
        return across.recall_inner(engine, request, block, list(run.ranker.reasons))
    with engine.store.if_free(_BOOKKEEPING_SECONDS):
        engine.embedding.catch_up(engine.store.records, IN_PASSING)
    return block, []


def count_recall(engine: Engine, block: Block) -> None:
    """Call within a write. `maintain` looks for the records that are never recalled."""
    engine.store.recalls.note((entry.id for entry in block.entries if entry.version), engine.now())


def xray(engine: Engine, request: Request, why: str | None = None, *, remote: bool = True) -> Xray:
    from pi_memory.recall.xray import explain

    request = _with_retractions(engine, request)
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
