"""Shows and deletes evidence, keeps a tool's run as evidence, and offers what rests on it."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.analysis.run import Problem, ToolRun
from pi_memory.govern.evidence import erased, keep, new_evidence
from pi_memory.govern.inquiries import open_inquiry
from pi_memory.judge.worth.kind import classify
from pi_memory.model.enums import Decision, Kind, Polarity, Redaction, SourceKind, TrustClass
from pi_memory.model.errors import NotFound, Refused
from pi_memory.model.evidence import Analysis, Citation, Evidence
from pi_memory.model.inbox import Receipt
from pi_memory.model.limits import EXCERPT_CHARS, STATEMENT_CHARS, check_text
from pi_memory.model.record import Statement
from pi_memory.model.scope import Scope
from pi_memory.policy.rules import confidence_for, is_low_trust
from pi_memory.reflect.report import shorten
from pi_memory.reflect.survey import Survey, check_of, runs_by_check
from pi_memory.retain.inbox import admit, rejected
from pi_memory.retain.write import assess, citations
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import strip_recalled
from pi_memory.workspace.citations import cite
from pi_memory.workspace.paths import relative

_FOLDER_DEPTH = 12
_MOST_CITED = 5
_MOST_QUOTED = 20
_LINE_CHARS = 200


class ShownEvidence(Struct, frozen=True):
    evidence: Evidence
    record_ids: list[str]
    candidate_ids: list[str]


def list_evidence(engine: Engine) -> list[Evidence]:
    return engine.store.evidence.all(engine.place)[::-1]


def show_evidence(engine: Engine, evidence_id: str) -> ShownEvidence:
    store, item = engine.store, engine.store.evidence.find(evidence_id)
    records = [record.id for record in store.records.stream() if item.id in record.evidence_ids]
    waiting = [it.id for it in store.candidates.pending(None) if item.id in it.evidence_ids]
    return ShownEvidence(item, records, waiting)


def resting_on(engine: Engine, evidence_id: str) -> tuple[Evidence, list[str]]:
    """The evidence, and the ids of the current records that have no other."""
    store, item = engine.store, engine.store.evidence.find(evidence_id)
    dead = {item.id, *store.deleted_evidence()}
    resting = (it for it in store.records.stream() if it.is_current and item.id in it.evidence_ids)
    return item, [record.id for record in resting if dead.issuperset(record.evidence_ids)]


def delete_evidence(engine: Engine, evidence_id: str) -> Evidence:
    """Withdraw evidence. A record that has no other is left out of recall."""
    with engine.write():
        evidence = erased(engine.store.evidence.find(evidence_id), Redaction.DELETED)
        engine.store.evidence.replace(evidence)
    return evidence


def add_analyses(
    engine: Engine, given: Analysis, summary: str, runs: Sequence[ToolRun | None]
) -> list[Evidence]:
    with engine.write():
        return [_add_analysis(engine, given, summary, run) for run in runs]


def _add_analysis(engine: Engine, given: Analysis, summary: str, run: ToolRun | None) -> Evidence:
    """What the person gave wins over what the tool's output says of itself."""
    placed = cache(lambda path, folder="": _in_project(engine, path, folder))
    found = run.worst_first() if run else []
    problems = [replace(it, file=placed(it.file, it.folder)) for it in found]
    files = Counter(problem.file for problem in problems if problem.file)
    named = [placed(given.file)] if given.file else [it for it, _ in files.most_common(50)]
    analysis = replace(given, file=named[0] if named else None)
    if run:
        analysis = replace(
            analysis,
            tool=given.tool or run.tool,
            kind=given.kind or run.kind,
            tool_version=given.tool_version or run.version,
        )
    failed = bool(given.exit_code) or bool(run and run.failed)
    ended = "was run" if given.exit_code is None else f"exited with {given.exit_code}"
    headline = f"{analysis.tool}: {run.tally()}" if run else f"{analysis.tool} {ended}."
    lines = [summary, headline] if summary and run else [summary or headline]

    def evidence(source: str) -> Evidence:
        return new_evidence(
            engine,
            _excerpt(lines, problems),
            source_kind=SourceKind.CODEBASE_ANALYSIS,
            trust_class=TrustClass.SINGLE_SESSION_OBSERVATION
            if failed
            else TrustClass.PASSING_TOOL_OR_TEST_OUTCOME,
            source=source,
            polarity=Polarity.QUALIFIES if failed else Polarity.SUPPORTS,
            cites=_cited(engine.checkout.root, named, given.symbol),
            analysis=replace(analysis, kind=analysis.kind or "custom"),
        )

    plain = evidence(analysis.tool)
    runs = runs_by_check(Survey(engine)).get(check_of(plain), [])
    if runs and (runs[-1].excerpt, runs[-1].analysis, runs[-1].cites) == (
        plain.excerpt,
        plain.analysis,
        plain.cites,
    ):
        return runs[-1]
    # A result that comes back after another is a new run, though its content is the same.
    seen = engine.store.evidence.get(plain.id)
    return keep(engine, evidence(f"{analysis.tool} at {engine.now()}") if seen else plain)


