"""search, context, briefing and xray."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pi_memory.commands.arguments import Results
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Cell, Line, Table, caution, faint, good, name, strong
from pi_memory.model.enums import BlockMode, SearchMode
from pi_memory.model.errors import BadUsage
from pi_memory.model.recall import Block, Hit, Request, Xray, XrayEntry
from pi_memory.model.times import MINUTE, end_of, shown
from pi_memory.model.wording import count
from pi_memory.operations import recall
from pi_memory.operations.last_recall import LatestXray, latest_xray

Query = Annotated[str, Arg("Any text, or - to read it from stdin.", text=True)]
Mode = Annotated[BlockMode | None, "What the block holds. The default is recall.mode."]
Budget = Annotated[
    int | None, Arg("Its size. The default is recall.budget, or recall.briefing_budget.", "TOKENS")
]
Files = Annotated[Sequence[str], Arg("A file that the work is about.", "PATH", "--file")]
AsAction = Annotated[bool, "The text is a command that the agent ran, and --file one it touched."]
After = Annotated[str, Arg("What the agent had just said.", "TEXT")]
InHost = Annotated[
    Literal["pi", "claude-code", "codex", "cursor", "copilot"] | None,
    "Leave out what this host's own instruction files say.",
]

_FLAGS = ("scope_mismatch", "negative_scope_match", "tombstoned", "contested", "stale")
_EXCLUDED_SHOWN = 10


def _found(result: Results[Hit]) -> Iterator[Line]:
    rows = [
        (
            faint(f"{hit.score:.2f}"),
            name(hit.id),
            (
                faint(f"{hit.heading}: " if hit.heading else ""),
                hit.text,
                caution(f" ({'; '.join(hit.cautions)})" if hit.cautions else ""),
            ),
        )
        for hit in result.results
    ]
    yield Table(rows) if rows else "No record matches."


def _printed(block: Block) -> list[Line]:
    return [block.text] if block.text else []


def _explained(xray: Xray) -> Iterator[Line]:
    if xray.why:
        verdict = good("included") if xray.why in xray.included else caution("excluded")
        yield (name(xray.why.id), " is ", verdict, f" at the step `{xray.why.step}`.")
        yield _entries([xray.why])
        return
    if isinstance(xray, LatestXray):
        yield f"The latest recall, at {shown(xray.at, MINUTE)} ({xray.trigger})."
        if xray.earlier:
            yield ("It pointed to the conversation ", name(xray.earlier), ".")
    scoring = "keywords and meaning" if xray.semantic else "keywords only"
    if xray.threshold:
        yield faint(f"Mode {xray.mode}, scored by {scoring}, threshold {xray.threshold:.2f}.")
    yield faint(f"{xray.tokens} of {xray.budget} tokens, {count(xray.characters, 'character')}.")
    yield from ("", strong(f"Included: {xray.included_count}"))
    if xray.included:
        yield _entries(xray.included)
    reasons = ", ".join(f"{number:,} {reason}" for reason, number in xray.omission_reasons.items())
    yield from (
        "",
        (strong(f"Excluded: {xray.excluded_count:,}"), faint(reasons and f" ({reasons})")),
    )
    # What a filter dropped says more than one more weak match does.
    weak = [it for it in xray.excluded if it.step in ("threshold", "rank")][_EXCLUDED_SHOWN:]
    if listed := [entry for entry in xray.excluded if entry not in weak]:
        yield _entries(listed)
    if (more := xray.excluded_count - len(listed)) > 0:
        yield faint(f"  and {more:,} more. `--why ID` explains any one.")


def _entries(entries: Sequence[XrayEntry]) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for entry in entries:
        score = "" if entry.score is None else f"{entry.score:.2f}"
        rows.append((name(entry.id), score, entry.text or faint("(not shown here)")))
        rows.append(("", "", (caution(f"{entry.reason}: "), faint(entry.detail))))
        if facts := _facts(entry):
            rows.append(("", "", faint(facts)))
    return Table(rows, indent=2)


def _facts(entry: XrayEntry) -> str:
    matched = f" ({' '.join(entry.matched_terms[:6])})" if entry.matched_terms else ""
    facts = (
        entry.keyword_score is not None and f"keyword {entry.keyword_score:.2f}{matched}",
        entry.semantic_score is not None and f"semantic {entry.semantic_score:.2f}",
        *entry.cues,
        *(f"guard: {wording}" for wording in entry.guards),
        entry.kind,
        entry.trust_class,
        entry.evidence_status and f"evidence {entry.evidence_status}",
        entry.dependency_state and f"cited code {entry.dependency_state}",
        *(flag.replace("_", " ") for flag in _FLAGS if getattr(entry, flag)),
    )
    return ", ".join(fact for fact in facts if fact)


@command("search", view=_found)
def search(
    call: Call,
    query: Query,
    *,
    limit: Annotated[int, Arg("The most results.", "N")] = 8,
    mode: Annotated[SearchMode, "How to match."] = SearchMode.HYBRID,
    as_of: Annotated[str | None, Arg("Search memory as it stood then.", "DATE")] = None,
    files: Files = (),
) -> Results[Hit]:
    """Find the records that best match a query."""
    moment = end_of(as_of)
    request = Request(query=query, search_mode=mode, as_of=moment, paths=tuple(files))
    return Results(recall.search(call.engine, request, limit))


@command("context", view=_printed)
def context(
    call: Call,
    prompt: Query,
    *,
    mode: Mode = None,
    budget: Budget = None,
    files: Files = (),
    action: AsAction = False,
    after: After = "",
    host: InHost = None,
) -> Block:
    """Print the recall block that an agent gets for a prompt.

    It is empty when nothing is standing or relevant.
    """
    request = Request(
        query=prompt, preceding=after, block_mode=mode, budget=budget, paths=tuple(files)
    )
    return recall.context(call.engine, recall.as_action(request) if action else request, host)


@command("briefing", slash="memory-briefing", view=_printed)
def briefing(call: Call, *, mode: Mode = None, budget: Budget = None, host: InHost = None) -> Block:
    """Print what a conversation starts with: the standing records, then the taught ones."""
    return recall.context(call.engine, Request(briefing=True, block_mode=mode, budget=budget), host)


@command("xray", slash="memory-recall-xray", view=_explained)
def xray(
    call: Call,
    query: Annotated[str | None, Arg("Any text, or - to read it from stdin.", text=True)] = None,
    *,
    briefing: Annotated[bool, "Explain the briefing."] = False,
    why: Annotated[str | None, Arg("Name the step that decided this record.", "ID")] = None,
    mode: Mode = None,
    budget: Budget = None,
    files: Files = (),
    action: AsAction = False,
    after: After = "",
    host: InHost = None,
) -> Xray:
    """Explain what `context` includes and leaves out.

    Without a query, it explains the latest recall of the latest conversation.
    """
    if briefing and (query or files or action or after):
        raise BadUsage("The briefing is the same for every prompt. Give --briefing without one.")
    if query is None and not briefing:
        if mode or budget is not None or files or action or after or host:
            raise BadUsage("Those flags describe a new recall. Give its query too.")
        return latest_xray(call.engine, why)
    request = Request(
        query=query or "",
        preceding=after,
        briefing=briefing,
        block_mode=mode,
        budget=budget,
        paths=tuple(files),
    )
    return recall.xray(
        call.engine, recall.as_action(request) if action else request, why, host=host
    )
