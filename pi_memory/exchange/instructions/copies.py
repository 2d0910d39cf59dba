"""Gives a rule that several files say one record, with each of those files as a source."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.evidence import keep
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.judge.relation.copies import copy_key, same_but_for_wording
from pi_memory.model.enums import CandidateStatus, OpKind, TrustClass
from pi_memory.model.evidence import Evidence
from pi_memory.model.record import Statement
from pi_memory.model.wording import count
from pi_memory.recall.instructions.source import is_import
from pi_memory.text.normalise import text_key


@dataclass
class _Original:
    # A record's or a candidate's. None in a dry run.
    id: str | None
    statement: Statement
    # It was neither rejected nor retired.
    is_open: bool
    sources: list[Evidence]
    new_sources: list[Evidence] = field(default_factory=list)


class Copies:
    """The rules that were imported into this project, by what their copies have in common."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._by_key: dict[tuple[str, ...], list[_Original]] = defaultdict(list)
        store, place, trust = engine.store, engine.place, TrustClass.REPOSITORY_TEXT
        known: list[tuple[str, Statement, bool]] = [
            (it.id, it, it.is_current) for it in store.records.all(place, trust_class=trust)
        ]
        known += [
            (it.id, it, it.status is CandidateStatus.NEW)
            for it in store.candidates.all(place, trust_class=trust)
            if it.status is not CandidateStatus.PATCHED
        ]
        evidence = store.evidence.get_many(id_ for _, it, _ in known for id_ in it.evidence_ids)
        for id_, statement, is_open in known:
            found = filter(None, map(evidence.get, statement.evidence_ids))
            self._note(_Original(id_, statement, is_open, list(filter(is_import, found))))

    @property
    def gained(self) -> int:
        """How many sources the known rules have gained."""
        return sum(len(it.new_sources) for its in self._by_key.values() for it in its)

    def add(self, candidate_id: str | None, statement: Statement, source: Evidence) -> None:
        self._note(_Original(candidate_id, statement, True, [source]))

    def absorbs(self, statement: Statement, source: Evidence) -> bool:
        """Whether another file has said this. Within one file, new words are an edit."""
        file, key = source.cites[0].path, text_key(source.excerpt)
        alike = [
            it
            for it in self._by_key.get(copy_key(statement.text), ())
            if it.statement.scope.covers(statement.scope)
            and same_but_for_wording(it.statement.text, statement.text)
        ]
        if not alike:
            return False
        original = max(alike, key=lambda it: (it.is_open, text_key(it.statement.text) == key))
        said = {(it.cites[0].path, text_key(it.excerpt)) for it in original.sources}
        if all(path == file for path, _ in said):
            return False
        if original.is_open and (file, key) not in said:
            original.sources.append(source)
            original.new_sources.append(source)
        return True

    def save(self, by: str) -> None:
        engine, store = self._engine, self._engine.store
        gained = {it.id: it for its in self._by_key.values() for it in its if it.new_sources}
        if not gained:
            return

        def with_sources(id_: str, statement: Statement) -> tuple[str, ...]:
            new = (keep(engine, it).id for it in gained[id_].new_sources)
            return tuple(dict.fromkeys((*statement.evidence_ids, *new)))

        ids = list(filter(None, gained))
        with engine.write():
            for id_, candidate in store.candidates.get_many(ids).items():
                if candidate.status is CandidateStatus.NEW:
                    evidence_ids = with_sources(id_, candidate)
                    store.candidates.amend(replace(candidate, evidence_ids=evidence_ids))
            why = "Another file says it too."
            ops = [
                op_on(record, OpKind.UPDATE, why, evidence_ids=with_sources(id_, record))
                for id_, record in store.records.get_many(ids).items()
                if record.is_current
            ]
            if ops:
                commit(engine, by, f"Add a source to {count(len(ops), 'record')}", ops, by=by)

    def _note(self, original: _Original) -> None:
        self._by_key[copy_key(original.statement.text)].append(original)
