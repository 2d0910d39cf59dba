"""Offers the rules of instruction files as candidates, at the trust of repository text."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.guards import AS_AT_SOURCE, Following, read_guards
from pi_memory.exchange.instructions.copies import Copies
from pi_memory.exchange.instructions.files import instruction_files
from pi_memory.exchange.instructions.host_memory import lasting_rules
from pi_memory.exchange.instructions.markdown import guard_parts, is_export
from pi_memory.exchange.sharing.arrival import Arrived, take_in
from pi_memory.govern.patches.propose import op_on, propose
from pi_memory.model.enums import Decision, Durability, OpKind, TrustClass
from pi_memory.model.errors import BadInput, SecretFound
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import Match
from pi_memory.model.patch import Op
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.model.wording import count
from pi_memory.recall.dependencies import Dependencies
from pi_memory.recall.instructions.reader import InstructionFile
from pi_memory.recall.shared.files import marked_files
from pi_memory.retain.inbox import admit, refusal
from pi_memory.retain.instructions import new_wordings, sourced, statement_of
from pi_memory.text.instructions.rules import Rule
from pi_memory.text.normalise import text_key
from pi_memory.workspace.git import ignored

_SOURCE = "import instructions"


class Offered(Struct, frozen=True, kw_only=True):
    # None in a dry run.
    id: str | None
    text: str
    heading: str
    file: str
    line: int
    paths: tuple[str, ...]
    match: Match
    # The record that its file no longer says, and that approving it supersedes.
    replaces: str | None = None


class InstructionsImport(Struct, kw_only=True):
    """Each rule that was found is added, known already, or refused with an entry in `problems`."""

    dry_run: bool
    files: list[str]
    found: int = 0
    added: int = 0
    known: int = 0
    refused: int = 0
    # The known rules that another file said first, and whose record now has this source too.
    copies: int = 0
    candidates: list[Offered] = []
    # The known rules whose guards differ from their records', and the patch that proposes that.
    guarded: int = 0
    waiting_patch_id: str | None = None
    # What came from the shared section.
    shared: Arrived | None = None
    problems: list[str] = []


def import_instructions(engine: Engine, path: Path, *, apply: bool) -> InstructionsImport:
    """Read one file, or every instruction file under a folder, into this project's inbox."""
    root = engine.checkout.root
    files, problems = instruction_files(path, engine.checkout)
    result = InstructionsImport(
        dry_run=not apply, files=[file.name for file in files], problems=problems
    )
    inside = [file.name for file in files if file.path.is_relative_to(root)]
    run = _Import(engine, result, shared=set(inside) - ignored(root, inside))
    found = [(file, rule) for file in files for rule in _rules(file, path, result)]
    # Another repository's shared section is followed by nobody here, so its rules are plain ones.
    found += [(it, rule) for it in files if it.name not in inside for rule in it.shared_rules]
    result.found = len(found)
    with engine.progress("Importing", len(found)) as advance:
        for file, rule in found:
            try:
                run.offer(file, rule)
            except (BadInput, SecretFound) as error:
                result.refused += 1
                result.problems.append(f"{file.name}:{rule.line}: {error}")
            advance(1)
    if path.resolve() == root or any(it.name in inside and it.has_section for it in files):
        _take_in(engine, marked_files(root) + inside, result)
    result.copies = run.copies.gained
    if apply:
        run.copies.save(_SOURCE)
    if ops := list(run.guard_ops.values()):
        result.guarded, summary = len(ops), f"Import the guards of {count(len(ops), 'record')}"
        result.waiting_patch_id = propose(engine, _SOURCE, summary, ops).id if apply else None
    return result


def _take_in(engine: Engine, names: list[str], result: InstructionsImport) -> None:
    """The rules of a shared section come as teammates' changes, and never as lines of the file."""
    arrived = take_in(engine, names, dry_run=result.dry_run)
    result.problems += [*arrived.damaged, *arrived.problems]
    result.shared = arrived if arrived.line() else None


