"""Adds the records of the projects that an action reached into to its block and its X-ray."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.recall import Block, Request, Xray
from pi_memory.model.values import encodable
from pi_memory.recall.block import rendered
from pi_memory.recall.cue_matcher import CueMatcher
from pi_memory.recall.inner_projects import inner_projects
from pi_memory.recall.pipeline import Run
from pi_memory.text import wrapper
from pi_memory.text.secrets.scan import redact
from pi_memory.text.tokens import count_tokens
from pi_memory.workspace.git import GitFailed


def recall_inner(
    engine: Engine, request: Request, block: Block, cued: list[str]
) -> tuple[Block, list[str]]:
    """The block and the ids that were called up, with those of each inner project."""
    for run, _, whole in _runs(engine, request, block):
        block = whole
        cued = [*cued, *(run.ranker.reasons if isinstance(run.ranker, CueMatcher) else ())]
    return block, list(dict.fromkeys(cued))


def explain_inner(engine: Engine, request: Request, xray: Xray, why: str | None) -> Xray:
    from pi_memory.recall.xray import explain

    with engine.store.read():
        block = Run(engine, request).block()
    for run, asked, whole in _runs(engine, request, block):
        xray = _merged(xray, explain(run.engine, asked, why), whole)
    return xray


def _runs(engine: Engine, request: Request, block: Block) -> Iterator[tuple[Run, Request, Block]]:
    """Each inner project's run, what it was asked, and the whole block so far."""
    root, cwd, policy = engine.checkout.root, engine.checkout.cwd, engine.policy.recall
    try:
        found = inner_projects(engine.store.projects, request.tool_inputs, root, cwd)
    except GitFailed as failure:
        engine.notify(str(failure))
        return
    for inner in found:
        # Two projects' rules may contradict each other, so each says where it holds.
        folder = wrapper.inert(redact(encodable(inner.root.relative_to(root).as_posix())))
        label = f"In {folder}/: "
        labels = (count_tokens(label) + 1) * (policy.max_records + policy.max_unreviewed)
        budget = policy.budget if request.budget is None else request.budget
        asked = replace(
            request,
            tool_inputs=tuple(inner.tool_inputs),
            in_context=request.in_context | set(block.ids),
            budget=max(0, budget - block.tokens - labels),
        )
        with engine.store.read():
            run = Run(engine.at(cwd=inner.root), asked)
            part = run.block()
        if part.entries:
            entries = (replace(entry, text=label + entry.text) for entry in part.entries)
            block = rendered([*block.entries, *entries], block.left_out + part.left_out)
        yield run, asked, block


def _merged(outer: Xray, inner: Xray, block: Block) -> Xray:
    """The inner run has the last word on what it included, and on its own project's records."""
    included = {entry.id: entry for entry in (*inner.included, *outer.included)}
    excluded = {entry.id: entry for entry in outer.excluded}
    reasons = Counter(outer.omission_reasons)
    own = (entry for entry in inner.excluded if entry.reason != "project_mismatch")
    for entry in (*inner.included, *own):
        before = excluded.get(entry.id)
        if entry not in inner.included and (
            entry.id in included or (before and before.reason != "project_mismatch")
        ):
            continue
        if before or entry.status:
            reasons[before.reason if before else "scope_mismatch"] -= 1
        if entry.id in included:
            excluded.pop(entry.id, None)
        else:
            excluded[entry.id] = entry
            reasons[entry.reason] += 1
    reasons = +reasons
    return replace(
        outer,
        included=[included[id_] for id_ in block.ids],
        excluded=list(excluded.values()),
        included_count=len(block.ids),
        excluded_count=reasons.total(),
        omission_reasons=dict(reasons.most_common()),
        tokens=block.tokens,
        characters=len(block.text),
        why=outer.why and (included.get(outer.why.id) or excluded.get(outer.why.id)),
    )
