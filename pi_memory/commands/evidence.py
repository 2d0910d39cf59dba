"""evidence list, show, delete, link and add-codebase-analysis."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct

from pi_memory.commands import arguments as shared
from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.framework.terminal import read_stdin
from pi_memory.commands.lines import Line, Table, caution, faint, good, name, next_step
from pi_memory.commands.retain import receipt_lines
from pi_memory.exchange.analysis.formats import Format, read_runs
from pi_memory.exchange.analysis.run import MOST_BYTES, ToolRun
from pi_memory.files import read_text
from pi_memory.model.enums import Kind, Redaction
from pi_memory.model.errors import BadUsage
from pi_memory.model.evidence import Analysis, Evidence
from pi_memory.model.inbox import Receipt
from pi_memory.model.limits import EXCERPT_CHARS, LABEL_CHARS, check_length
from pi_memory.model.times import MINUTE, shown
from pi_memory.model.wording import count
from pi_memory.operations import evidence as support
from pi_memory.operations.evidence import ShownEvidence
from pi_memory.reflect.report import shorten

EvidenceId = Annotated[str, Arg("The evidence, or the start of its id.", "ID")]
AnalysisKind = Literal[
    "typecheck", "lint", "test", "e2e", "dependency", "dead_code", "complexity", "security",
    "duplication", "custom",
]  # fmt: skip

_KIND_OF_TOOL = {
    "tsc": "typecheck",
    "eslint": "lint",
    "vitest": "test",
    "jest": "test",
    "playwright": "e2e",
}


class EvidenceList(Struct, frozen=True):
    evidence: list[Evidence]
    total: int


class DeletedEvidence(Struct, frozen=True):
    evidence: Evidence
    invalidated_ids: list[str]


class AddedEvidence(Struct, frozen=True):
    evidence_id: str
    evidence: list[Evidence]


def _state(item: Evidence) -> str:
    return (item.redaction if item.redaction is Redaction.DELETED else item.polarity).value


def _listed(result: EvidenceList) -> Iterator[Line]:
    if not result.evidence:
        yield "There is no evidence in this project yet."
        return
    yield Table(
        [
            (
                name(item.id),
                faint(shown(item.created_at)),
                item.source_kind.value,
                _state(item),
                shorten(item.excerpt or item.source, 100),
            )
            for item in result.evidence
        ]
    )


def _shown(result: ShownEvidence) -> Iterator[Line]:
    item = result.evidence
    yield (name(item.id), f"  {_state(item)}", faint(f"  {shown(item.created_at, MINUTE)}"))
    facts = {
        "source": " ".join(filter(None, (item.source_kind.value, item.source))),
        "trust": item.trust_class.value,
        "command": item.analysis and item.analysis.command,
        "cites": ", ".join(citation.path for citation in item.cites),
        "supports": ", ".join((*result.record_ids, *result.candidate_ids)),
        "excerpt": item.excerpt,
    }
    yield Table([(faint(key), value) for key, value in facts.items() if value], indent=2)


def _deleted(result: DeletedEvidence) -> Iterator[Line]:
    yield ("Deleted ", name(result.evidence.id), ".")
    if lost := result.invalidated_ids:
        yield caution(
            f"Recall now leaves out {count(len(lost), 'record')} that rested on it alone."
        )
        yield next_step("To see which", "diagnostics")


def _added(result: AddedEvidence) -> Iterator[Line]:
    for item in result.evidence:
        yield (good("Kept as "), name(item.id), faint(f" ({_state(item)})"))
        yield Table([(item.excerpt,)], indent=2)
    yield next_step("To draw a rule from it", f'evidence link {result.evidence_id} "TEXT"')


evidence = group(
    "evidence", "See and add what records rest on.", slash="memory-evidence", default="list"
)


@command("evidence list", view=_listed)
def list_evidence(call: Call, *, limit: shared.Limit = None) -> EvidenceList:
    """List this project's evidence, the newest first."""
    found = support.list_evidence(call.engine)
    return EvidenceList(found[:limit], len(found))


@command("evidence show", view=_shown)
def show(call: Call, evidence_id: EvidenceId) -> ShownEvidence:
    """Show one piece of evidence, and what rests on it."""
    return support.show_evidence(call.engine, evidence_id)


