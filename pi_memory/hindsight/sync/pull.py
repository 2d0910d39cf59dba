"""Brings other machines' changes in for review. Nothing here changes a record."""

from collections.abc import Iterator
from functools import reduce

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine.screen import check_statement
from pi_memory.exchange.guards import Refuse, read_guards
from pi_memory.govern.evidence import new_evidence
from pi_memory.govern.patches.propose import op_on, propose, reject_patch
from pi_memory.hindsight.api.client import document_path
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.sync import documents
from pi_memory.hindsight.sync.documents import Listed, Terms, record_of
from pi_memory.hindsight.sync.flush import PATIENCE_SECONDS, sole_flusher
from pi_memory.hindsight.sync.outgoing import UNKNOWN, Outgoing
from pi_memory.hindsight.sync.textless import facts_of, rebuilt
from pi_memory.model.enums import CandidateStatus, OpKind, OpStatus, SourceKind, Status, TrustClass
from pi_memory.model.errors import BadInput, Refused
from pi_memory.model.guard import MOST_GUARDS, Guard, with_guard
from pi_memory.model.patch import Op
from pi_memory.model.record import Record, Statement
from pi_memory.model.sync import ABSENT, PULLED, RECORD_DOCUMENT, Link
from pi_memory.model.wording import count
from pi_memory.retain.inbox import admit, refusal
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import strip_recalled

SOURCE = "hindsight pull"
# Whoever can write to the bank can claim any trust class, so a claim counts for nothing.
TRUST = TrustClass.THIRD_PARTY_DOCUMENTATION


class Pulled(Struct, kw_only=True):
    candidate_ids: list[str] = []
    # Proposes the edits and retractions.
    patch_id: str | None = None
    edits: int = 0
    retractions: int = 0
    # Candidates that left the inbox, as they were retracted or changed before review.
    withdrawn: int = 0
    unchanged: int = 0
    # Known here already, forgotten, contested, unreadable or holding a secret.
    skipped: int = 0
    missing_banks: list[str] = []
    # Records whose bank keeps neither their text nor facts that spell it out.
    unreadable: int = 0


def pull(connection: Connection) -> Pulled:
    connection.aim()
    with sole_flusher(connection, PATIENCE_SECONDS):
        connection.client.check_health()
        return _Pull(connection).run()


