"""Puts what others did to the shared section before the person. It changes no record."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.sharing import guards
from pi_memory.exchange.sharing.sightings import links_of, sighting
from pi_memory.govern.evidence import new_evidence
from pi_memory.govern.matching import exact_match
from pi_memory.govern.patches.propose import op_on, propose, reject_patch
from pi_memory.model.enums import (
    CandidateStatus,
    Durability,
    OpKind,
    OpStatus,
    SourceKind,
    TrustClass,
)
from pi_memory.model.errors import BadInput, Forgotten, SecretFound
from pi_memory.model.guard import Guard
from pi_memory.model.record import Record, Statement
from pi_memory.model.sharing import ORIGIN, SOURCE
from pi_memory.model.wording import count
from pi_memory.recall.shared.links import Link, Links
from pi_memory.retain.inbox import admit
from pi_memory.retain.write import classified
from pi_memory.text.shared.rule import SharedRule, rule_of
from pi_memory.text.wrapper import inert, strip_recalled
from pi_memory.workspace.citations import cited_by

_TRUST = TrustClass.REPOSITORY_TEXT


class Arrived(Struct, kw_only=True):
    """What has just come for review."""

    files: list[str] = []
    added: int = 0
    changed: int = 0
    removed: int = 0
    # The rules whose guards a patch would change.
    guarded: int = 0
    candidate_ids: list[str] = []
    # Time ran out, so some of them are counted and have yet to enter the inbox.
    unfinished: bool = False
    # Sections that cannot be read, and rules and guards that cannot be stored.
    damaged: list[str] = []
    problems: list[str] = []

    def line(self, command: str = "pi-memory review") -> str | None:
        counts = {"added": self.added, "changed": self.changed, "removed": self.removed}
        parts = [f"{number:,} {what}" for what, number in counts.items() if number]
        files, guarded = inert(" and ".join(self.files)), count(self.guarded, "rule")
        if self.guarded and not parts:
            return f"{files} has guard changes for you to review, on {guarded}. Run `{command}`."
        parts += [f"guard changes on {guarded}"] * bool(self.guarded)
        said = f"The shared rules in {files} changed: {', '.join(parts)}. Run `{command}`."
        return said if parts else None


def take_in(
    engine: Engine, names: Iterable[str] = (), *, dry_run: bool = False, seconds: float = 3600
) -> Arrived:
    """`names` are more files to read. What is left after `seconds` is only counted."""
    links = links_of(engine, names)
    if not (links.sightings or links.files.documents):
        return Arrived(damaged=links.files.problems)
    run, deadline = _Arrival(engine, links, dry_run), time.monotonic() + seconds
    for id_, copies in links.files.rules.items():
        # Where two files have a rule, the one that has not been seen speaks for it.
        link = links.by_rule.get(id_)
        seen = {it.version for it in link.sightings} if link else set()
        fresh = [it for it in copies.items() if it[1].version not in seen]
        same = [it for it in copies.items() if link and it[1].version == link.last.version]
        file, rule = (fresh or same or [*copies.items()])[0]
        if links.is_news(rule):
            if time.monotonic() > deadline:
                run.only_count()
            run.arrive(file, rule, link)
        elif link and link.last.file not in copies and same:
            run.moved(file, link)
    links = run.refreshed()
    for id_, link in links.by_rule.items():
        if not link.last.gone and links.has_left(link):
            run.leave(link)
        for file, rule in links.files.rules.get(id_, {}).items():
            if rule.version == link.last.version:
                run.follow_guards(file, rule, link)
                break
    return run.result


def statement_of(engine: Engine, rule: SharedRule) -> Statement:
    scope = replace(engine.place.scope, paths=rule.paths)
    return classified(
        engine,
        strip_recalled(rule.text),
        scope,
        _TRUST,
        applies_when=rule.applies_when,
        does_not_apply_when=rule.exceptions,
        origin=ORIGIN + rule.id,
    )


class _Arrival:
    """Each step checks under the lock that no other process has taken it."""

    def __init__(self, engine: Engine, links: Links, dry_run: bool) -> None:
        self._engine = engine
        self._store = engine.store
        self._links = links
        self._dry_run = dry_run
        self._wrote = False
        self.result = Arrived(damaged=links.files.problems)

    def only_count(self) -> None:
        self._dry_run = self.result.unfinished = True

    def refreshed(self) -> Links:
        if self._wrote:
            self._links = links_of(self._engine, self._links.files.names)
        return self._links

    def arrive(self, file: str, rule: SharedRule, link: Link | None) -> None:
        engine, record = self._engine, link.current if link else None
        if link and link.last.words == rule.words and not link.waits:
            # Only its guards differ, so what was decided about its words stands.
            kept = ("held", "record_id", "candidate_id")
            self._note(link, file, rule, None, **{it: getattr(link.last, it) for it in kept})
            return
        if record and rule_of(record).words == rule.words:
            self._note(link, file, rule, record)
            return
        try:
            engine.screen.check(statement := statement_of(engine, rule))
        except (BadInput, SecretFound, Forgotten) as error:
            # The next `share` takes out a rule whose record was purged.
            if not (link and link.record and link.record.is_purged):
                self.result.problems.append(f"{self._where(file, rule)}: {error}")
            return
        if record is None and (same := exact_match(engine, statement)) and same.exact:
            known = self._store.records.find(same.record_id or "")
            self._note(link, file, rule, known, held=rule_of(known).words)
        elif link is None and (earlier := self._put_before(statement)):
            self._note(link, file, rule, None, candidate_id=earlier)
        elif self._offer(file, rule, link, statement, record):
            self._count(file, "changed" if record else "added")

    def moved(self, file: str, link: Link) -> None:
        if not self._dry_run:
            with self._engine.write():
                if self._is_latest(link, link.last.rule):
                    self._store.sightings.replace(replace(link.last, file=file))
            self._wrote = True

    def leave(self, link: Link) -> None:
        record, file = link.current, link.last.file
        if not record or record.id in self._links.in_section or record.scope.project is None:
            self._note(link, file, link.last.rule, link.record)
            return
        reason = f"A rule was removed from the shared section of {file}."
        statement = classified(self._engine, reason, record.scope, _TRUST)
        if self._offer(file, link.last.rule, link, statement, record):
            self._count(file, "removed")

    def follow_guards(self, file: str, rule: SharedRule, link: Link) -> None:
        """Once the words are settled, a patch proposes the guards that the record lacks."""
        record = link.current
        agrees = record and set(record.guards) == set(rule.guards)
        if agrees and not (link.last.patch_id or rule.unread):
            return
        theirs = self._guards(file, rule)
        if record is None or link.waits or record.scope.project is None:
            return
        wanted = guards.wanted(self._store, link, record, theirs).here
        if link.last.patch_id and not self._is_outdated(link.last.patch_id, record):
            return
        if not (is_due := set(wanted) != set(record.guards)) and not link.last.patch_id:
            return
        if not self._dry_run:
            with self._engine.write():
                if not self._is_latest(link, rule.id):
                    return
                self._withdraw(link)
                patch_id = self._propose(file, record, wanted) if is_due else None
                self._store.sightings.replace(replace(link.last, patch_id=patch_id))
        if is_due and not link.last.patch_id:
            self._count(file, "guarded")

    def _propose(self, file: str, record: Record, wanted: Sequence[Guard]) -> str:
        reason = self._engine.screen.clean(f"Its guards follow the shared rule in {file}.")
        op = op_on(record, OpKind.UPDATE, reason, guards=wanted)
        summary = f"Make the guards of {record.id} match its shared rule"
        return propose(self._engine, SOURCE, summary, [op]).id

    def _offer(
        self,
        file: str,
        rule: SharedRule | str,
        link: Link | None,
        statement: Statement,
        record: Record | None,
    ) -> bool:
        if self._dry_run:
            return True
        engine, retires = self._engine, isinstance(rule, str)
        offered = [] if isinstance(rule, str) else self._guards(file, rule)
        evidence = new_evidence(
            engine, statement.text, source_kind=SourceKind.FILE, trust_class=_TRUST, source=file
        )
        if not retires:
            cites = (it for it in cited_by(statement.text, engine.place.root) if it.path != file)
            statement = replace(statement, cites=tuple(cites))
            engine.embedding.vector(statement.passage)  # the model loads before the lock is taken
        with engine.write():
            if not self._is_latest(link, rule if isinstance(rule, str) else rule.id):
                return False
            receipt = admit(
                engine,
                statement,
                source=SOURCE,
                evidence=evidence,
                replaces=record.id if record else None,
                retires=retires,
                afresh=True,
                guard=next((it for it in offered if not record or it not in record.guards), None),
                durability=Durability.REPOSITORY,
            )
            if receipt.candidate_id:
                self._note(link, file, rule, record, candidate_id=receipt.candidate_id)
                self.result.candidate_ids.append(receipt.candidate_id)
        return receipt.candidate_id is not None

    def _note(
        self,
        link: Link | None,
        file: str,
        rule: SharedRule | str,
        record: Record | None,
        **fields: Any,
    ) -> None:
        if self._dry_run:
            return
        new = sighting(self._engine, self._links, file, rule, record, **fields)
        with self._engine.write():
            if self._is_latest(link, new.rule):
                if link:
                    self._withdraw(link)
                self._store.sightings.add(new)
        self._wrote = True

    def _withdraw(self, link: Link) -> None:
        """What still waits about an earlier state of the rule."""
        store = self._store
        candidate = store.candidates.get(link.last.candidate_id or "")
        if candidate and (candidate.source, candidate.status) == (SOURCE, CandidateStatus.NEW):
            store.candidates.remove([candidate.id])
        if is_pending(self._engine, link.last.patch_id):
            reject_patch(self._engine, link.last.patch_id or "")

    def _is_latest(self, link: Link | None, id_: str) -> bool:
        stored = self._store.sightings.all(self._engine.place, rule=id_)
        return stored[-1:] == ([link.last] if link else [])

    def _is_outdated(self, patch_id: str, record: Record) -> bool:
        patch = self._store.patches.get(patch_id)
        return any(
            op.status in (OpStatus.PENDING, OpStatus.OUTDATED)
            and (op.record_id, op.expected_version) != (record.id, record.version)
            for op in (self._store.patches.with_ops(patch).ops if patch else ())
        )

    def _put_before(self, statement: Statement) -> str | None:
        """A candidate with the same words, which waits or was rejected."""
        same = self._store.candidates.saying(statement.text)
        undone = (it for it in same if it.status is not CandidateStatus.PATCHED and not it.retires)
        return next((it.id for it in undone if it.scope.covers(statement.scope)), None)

    def _guards(self, file: str, rule: SharedRule) -> tuple[Guard, ...]:
        def refuse(problem: str) -> None:
            if (line := f"{self._where(file, rule)}: {problem}") not in self.result.problems:
                self.result.problems.append(line)

        if rule.unread:
            refuse("A guard was left out. Word it like: block running `git push --force`.")
        if not rule.guards:
            return ()
        # A conversation's start has no other use for the shell reader.
        from pi_memory.exchange.guards import read_guards

        return read_guards(rule.guards, self._engine.screen, refuse)

    def _where(self, file: str, rule: SharedRule) -> str:
        items = self._links.files.documents[file].items
        return f"{file}:{next(it.start for it in items if it.rule.id == rule.id) + 1}"

    def _count(self, file: str, what: str) -> None:
        setattr(self.result, what, getattr(self.result, what) + 1)
        self.result.files += [file] * (file not in self.result.files)


def is_pending(engine: Engine, patch_id: str | None) -> bool:
    patches = engine.store.patches
    patch = patches.get(patch_id) if patch_id else None
    return bool(patch and any(op.status is OpStatus.PENDING for op in patches.with_ops(patch).ops))
