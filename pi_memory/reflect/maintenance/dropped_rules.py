"""Imported rules that their file no longer says: each is to be retired, or replaced."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from pi_memory.model.enums import CandidateStatus, OpKind
from pi_memory.model.errors import BadInput, SecretFound
from pi_memory.model.evidence import Citation
from pi_memory.model.record import Record
from pi_memory.recall.instructions.reader import InstructionFile, parsed
from pi_memory.reflect.maintenance.finding import Concern, Finding, Replacement
from pi_memory.reflect.report import command
from pi_memory.reflect.survey import Survey
from pi_memory.retain.instructions import new_wordings, sourced, statement_of
from pi_memory.text.instructions.rules import Rule
from pi_memory.text.instructions.wording import Wording
from pi_memory.workspace.git import git

_MOST_BRANCHES = 20


def dropped_rules(survey: Survey, dropped: Sequence[tuple[Record, Citation]]) -> Iterator[Finding]:
    unmerged = cache(partial(_unmerged, survey.place.root))
    dropped = [
        (record, source)
        for record, source in dropped
        if not any(
            theirs.find(record.text) and not base.find(record.text)
            for base, theirs in unmerged(source.path)
        )
    ]
    reworded = new_wordings(survey.engine, survey.dependencies, (it for it, _ in dropped))
    for record, source in dropped:
        new = None
        if record.id in reworded:
            new = _replacement(survey, record, *reworded[record.id], shared=source in record.cites)
        yield Finding(
            concern=Concern.RULE_DROPPED,
            record=record,
            reason=f"{source.path} no longer says this, so recall leaves it out.",
            command="" if new else command("deprecate", record.id),
            op=OpKind.SUPERSEDE if new else OpKind.DEPRECATE,
            replacement=new,
        )


def _replacement(
    survey: Survey, old: Record, file: InstructionFile, rule: Rule, *, shared: bool
) -> Replacement | None:
    """None for a wording that holds a secret, or that a person forgot or rejected."""
    engine = survey.engine
    try:
        statement = statement_of(engine, old.scope, file, rule)
    except (BadInput, SecretFound):
        return None
    same = [it for it in engine.store.candidates.saying(rule.text) if it.scope == old.scope]
    if any(it.status is CandidateStatus.REJECTED for it in same):
        return None
    statement, evidence = sourced(engine, statement, file, rule, shared=shared)
    waiting = next((it.id for it in same if it.status is CandidateStatus.NEW), None)
    return Replacement(replace(statement, evidence_ids=(evidence.id,)), evidence, waiting)


def _unmerged(root: Path, path: str) -> list[tuple[Wording, Wording]]:
    """The file where each unmerged branch left this one, and as that branch has it now."""

    def wording(revision: str) -> Wording:
        with suppress(BadInput):
            text = git(root, "cat-file", "blob", f"{revision}:{path}").lstrip("\ufeff")
            return Wording(parsed(root / path, path, text.replace("\r\n", "\n")).rules)
        return Wording(())

    newest = ("--sort=-committerdate", f"--count={_MOST_BRANCHES}", "--format=%(objectname)")
    tips = git(root, "for-each-ref", "--no-merged=HEAD", *newest, "refs/heads").split()
    return [(wording(git(root, "merge-base", "HEAD", it) or "HEAD"), wording(it)) for it in tips]