class _Pull:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._client = connection.client
        self._engine = engine = connection.engine
        self._store = store = engine.store
        with engine.write():
            self._key = store.tombstones.key()
            Outgoing(connection).drop_needless()
        patches = store.patches.all(connection.place, source=SOURCE)
        self._earlier = [store.patches.with_ops(patch) for patch in patches]
        self._overtaken = self._overtaken_proposals()
        self._offered_guards = {
            op.record_id for patch in self._earlier for op in patch.ops if "guards" in op.changes
        }
        self._ops: list[Op] = []
        # Stored with the patch, so that a change is never marked as seen but not proposed.
        self._proposed: list[Link] = []
        self._result = Pulled()

    def run(self) -> Pulled:
        for bank in self._connection.banks:
            self._pull(bank)
        if self._ops:
            with self._engine.write():
                self._retire_proposals({op.record_id for op in self._ops})
                summary = f"Follow {count(len(self._proposed), 'change')} on Hindsight"
                self._result.patch_id = propose(self._engine, SOURCE, summary, self._ops).id
                self._store.sync.links.put(*self._proposed)
        return self._result

    def _pull(self, bank: Bank) -> None:
        listed = documents.listed(self._connection, bank, RECORD_DOCUMENT)
        if listed is None:
            # A wiped or mistyped bank is not a retraction of everything.
            self._result.missing_banks.append(bank.id)
            return
        links = self._store.sync.links.under(self._connection.target(bank))
        # What this machine has yet to send would look like another's change.
        unsent = self._store.sync.jobs.documents_waiting(bank.id)
        wanted = [id_ for id_ in dict.fromkeys((*listed, *links)) if id_ not in unsent]
        with self._engine.progress("Pulling", len(wanted)) as advance:
            for document_id in wanted:
                link = links.get(document_id) or Link(
                    scope=bank.scope,
                    server=self._client.url,
                    bank=bank.id,
                    document_id=document_id,
                    local=UNKNOWN,
                    remote=UNKNOWN,
                )
                seen = link.remote == self._revision(listed.get(document_id))
                if seen and self._awaits_guards(link, listed.get(document_id)):
                    self._overtaken.add(link.record_id or "")
                if seen and link.record_id not in self._overtaken:
                    self._result.unchanged += document_id in listed
                else:
                    self._visit(bank, link)
                advance(1)

    def _awaits_guards(self, link: Link, document: Listed | None) -> bool:
        """Whether its record was approved here without them, and they have yet to be proposed."""
        if link.local == link.remote or link.local != self._revision(document, guards=False):
            return False
        record = self._store.records.get(link.record_id or "")
        if not (document and record and record.is_current) or record.id in self._offered_guards:
            return False
        terms = documents.terms_in(document.document_metadata) or Terms()
        return bool(read_guards(terms.guards, self._engine.screen, lambda _problem: None))

    def _visit(self, bank: Bank, link: Link) -> None:
        try:
            # Asked for by id, since a listing that shifts between pages can miss a document.
            reply = self._client.find("GET", document_path(bank.id, link.document_id))
            record = record_of(self._engine, link.document_id, link)
            link = replace(link, record_id=record.id if record else None)
            if reply is None:
                self._retracted(replace(link, remote=ABSENT), record)
            else:
                document = self._client.shaped(reply, Listed)
                revision = self._revision(document)
                if revision != link.remote or link.record_id in self._overtaken:
                    self._changed(bank, replace(link, remote=revision), document, record)
        except (BadInput, Refused):
            self._result.skipped += 1

    def _retracted(self, link: Link, record: Record | None) -> None:
        self._result.withdrawn += self._withdraw(link, record)
        if record and record.is_current:
            self._result.retractions += 1
            self._propose(link, op_on(record, OpKind.DEPRECATE, "It was retracted on Hindsight."))
        else:
            self._remember(link)

    def _changed(self, bank: Bank, link: Link, document: Listed, record: Record | None) -> None:
        terms, text = documents.terms_in(document.document_metadata), document.original_text
        if terms and text is None and (text := self._text_of(bank, document, record)) is None:
            self._result.unreadable += 1
            return
        if terms is None or text is None or strip_recalled(text) != text:
            raise BadInput("It is not a record.")
        statement = Statement(
            text=text,
            scope=terms.narrow(bank.scope),
            trust_class=TRUST,
            origin=PULLED + document.id,
            **terms.fields,
        )
        check_statement(statement)
        if self._engine.screen.against(statement):
            raise Refused("It was forgotten here.")
        withdrawn = self._withdraw(link, record)
        guards = read_guards(terms.guards, self._engine.screen, self._refuse_guard(document))
        if record and not withdrawn:
            is_whole = documents.LOST_GUARDS in (document.document_metadata or {})
            self._edited(link, record, statement, terms, guards, is_whole)
            return
        with self._engine.write():
            admitted = None if terms.contested else self._admit(statement, document, guards)
            # Approval arms no guard, and must not take them off the server.
            self._remember(replace(link, local=self._revision(document, guards=False)))
        self._result.withdrawn += withdrawn
        self._result.candidate_ids += [admitted] if admitted else []
        self._result.skipped += not admitted

    def _refuse_guard(self, document: Listed) -> Refuse:
        return lambda problem: self._engine.notify(f"{redact(document.id)[:80]}: {problem}")

    def _text_of(self, bank: Bank, document: Listed, record: Record | None) -> str | None:
        """Where the bank keeps none."""
        if record and documents.content_hash(record.text) == document.content_hash:
            return record.text
        return rebuilt(facts_of(self._connection, bank.id, document.id), document.content_hash)

    def _admit(
        self, statement: Statement, document: Listed, guards: tuple[Guard, ...]
    ) -> str | None:
        engine = self._engine
        superseded = str((document.document_metadata or {}).get("supersedes", "")).split()[:10]
        replaced = (record_of(engine, document_id) for document_id in superseded)
        evidence = new_evidence(
            engine,
            statement.text,
            source_kind=SourceKind.EXTERNAL_DOCUMENT,
            trust_class=TRUST,
            source=statement.origin or "",
            scope=statement.scope,
        )
        replaces = next((record.id for record in replaced if record and record.is_current), None)
        # Of several, none: arming one would send the record back without the others.
        guard = guards[0] if len(guards) == 1 and not refusal(engine, statement) else None
        receipt = admit(
            engine, statement, source=SOURCE, evidence=evidence, replaces=replaces, guard=guard
        )
        return receipt.candidate_id

    def _edited(
        self,
        link: Link,
        record: Record,
        statement: Statement,
        terms: Terms,
        theirs: tuple[Guard, ...],
        is_whole: bool,
    ) -> None:
        """Unless their guards are the whole of it, those that only this record has stay."""
        guards = theirs if is_whole else reduce(with_guard, theirs, record.guards)[:MOST_GUARDS]
        if ops := list(_edits(record, statement, terms, guards)):
            self._result.edits += 1
            self._propose(link, *ops)
            return
        self._result.unchanged += 1
        with self._engine.write():
            if record.is_current and set(guards) - set(theirs):
                # The document has lost them by chance, so they are sent again.
                self._remember(replace(link, local=UNKNOWN))
                self._store.sync.records_changed([record], {}, self._engine.now())
            else:
                local = documents.revision_of(record, self._key) if record.is_current else UNKNOWN
                self._remember(replace(link, local=local))

    def _withdraw(self, link: Link, record: Record | None) -> int:
        """Take a document's candidate out of the inbox, with the text that its evidence quotes."""
        candidates = self._store.candidates
        with self._engine.write():
            waiting = candidates.all(
                self._connection.place, origin=PULLED + link.document_id, status=CandidateStatus.NEW
            )
            candidates.remove(candidate.id for candidate in waiting)
            if record is None:
                self._store.evidence.remove(id_ for it in waiting for id_ in it.evidence_ids)
        return len(waiting)

    def _remember(self, link: Link) -> None:
        with self._engine.write():
            self._store.sync.links.put(link)

    def _propose(self, link: Link, *ops: Op) -> None:
        self._ops += ops
        self._proposed.append(link)

    def _revision(self, document: Listed | None, *, guards: bool = True) -> str:
        if document is None:
            return ABSENT
        terms = documents.terms_in(document.document_metadata) or Terms()
        terms = terms if guards else replace(terms, guards=None)
        return documents.revision(document.content_hash or "", terms, self._key)

    def _overtaken_proposals(self) -> set[str]:
        """Records that changed here while a proposal waited, which has to be made again."""
        latest = {
            op.record_id: op for patch in self._earlier for op in patch.ops[::-1] if op.record_id
        }
        return {
            record.id
            for record in self._store.records.get_many(latest).values()
            if record.is_current and latest[record.id].expected_version != record.version
            if latest[record.id].status in (OpStatus.PENDING, OpStatus.OUTDATED)
        }

    def _retire_proposals(self, record_ids: set[str | None]) -> None:
        """An older proposal for the same record would put back what has been replaced since."""
        for patch in map(self._store.patches.with_ops, self._earlier):
            pending = [op for op in patch.ops if op.status is OpStatus.PENDING]
            stale = [op for op in pending if op.record_id in record_ids]
            if stale and stale == pending:
                reject_patch(self._engine, patch.id)
            else:
                rejected = (replace(op, status=OpStatus.REJECTED) for op in stale)
                self._store.patches.settle_ops(patch.id, rejected)


def _edits(
    record: Record, statement: Statement, terms: Terms, guards: tuple[Guard, ...]
) -> Iterator[Op]:
    """The ops that make a record say what its document says."""
    theirs = terms.fields | {"text": statement.text, "scope": terms.narrow(record.scope)}
    theirs |= {"guards": guards} if set(guards) != set(record.guards) else {}
    changes = {name: value for name, value in theirs.items() if value != getattr(record, name)}
    status = Status.CONTESTED if terms.contested else Status.ACTIVE
    if record.status is Status.DEPRECATED:
        op = op_on(record, OpKind.REVERT, "It is back on Hindsight.")
        yield replace(op, record=replace(record, status=status, **changes))
    elif record.is_current:
        if changes:
            yield op_on(record, OpKind.UPDATE, "It was edited on Hindsight.", **changes)
            record = replace(record, version=record.version + 1)
        if status is not record.status:
            kind = OpKind.CONTEST if terms.contested else OpKind.UNCONTEST
            yield op_on(record, kind, f"It is {status} on Hindsight.")