def link(
    engine: Engine,
    evidence_id: str,
    text: str,
    scope: Scope,
    *,
    kind: Kind | None = None,
    tags: Sequence[str] = (),
    confidence: float | None = None,
    force_review: bool = False,
) -> Receipt:
    """Evidence is support and not truth, so the statement goes to the inbox at best."""
    check_text(text, STATEMENT_CHARS, "statement")
    evidence = engine.store.evidence.find(evidence_id)
    if evidence.redaction is Redaction.DELETED:
        raise Refused(f"{evidence.id} was deleted. Choose other evidence.")
    if not (text := strip_recalled(text).strip()):
        return rejected("It holds only recalled text, which is never stored again.")
    worth = assess(engine, text, scope)
    if worth.decision is not Decision.CANDIDATE and not force_review:
        asks = worth.decision is Decision.INQUIRY
        return Receipt(
            decision=Decision.INQUIRY if asks else Decision.REJECT,
            reasons=(*worth.reasons, "Add --force-review to put it in the inbox all the same."),
            score=worth.score,
            match=worth.match,
            inquiry_id=open_inquiry(engine, text, scope, context=evidence.id).id if asks else None,
        )
    # Whoever links words to a user's evidence does not thereby speak for the user.
    low = is_low_trust(evidence.trust_class, engine.policy)
    trust = evidence.trust_class if low or evidence.analysis else TrustClass.AGENT_INFERENCE
    guessed, rule_type = classify(text)
    cites = citations(engine, text, scope)
    if scope.project and scope.project == evidence.scope.project:
        cites = tuple({citation.path: citation for citation in (*evidence.cites, *cites)}.values())
    statement = Statement(
        text=text,
        scope=scope,
        kind=kind or guessed,
        rule_type=rule_type,
        trust_class=trust,
        confidence=confidence_for(trust, confidence, engine.policy),
        tags=tuple(tags),
        cites=cites,
        evidence_ids=(evidence.id,),
    )
    return admit(engine, statement, source="evidence link", worth=worth)


def _excerpt(lines: list[str], problems: list[Problem]) -> str:
    """Whole lines, as many as evidence holds, and a count of the rest."""
    quoted = 0
    for problem in problems[:_MOST_QUOTED]:
        line = shorten(redact(str(problem)[: 10 * EXCERPT_CHARS]), _LINE_CHARS)
        if len("\n".join((*lines, line))) > EXCERPT_CHARS - 30:
            break
        lines = [*lines, line]
        quoted += 1
    rest = len(problems) - quoted
    return "\n".join((*lines, f"And {rest:,} more.") if rest else lines)


def _in_project(engine: Engine, path: str, folder: str) -> str:
    """A tool names files from where it ran, and evidence names them from the project's root."""
    root, cwd = engine.checkout.root, engine.checkout.cwd
    path, folder = path.replace("\\", "/"), folder.replace("\\", "/")
    if path and folder:
        whole = PurePosixPath(folder, path)
        if not whole.is_relative_to(root.as_posix()):
            # On another machine, some end of the folder was inside the checkout.
            above = PurePosixPath(folder).parts[1:][-_FOLDER_DEPTH:]
            ends = (root.joinpath(*above[n:], path) for n in range(len(above) + 1))
            return relative(next(filter(os.path.isfile, ends), str(whole)), root)
        path = str(whole)
    with suppress(OSError, ValueError):
        if path and (cwd / path).exists():
            return relative(cwd / path, root)
    return relative(path, root) if path else ""


def _cited(root: Path, files: Sequence[str], symbol: str | None) -> list[Citation]:
    """Only files of this checkout: a report may come from another machine, or from anyone."""
    cites: list[Citation] = []
    for file in files:
        if not Path(file).is_absolute() and ".." not in file.split("/"):
            with suppress(NotFound):
                cites.append(cite(root, file, symbol))
    return cites[:_MOST_CITED]
