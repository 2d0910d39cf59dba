"""The reports: maintain, diagnostics, graph, timeline and the rest."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal

from pi_memory.commands.arguments import Limit
from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.lines import Line, Span, faint, name, strong
from pi_memory.model.errors import BadUsage
from pi_memory.reflect.consolidation import consolidate
from pi_memory.reflect.diagnostics import diagnose
from pi_memory.reflect.failures import failures as learn_from_failures
from pi_memory.reflect.graph import graph as draw_graph
from pi_memory.reflect.handoff import handoff as hand_off
from pi_memory.reflect.maintenance.maintain import maintain as run_maintenance
from pi_memory.reflect.procedures import procedures
from pi_memory.reflect.report import Item, Report, shorten
from pi_memory.reflect.saving import publish
from pi_memory.reflect.skill import SkillDraft, draft_skill
from pi_memory.reflect.timeline import timeline as trace_timeline

Save = Annotated[bool, "Also write the report to files in the home folder."]

# A screen or two. The JSON and the saved files hold everything.
_MOST_SECTIONS = 20
_MOST_ITEMS = 15
_LINE_CHARS = 400


def _outlined(report: Report) -> Iterator[Line]:
    outline = report.outline()
    yield (strong(f"{outline.title}: "), outline.summary)
    for section in outline.sections[:_MOST_SECTIONS]:
        yield from ("", (strong(section.heading), faint(f" ({len(section.items):,})")))
        if section.advice:
            yield faint(section.advice)
        for item in section.items[:_MOST_ITEMS]:
            yield from _item(item)
        yield from _more(len(section.items) - _MOST_ITEMS, "  ")
    yield from _more(sum(len(it.items) for it in outline.sections[_MOST_SECTIONS:]), "\n")
    yield from _saved(report)


def _item(item: Item) -> Iterator[Line]:
    yield ("  ", name(f"{item.id}  " if item.id else ""), shorten(item.text, _LINE_CHARS))
    yield from (faint(f"    {shorten(detail, _LINE_CHARS)}") for detail in item.details)
    if item.command:
        yield (faint("    $ "), name(item.command))


def _more(hidden: int, lead: str) -> list[Span]:
    return [faint(f"{lead}And {hidden:,} more, which --save and --json list.")] * (hidden > 0)


def _saved(report: Report) -> Iterator[Line]:
    if report.saved:
        yield ""
        yield from ((faint("Saved "), path) for path in report.saved)


def _drafted(draft: SkillDraft) -> Iterator[Line]:
    yield from (draft.text, faint(draft.outline().summary), *_saved(draft))


# `publish` has redacted each result.
_report = partial(command, view=_outlined, redacted=False)


@_report("maintain", slash="maintain-memory")
def maintain(
    call: Call,
    *,
    save: Save = False,
    report: Annotated[bool, "The same as --save."] = False,
    thorough: Annotated[bool, "Judge every close pair of records, however many."] = False,
) -> Report:
    """Find what needs attention, and propose one patch for it.

    No record changes until you apply the patch. Running it again proposes nothing more.
    """
    return publish(call.engine, partial(run_maintenance, thorough=thorough), save=save or report)


@_report("diagnostics", slash="memory-diagnostics")
def diagnostics(call: Call, *, save: Save = False) -> Report:
    """Check integrity, indexes, secrets, provenance and evidence."""
    return publish(call.engine, diagnose, save=save)


@_report("graph", slash="memory-graph")
def graph(call: Call, *, save: Save = False) -> Report:
    """Show what is contested, repeated, guarded and linked.

    --save adds a page on which you can also read and search every record.
    """
    return publish(call.engine, draw_graph, save=save)


@_report("timeline", slash="memory-timeline")
def timeline(
    call: Call,
    record_id: Annotated[
        str | None, Arg("One record, with those before and after it.", "ID")
    ] = None,
    *,
    memory: Annotated[str | None, Arg("The same as ID.", "ID")] = None,
    limit: Limit = None,
    save: Save = False,
) -> Report:
    """Show what happened to memory, or to one record."""
    if record_id and memory:
        raise BadUsage("ID and --memory say the same thing. Give one of them.")
    trace = partial(trace_timeline, record_id=record_id or memory, limit=limit)
    return publish(call.engine, trace, save=save)


@_report("meta-consolidation", slash="meta-consolidation")
def meta_consolidation(call: Call, *, save: Save = False) -> Report:
    """Propose L1 principles from points that L2 records keep making.

    It reads every project of this profile, and holds back what has a counter-example.
    """
    return publish(call.engine, consolidate, save=save)


@_report("procedure-candidates", slash="procedure-candidates")
def procedure_candidates(call: Call, *, save: Save = False) -> Report:
    """Find the ordered steps that memory holds for a job."""
    return publish(call.engine, procedures, save=save)


skill = group("skill", "Draft an Agent Skill from a procedure.", slash="memory-skill")


@command("skill draft", view=_drafted, redacted=False)
def draft(
    call: Call, procedure_id: Annotated[str, Arg("An id from procedure-candidates.", "ID")]
) -> SkillDraft:
    """Save a skill draft as a report. It installs nothing."""
    return draft_skill(call.engine, procedure_id)


@_report("failures", slash="memory-failures")
def failures(
    call: Call,
    action: Annotated[Literal["analyze"], "The only action, so it may be left out."] = "analyze",
    *,
    save: Save = False,
) -> Report:
    """Turn failed jobs, tools and candidates into lessons to review."""
    return publish(call.engine, learn_from_failures, save=save)


@_report("handoff", slash="memory-handoff")
def handoff(
    call: Call,
    *,
    goal: Annotated[str | None, Arg("What is to be done next.", "TEXT", text=True)] = None,
    save: Save = False,
) -> Report:
    """Sum up what the next person or conversation needs to know."""
    return publish(call.engine, partial(hand_off, goal=goal), save=save)
