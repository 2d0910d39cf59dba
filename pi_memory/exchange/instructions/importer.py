"""Offers the rules of instruction files as candidates, at the trust of repository text."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import check_statement, storable
from pi_memory.exchange.instructions.files import InstructionFile, instruction_files
from pi_memory.exchange.instructions.rules import Rule
from pi_memory.govern.evidence import new_evidence
from pi_memory.judge.worth.kind import classify
from pi_memory.model.enums import Decision, Durability, SourceKind, TrustClass
from pi_memory.model.errors import BadInput, NotFound, SecretFound
from pi_memory.model.evidence import Citation
from pi_memory.model.inbox import Match
from pi_memory.model.limits import LABEL_CHARS
from pi_memory.model.record import Statement
from pi_memory.model.scope import Scope
from pi_memory.policy.rules import confidence_for
from pi_memory.retain.inbox import admit
from pi_memory.text.normalise import text_key
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import strip_recalled
from pi_memory.workspace.citations import cite, cited_by
from pi_memory.workspace.git import ignored

_TRUST = TrustClass.REPOSITORY_TEXT


class Offered(Struct, frozen=True, kw_only=True):
    # None in a dry run.
    id: str | None
    text: str
    heading: str
    file: str
    line: int
    paths: tuple[str, ...]
    match: Match


class InstructionsImport(Struct, kw_only=True):
    """Each rule that was found is added, known already, or refused with an entry in `problems`."""

    dry_run: bool
    files: list[str]
    found: int = 0
    added: int = 0
    known: int = 0
    refused: int = 0
    candidates: list[Offered] = []
    problems: list[str] = []


def import_instructions(engine: Engine, path: Path, *, apply: bool) -> InstructionsImport:
    """Read one file, or every instruction file under a folder, into this project's inbox."""
    root = engine.checkout.root
    files, problems = instruction_files(path, root)
    result = InstructionsImport(
        dry_run=not apply, files=[file.name for file in files], problems=problems
    )
    inside = [file.name for file in files if file.path.is_relative_to(root)]
    run = _Import(engine, result, shared=set(inside) - ignored(root, inside))
    found = [(file, rule) for file in files for rule in file.rules]
    result.found = len(found)
    with engine.progress("Importing", len(found)) as advance:
        for file, rule in found:
            try:
                run.offer(file, rule)
            except (BadInput, SecretFound) as error:
                result.refused += 1
                result.problems.append(f"{file.name}:{rule.line}: {error}")
            advance(1)
    return result


class _Import:
    def __init__(self, engine: Engine, result: InstructionsImport, shared: set[str]) -> None:
        self._engine = engine
        self._result = result
        # The files that every checkout has. A rule from any other must not vanish without it.
        self._shared = shared
        self._scope = engine.place.scope
        self._seen: dict[str, list[Scope]] = {}

    def offer(self, file: InstructionFile, rule: Rule) -> None:
        engine, result = self._engine, self._result
        statement = self._statement(file, rule)
        if engine.screen.against(statement):
            raise BadInput("You asked to forget this rule, so it stays out.")
        # A dry run stores nothing, so the inbox cannot tell it of a rule that is written twice.
        earlier = self._seen.setdefault(text_key(statement.text), [])
        if any(scope.covers(statement.scope) for scope in earlier):
            result.known += 1
            return
        earlier.append(statement.scope)
        citation = self._citation(file, rule)
        named = cited_by(statement.text, engine.checkout.root)
        cites = [cited for cited in named if cited.path != file.name]
        if file.name in self._shared:
            cites.append(citation)
        evidence = new_evidence(
            engine,
            statement.text,
            source_kind=SourceKind.FILE,
            trust_class=_TRUST,
            source=f"{citation.path}:{rule.line}",
            scope=statement.scope,
            cites=[citation],
        )
        receipt = admit(
            engine,
            replace(statement, cites=tuple(cites)),
            source="import instructions",
            evidence=evidence,
            durability=Durability.REPOSITORY,
            dry_run=result.dry_run,
        )
        if receipt.decision is Decision.REJECT:
            result.known += 1
            return
        result.added += 1
        result.candidates.append(
            Offered(
                id=receipt.candidate_id,
                text=statement.text,
                heading=statement.heading,
                file=citation.path,
                line=rule.line,
                paths=statement.scope.paths,
                match=receipt.match,
            )
        )

    def _statement(self, file: InstructionFile, rule: Rule) -> Statement:
        if not (text := strip_recalled(rule.text).strip()):
            raise BadInput("This is recalled text, which is never stored again.")
        details = rule.details
        kind, rule_type = classify(text)
        statement = Statement(
            text=text,
            scope=replace(
                self._scope,
                paths=details.get("paths", file.paths),
                branch=next(iter(details.get("branch", ())), None),
            ),
            kind=kind,
            rule_type=rule_type,
            trust_class=_TRUST,
            confidence=confidence_for(_TRUST, None, self._engine.policy),
            heading=redact(rule.heading or file.header.description)[:LABEL_CHARS],
            tags=details.get("tags", ()),
            applies_when=details.get("applies_when", ()),
            does_not_apply_when=details.get("does_not_apply_when", ()),
            known_exceptions=details.get("known_exceptions", ()),
        )
        check_statement(statement)
        return statement

    def _citation(self, file: InstructionFile, rule: Rule) -> Citation:
        name = redact(storable(file.name))
        try:
            return cite(self._engine.checkout.root, name, line=rule.line)
        except NotFound:  # it came through a pipe, or its lines end in a lone carriage return
            return Citation(path=name, line=rule.line)
