"""What a user's turn adds to memory: candidates, and corrections of what was just recalled."""

import math
from collections.abc import Iterator, Sequence

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.evidence import keep
from pi_memory.govern.reinforce import reinforce
from pi_memory.govern.retraction import overturned_by, retracted_by
from pi_memory.judge.relation.verdict import UNRELATED, relate
from pi_memory.judge.worth.verdict import DANGEROUS, judge
from pi_memory.model.enums import Decision, MatchKind, Outcome, Polarity, TrustClass
from pi_memory.model.inbox import Candidate, Worth
from pi_memory.model.record import Record, Statement
from pi_memory.model.turn import StoredTurn
from pi_memory.policy.rules import confidence_for
from pi_memory.retain.capture.quote import asks_to_keep, said_in
from pi_memory.retain.capture.small_talk import is_small_talk
from pi_memory.retain.capture.statements import Remark, objections_in, own_sentences, statements_in
from pi_memory.retain.inbox import Heard, admit, refusal
from pi_memory.retain.quoted import CAPTURE
from pi_memory.retain.repeats import count_repeat, restated_in
from pi_memory.retain.retractions import retract
from pi_memory.retain.write import ask_about, citations
from pi_memory.text.normalise import normalise
from pi_memory.text.secrets.scan import REDACTED

# A statement that is turned down has still cost a run of the model.
_COST_OF_A_MISS = 0.1
# A product may be about pets or travel, so a sure rule is kept whatever its subject.
_SURELY_LASTING = 0.8
# Far more than a cosine moves by when a vector is stored in 8 bits.
_ROUNDING = 0.01


class Found(Struct, frozen=True):
    """A candidate. It has no id in a dry run."""

    id: str | None
    text: str


class Leads(Struct, frozen=True):
    statements: list[tuple[Remark, Worth]]
    # The words that contradict each record, by its id.
    contradicted: dict[str, str]
    retracted: list[tuple[str, Record | Candidate]] = []
    # The words that say each record again, by its id.
    restated: dict[str, str] = {}