class _Import:
    def __init__(self, engine: Engine, result: InstructionsImport, shared: set[str]) -> None:
        self._engine = engine
        self._result = result
        # The files that every checkout has. A rule from any other must not vanish without it.
        self._shared = shared
        self._scope = engine.place.scope
        self._replaced = _replaced(engine)
        self._seen: dict[str, list[Scope]] = {}
        self._following = Following(engine.store)
        self.copies = Copies(engine)
        self.guard_ops: dict[str, Op] = {}

    def offer(self, file: InstructionFile, rule: Rule) -> None:
        engine, result = self._engine, self._result
        paths, branch = rule.details.get("paths", file.paths), rule.details.get("branch", [None])[0]
        scope = replace(self._scope, paths=paths, branch=branch)
        statement = statement_of(engine, scope, file, rule)
        statement, evidence = sourced(
            engine, statement, file, rule, shared=file.name in self._shared
        )
        replaces = self._replaced.get((file.name, rule.text))
        # An export's rules have guards and cues to compare.
        is_copy = not (replaces or is_export(file.text)) and self.copies.absorbs(
            statement, evidence
        )
        # A dry run stores nothing, so the inbox cannot tell it of a rule that is written twice.
        earlier = self._seen.setdefault(text_key(statement.text), [])
        if is_copy or any(it.covers(scope) for it in earlier):
            result.known += 1
            return
        earlier.append(statement.scope)
        guards = self._guards(file, rule)
        # The guards of a known rule are followed together, below.
        first = guards[0] if guards and not refusal(engine, statement) else None
        receipt = admit(
            engine,
            statement,
            replaces=replaces,
            guard=first,
            source=_SOURCE,
            evidence=evidence,
            durability=Durability.REPOSITORY,
            dry_run=result.dry_run,
        )
        if receipt.decision is Decision.REJECT:
            result.known += 1
            # Any other file says nothing of guards, so it takes none off.
            if receipt.match.exact and is_export(file.text):
                self._follow(engine.store.records.find(receipt.match.record_id or ""), guards)
            return
        if len(guards) > 1:
            result.problems.append(
                f"{file.name}:{rule.line}: Review offers the first of its {len(guards)} guards. "
                "For the others, import the file again once you have approved the rule."
            )
        self.copies.add(receipt.candidate_id, statement, evidence)
        result.added += 1
        result.candidates.append(
            Offered(
                id=receipt.candidate_id,
                text=statement.text,
                heading=statement.heading,
                file=evidence.cites[0].path,
                line=rule.line,
                paths=statement.scope.paths,
                match=receipt.match,
                replaces=replaces,
            )
        )

    def _guards(self, file: InstructionFile, rule: Rule) -> tuple[Guard, ...]:
        def refuse(problem: str) -> None:
            self._result.problems.append(f"{file.name}:{rule.line}: {problem}")

        return read_guards(rule.details.get("guards"), self._engine.screen, refuse, guard_parts)

    def _follow(self, record: Record, theirs: tuple[Guard, ...]) -> None:
        if (guards := self._following.wanted(record, theirs, newer=True)) is not None:
            self.guard_ops[record.id] = op_on(record, OpKind.UPDATE, AS_AT_SOURCE, guards=guards)


def _rules(file: InstructionFile, named: Path, result: InstructionsImport) -> list[Rule]:
    rules, left_out = lasting_rules(file)
    if left_out and named.resolve() == file.path:
        return file.rules
    if left_out:
        result.problems.append(
            f"{file.name} has {count(left_out, 'line')} on work in progress. To import "
            "those too, name the file."
        )
    return rules


def _replaced(engine: Engine) -> dict[tuple[str, str], str]:
    """By file and text, the id of the record that each reworded rule takes the place of."""
    place = engine.place
    imported = engine.store.records.all(place, trust_class=TrustClass.REPOSITORY_TEXT)
    current = [record for record in imported if record.is_current]
    dependencies = Dependencies(engine, place)
    dependencies.prepare(current)
    found = new_wordings(engine, dependencies, current)
    return {(file.name, rule.text): id_ for id_, (file, rule) in found.items()}
