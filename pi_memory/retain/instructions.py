"""Makes a statement of a rule in an instruction file, and finds the record that it rewords."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import check_statement, storable
from pi_memory.govern.evidence import new_evidence
from pi_memory.model.enums import SourceKind, TrustClass
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.evidence import Citation, Evidence
from pi_memory.model.limits import LABEL_CHARS
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.recall.dependencies import Dependencies
from pi_memory.recall.instructions.reader import InstructionFile
from pi_memory.retain.write import classified
from pi_memory.text.instructions.rules import Rule
from pi_memory.text.instructions.wording import rewordings
from pi_memory.text.normalise import text_key
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import strip_recalled
from pi_memory.workspace.citations import Freshness, cite, cite_rule, cited_by, exists

_TRUST = TrustClass.REPOSITORY_TEXT


def statement_of(engine: Engine, scope: Scope, file: InstructionFile, rule: Rule) -> Statement:
    """Raises BadInput or SecretFound for a rule that cannot be stored."""
    if not (text := strip_recalled(rule.text).strip()):
        raise BadInput("This is recalled text, which is never stored again.")
    details = rule.details
    statement = classified(
        engine,
        text,
        scope,
        _TRUST,
        heading=redact(rule.heading or file.header.description)[:LABEL_CHARS],
        tags=details.get("tags", ()),
        applies_when=details.get("applies_when", ()),
        does_not_apply_when=details.get("does_not_apply_when", ()),
        known_exceptions=details.get("known_exceptions", ()),
    )
    check_statement(statement)
    if engine.screen.against(statement):
        raise BadInput("You asked to forget this rule, so it stays out.")
    return statement


def sourced(
    engine: Engine, statement: Statement, file: InstructionFile, rule: Rule, *, shared: bool
) -> tuple[Statement, Evidence]:
    """With its citations and evidence. It cites its file only if every checkout has that."""
    root, name = engine.checkout.root, redact(storable(file.name))
    try:
        citation = cite(root, name, line=rule.line)
    except NotFound:  # it came through a pipe, or its lines end in a lone carriage return
        citation = Citation(path=name, line=rule.line)
    cites = [cited for cited in cited_by(statement.text, root) if cited.path != file.name]
    evidence = new_evidence(
        engine,
        statement.text,
        source_kind=SourceKind.FILE,
        trust_class=_TRUST,
        source=f"{name}:{rule.line}",
        scope=statement.scope,
        cites=[citation],
    )
    cites += [cite_rule(root, name, rule.line)] if shared else []
    return replace(statement, cites=tuple(cites)), evidence


def new_wordings(
    engine: Engine, dependencies: Dependencies, records: Iterable[Record]
) -> dict[str, tuple[InstructionFile, Rule]]:
    """By id, the rule that seems to have taken the place of each record that its file dropped."""
    dropped = defaultdict(list)
    for record in records:
        for fate in dependencies.of(record):
            if fate.is_source and fate.state is Freshness.GONE:
                path: str | None = fate.was.path
                if not exists(engine.checkout.root / fate.was.path):
                    path = dependencies.renames(record).destination(fate.was.path)
                dropped[path].append(record)
    found: dict[str, tuple[InstructionFile, Rule]] = {}
    for path, old in dropped.items():
        if path and (file := dependencies.search.file(path)):
            rules = dependencies.search.wording(file).rules
            known = engine.store.records.saying(rule.text for rule in rules)
            said = {
                text_key(it.text) for it in known if it.is_current and it.scope.meets(old[0].scope)
            }
            new = [rule for rule in rules if text_key(rule.text) not in said]
            pairs = rewordings([record.text for record in old], new)
            found |= {old[position].id: (file, rule) for position, rule in pairs.items()}
    return found