class Miner:
    def __init__(self, engine: Engine, *, live: bool, dry_run: bool) -> None:
        self._room = math.inf
        self._engine = engine
        self._live = live
        self._dry_run = dry_run
        self._seen: set[str] = set()

    @property
    def overflowed(self) -> bool:
        """Whether it has left a statement for want of room."""
        return self._room < 0

    def allow(self, candidates: int) -> None:
        """Take no more than this many from here on, and fewer if most statements fail."""
        self._room = candidates

    def leads(self, turn: StoredTurn, recalled: Sequence[str]) -> Leads:
        """Reads only, and does all the work that needs the model."""
        if self.overflowed:
            return Leads([], {})
        heard = statements_in(turn.text)
        judged = [(each, worth) for each in heard if (worth := self._judged(each))]
        records = self._engine.store.records.get_many(recalled).values()
        corrections = (*heard, *objections_in(turn.text)) if records else ()
        contradicted = {
            record.id: each.quote
            for record in records
            for each in reversed(corrections)
            if self._contradicts(each.text, record)
        }
        said = own_sentences(turn.text) if self._live else []
        retracted = retracted_by(self._engine, said)
        restated = {} if retracted else restated_in(self._engine, said)
        restated = {id_: words for id_, words in restated.items() if id_ not in contradicted}
        return Leads(judged, contradicted, retracted, restated)

    def follow(
        self, turn: StoredTurn, leads: Leads, tags: tuple[str, ...]
    ) -> tuple[list[Found], list[str]]:
        """Call within the write that stores the turn, so that neither is kept without the other."""
        admitted = (self._admit(turn, heard, worth, tags) for heard, worth in leads.statements)
        # First, so that a new rule in the same prompt is not taken for a repeat of the old one.
        found = [*self._retract(turn, leads), *filter(None, admitted)]
        for record in self._engine.store.records.get_many(leads.restated).values():
            words, trust = leads.restated[record.id], TrustClass.DIRECT_USER_INSTRUCTION
            evidence = said_in(self._engine, turn, words, trust)
            count_repeat(self._engine, record.id, turn.conversation, evidence)
        engine = self._engine.at(thread=turn.conversation) if leads.contradicted else self._engine
        records = engine.store.records.get_many(leads.contradicted).values()
        corrected = [record.id for record in records if record.is_current]
        for record_id in corrected:
            words, trust = leads.contradicted[record_id], TrustClass.USER_CORRECTION
            evidence = keep(engine, said_in(engine, turn, words, trust, Polarity.CONTRADICTS))
            reinforce(engine, record_id, Outcome.EXPLICIT_CORRECTION, evidence_id=evidence.id)
        return found, corrected

    def _judged(self, heard: Remark) -> Worth | None:
        engine = self._engine
        if (key := normalise(heard.text)) in self._seen or self.overflowed:
            return None
        if REDACTED in heard.text:  # a rule with a hole in it would mislead
            return None
        self._seen.add(key)
        # What a running conversation repeats is still to be counted.
        if not self._live and refusal(engine, Statement(text=heard.text, scope=engine.place.scope)):
            return None
        worth = judge(heard.text, engine.embedding.model)
        passes = worth.decision is not Decision.REJECT
        if passes and worth.score < _SURELY_LASTING:
            passes = not is_small_talk(heard.text, engine.embedding)
        self._room -= 1 if passes else _COST_OF_A_MISS
        if self.overflowed or not passes:
            return None
        engine.embedding.vector(heard.text)  # cached for the match, which runs under the lock
        return worth

    def _admit(
        self, turn: StoredTurn, heard: Remark, worth: Worth, tags: tuple[str, ...]
    ) -> Found | None:
        engine, scope = self._engine, self._engine.place.scope
        if DANGEROUS in worth.signals:
            if not self._dry_run:
                ask_about(engine, worth, scope, heard.quote)
            return None
        # A file can say anything, so only what the engine heard itself has the user's trust.
        trust = TrustClass.SINGLE_SESSION_OBSERVATION
        if self._live:
            trust = (
                TrustClass.USER_CORRECTION if heard.corrects else TrustClass.DIRECT_USER_INSTRUCTION
            )
        statement = Statement(
            text=heard.text,
            scope=scope,
            kind=worth.kind,
            rule_type=worth.rule_type,
            trust_class=trust,
            confidence=confidence_for(trust, None, engine.policy),
            tags=tags,
            cites=citations(engine, heard.text, scope),
        )
        evidence = said_in(engine, turn, heard.quote, trust, Polarity.SUPPORTS)
        overturned = overturned_by(engine, heard.text) if self._live else []
        old = next((it for it in overturned if isinstance(it, Record)), None)
        as_said = Heard(
            words=heard.quote,
            supported=True,
            asks_to_keep=asks_to_keep(turn.text),
            disputes=bool(old),
        )
        receipt = admit(
            engine,
            statement,
            source=CAPTURE if self._live else "import transcript",
            evidence=evidence,
            replaces=old.id if old else None,
            heard=as_said if self._live else None,
            worth=worth if worth.decision is Decision.CANDIDATE else None,
            dry_run=self._dry_run,
        )
        if receipt.decision is not Decision.CANDIDATE:
            return None
        for earlier in (it for it in overturned if isinstance(it, Candidate)):
            retract(engine, earlier, heard.quote, evidence, source=CAPTURE, trust=trust)
        return Found(receipt.candidate_id, heard.text)

    def _retract(self, turn: StoredTurn, leads: Leads) -> Iterator[Found]:
        trust = TrustClass.USER_CORRECTION
        for words, meant in leads.retracted:
            evidence = said_in(self._engine, turn, words, trust)
            receipt = retract(self._engine, meant, words, evidence, source=CAPTURE, trust=trust)
            if isinstance(meant, Candidate):
                yield Found(None, f"drop “{meant.text}”")
            elif receipt.candidate_id:
                yield Found(receipt.candidate_id, f"retire “{meant.text}”")

    def _contradicts(self, text: str, record: Record) -> bool:
        embedding = self._engine.embedding
        similarity = self._stored_similarity(text, record)
        # `relate` asks only which side of the bar it is on, so the record is seldom embedded.
        if similarity is None or abs(similarity - UNRELATED) < _ROUNDING:
            similarity = embedding.similarity(text, record.passage)
        return relate(text, record.text, similarity, embedding.model)[0] is MatchKind.CONFLICT

    def _stored_similarity(self, text: str, record: Record) -> float | None:
        records, vector = self._engine.store.records, self._engine.embedding.vector(text)
        if vector is None:
            return None
        stored = records.vectors.get(records.seqs([record.id]).values())
        return next((float(it @ vector) for it in stored.values()), None)
