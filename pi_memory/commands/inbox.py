"""inbox, approve, reject and curate."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from msgspec.structs import replace

from pi_memory.commands.arguments import Limit, Reason
from pi_memory.commands.diff import match_line, traits
from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command
from pi_memory.commands.framework.lines import Cell, Line, Table, caution, faint, name, next_step
from pi_memory.commands.patches import attempted, described, nothing_applied, outcome
from pi_memory.engine import Engine
from pi_memory.govern import curate as curation
from pi_memory.govern.verification import RESEMBLES_FORGOTTEN
from pi_memory.model.enums import Layer
from pi_memory.model.errors import BadUsage, NotFound, Refused
from pi_memory.model.inbox import Candidate, Match
from pi_memory.model.wording import count, sentence
from pi_memory.retain.amend import amended

CandidateIds = Annotated[Sequence[str], Arg("The candidates.", "ID")]
Every = Annotated[bool, Arg("Every candidate in this project's inbox.", flag="--all")]

_EMPTY = "The inbox is empty."


def _listed(result: dict[str, Any]) -> Iterator[Line]:
    if not result["total"]:
        yield _EMPTY
        return
    yield Table([row for candidate in result["candidates"] for row in _rows(candidate)])
    yield next_step(count(result["total"], "candidate"), "review")


def _rows(candidate: Candidate) -> Iterator[tuple[Cell, Cell]]:
    heading = f"{candidate.heading}: " if candidate.heading else ""
    yield name(candidate.id), (faint(heading), candidate.text)
    yield "", faint(f"{traits(candidate)}, from {candidate.source}")
    if candidate.replaces:
        yield "", caution(f"would replace {candidate.replaces}")
    if line := match_line(candidate.match):
        yield "", line
    if RESEMBLES_FORGOTTEN in candidate.concerns:
        yield "", caution(sentence(RESEMBLES_FORGOTTEN))


def _curated(result: dict[str, Any]) -> Iterator[Line]:
    if result["patch_id"] is None:
        yield _EMPTY
        return
    yield from outcome(result)
    if held := [(f"op {it['position']}", it["reason"]) for it in result["held"]]:
        yield from ("Left for you:", Table(held, indent=2))


@command("inbox", slash="memory-inbox", view=_listed)
def inbox(call: Call, *, limit: Limit = None) -> dict[str, Any]:
    """List the candidates that wait for review."""
    waiting = call.engine.store.candidates.pending(call.engine.place)
    return {"candidates": _with_matches(call.engine, waiting[:limit]), "total": len(waiting)}


@command("approve", view=outcome, fails=nothing_applied)
def approve(
    call: Call,
    candidate_ids: CandidateIds = (),
    *,
    every: Every = False,
    text: Annotated[str | None, Arg("Approve it in these words.", text=True)] = None,
    everywhere: Annotated[bool, Arg("Make them hold in every project.", flag="--global")] = False,
    supersede: Annotated[str | None, Arg("The record that it replaces.", "ID")] = None,
    merge: Annotated[str | None, Arg("Add it to this record, as evidence.", "ID")] = None,
) -> dict[str, Any]:
    """Make records of candidates, in one patch."""
    engine, records = call.engine, call.engine.store.records
    chosen = _chosen(engine, candidate_ids, every)
    if len(chosen) > 1 and (text or supersede or merge):
        raise BadUsage("--text, --supersede and --merge are for one candidate. Name just one.")
    if merge and (text or supersede or everywhere):
        raise BadUsage("--merge leaves the record's text and scope as they are. Use it alone.")
    if merge:
        patch = curation.merge(engine, chosen[0], records.find(merge), by=call.channel)
        return described(engine, patch)
    if every and (principles := [it.id for it in chosen if it.layer is Layer.L1]):
        call.notify(f"L1 is approved by id only, so these stay: {' '.join(principles)}")
        if not (chosen := [it for it in chosen if it.id not in principles]):
            raise NotFound("Only L1 candidates are waiting. Approve each by its id.")
    if text is not None:
        chosen = [amended(engine, it, text=text) for it in chosen]
    if everywhere:
        chosen = [amended(engine, it, scope=replace(it.scope, project=None)) for it in chosen]
    if supersede:
        if not (old := records.find(supersede)).is_current:
            raise Refused(f"{old.id} is {old.status} already. Approve without --supersede.")
        chosen = [replace(it, replaces=old.id) for it in chosen]
    return attempted(engine, curation.approve(engine, chosen, by=call.channel))


@command("reject", view=outcome)
def reject(
    call: Call, candidate_ids: CandidateIds = (), *, every: Every = False, reason: Reason = ""
) -> dict[str, Any]:
    """Turn candidates down, in one patch."""
    chosen = _chosen(call.engine, candidate_ids, every)
    patch = curation.reject(call.engine, chosen, by=call.channel, reason=reason)
    return described(call.engine, patch)


@command("curate", slash="curate-memory", view=_curated)
def curate(
    call: Call, *, auto: Annotated[bool, "Apply the ops that policy allows."] = False
) -> dict[str, Any]:
    """Propose the whole inbox as one patch."""
    result = curation.curate(call.engine, auto=auto)
    held = [{"position": position, "reason": reason} for position, reason in result.held.items()]
    if result.patch is None:
        return {"patch_id": None, "status": None, "patches": [], "changes": [], "held": held}
    return described(call.engine, result.patch) | {"held": held}


def _chosen(engine: Engine, candidate_ids: Sequence[str], every: bool) -> list[Candidate]:
    if every == bool(candidate_ids):
        raise BadUsage("Name the candidates, or give --all. `pi-memory inbox` lists them.")
    if not every:
        return curation.pending(engine, candidate_ids)
    if waiting := engine.store.candidates.pending(engine.place):
        return waiting
    raise NotFound(f"{_EMPTY} `pi-memory write` and `pi-memory import` fill it.")


def _with_matches(engine: Engine, candidates: list[Candidate]) -> list[Candidate]:
    """The inbox keeps no copy of the text that a candidate resembles."""
    records = engine.store.records.get_many(it.match.record_id or "" for it in candidates)
    return [
        replace(it, match=replace(it.match, text=record.text))
        if (record := records.get(it.match.record_id or "")) and record.is_current
        else replace(it, match=Match())
        for it in candidates
    ]