@command("evidence delete", view=_deleted)
def delete(call: Call, evidence_id: EvidenceId, *, yes: shared.Yes = False) -> DeletedEvidence:
    """Withdraw evidence, and erase its excerpt for good.

    Recall leaves out a record that has no other evidence. The record itself is not changed.
    """
    item, lost = support.resting_on(call.engine, evidence_id)
    effect = f" Recall would leave out {count(len(lost), 'record')}." if lost else ""
    call.confirm(f"Erase {item.id} for good?{effect}", yes=yes)
    return DeletedEvidence(support.delete_evidence(call.engine, item.id), lost)


@command("evidence link", view=receipt_lines)
def link(
    call: Call,
    evidence_id: EvidenceId,
    text: Annotated[str | None, Arg("The statement, or - for stdin.", text=True)] = None,
    *,
    statement: Annotated[str | None, Arg("The same as TEXT.", "TEXT", text=True)] = None,
    everywhere: shared.Everywhere = False,
    paths: shared.Paths = (),
    kind: Annotated[Kind | None, "Its kind."] = None,
    tags: shared.Tags = (),
    confidence: Annotated[float | None, Arg("No more than its evidence earns.", "N")] = None,
    force_review: Annotated[bool, "Put it in the inbox whatever its worth."] = False,
) -> Receipt:
    """Offer a statement that rests on this evidence, for review."""
    if (text is None) == (statement is None):
        raise BadUsage("Give the statement once: as TEXT, or with --statement.")
    return support.link(
        call.engine,
        evidence_id,
        text or statement or "",
        call.engine.scope_for(everywhere, paths=paths),
        kind=kind,
        tags=tags,
        confidence=confidence,
        force_review=force_review,
    )


@command("evidence add-codebase-analysis", view=_added)
def add_codebase_analysis(
    call: Call,
    output: Annotated[str | None, Arg("The tool's output, or - for stdin.", "FILE")] = None,
    *,
    format_: Annotated[Format | None, "The output's format, if it cannot be told."] = None,
    tool: Annotated[str, Arg("The tool that ran.", "NAME")] = "",
    analysis_kind: Annotated[AnalysisKind | None, Arg("What it checked.", "KIND")] = None,
    ran: Annotated[str | None, Arg("The command that was run.", "TEXT", "--command")] = None,
    exit_code: Annotated[int | None, Arg("How it exited.", "N")] = None,
    summary: Annotated[str, Arg("What it found.", "TEXT")] = "",
    file: Annotated[str | None, Arg("The source file that this is about.", "PATH")] = None,
    symbol: Annotated[str | None, Arg("The symbol in that file.", "NAME")] = None,
) -> AddedEvidence:
    """Keep the result of a linter, type checker or test run.

    FILE may be SARIF, JUnit XML, the output of tsc, or the JSON of ESLint, Vitest, Jest or
    Playwright. Without one, describe the run with --tool. Nothing is executed, and no record is
    made.
    """
    if output is None and not tool.strip():
        raise BadUsage("Name the tool's output file, or describe its run with --tool.")
    check_length(summary, EXCERPT_CHARS, "summary")
    for label, value in {"tool": tool, "command": ran, "file": file, "symbol": symbol}.items():
        check_length(value or "", LABEL_CHARS, label)
    given = Analysis(
        tool=tool.strip(),
        kind=analysis_kind or _KIND_OF_TOOL.get(tool.lower(), ""),
        command=ran,
        exit_code=exit_code,
        file=file,
        symbol=symbol,
    )
    runs = _runs(call, output, format_, tool) if output is not None else [None]
    kept = support.add_analyses(call.engine, given, summary.strip(), runs)
    return AddedEvidence(kept[0].id, kept)


def _runs(call: Call, output: str, expected: Format | None, tool: str) -> list[ToolRun]:
    if output != "-":
        text = read_text(call.path(Path(output)), MOST_BYTES)
    elif call.channel == "cli":
        text = read_stdin()
    else:
        raise BadUsage("There is no stdin to read here. Name a file.")
    clean_tsc = tool.lower() == "tsc" and not text.strip()
    name_ = "The input" if output == "-" else output
    return read_runs(text, name_, "tsc" if clean_tsc else expected)
