"""Makes of each finding a candidate, more quotes for one, a repeat of a record, or a note.

A turn or a reply can say anything, so all of it has an agent's trust, and none of it is `live`.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern import matching
from pi_memory.govern.evidence import keep
from pi_memory.judge.worth.exclusions import is_pasted_prompt, personal_data
from pi_memory.judge.worth.verdict import DANGEROUS, judge
from pi_memory.learn.known import SOURCE, Topic, is_raw
from pi_memory.learn.passages import Passage, on_record, redacted
from pi_memory.learn.prompt import Prompt
from pi_memory.learn.quotes import Quotable, Said, by_turn
from pi_memory.learn.reply import Finding
from pi_memory.model.enums import CandidateStatus, Decision, TrustClass
from pi_memory.model.evidence import Evidence
from pi_memory.model.inbox import Candidate, Worth
from pi_memory.model.limits import LABELS, STATEMENT_CHARS
from pi_memory.model.record import Record, Statement
from pi_memory.policy.rules import confidence_for
from pi_memory.retain.capture.quote import said_in
from pi_memory.retain.capture.statements import own_sentences
from pi_memory.retain.inbox import admit, refusal
from pi_memory.retain.repeats import alike_candidates, count_repeat, is_about
from pi_memory.retain.write import ask_about, citations
from pi_memory.store.readings import Reading
from pi_memory.text.normalise import normalise
from pi_memory.text.secrets.scan import REDACTED

_TRUST = TrustClass.AGENT_INFERENCE
_HABIT_CONVERSATIONS = 2


class Taken(Struct, kw_only=True):
    """What a run has come to so far."""

    added: set[str] = set()
    # The candidates that were added or got more quotes, and the quotes that repeat each record.
    candidates: dict[str, None] = {}
    repeats: dict[str, list[Evidence]] = {}
    false_quotes: int = 0


class _Checked(Struct, frozen=True):
    finding: Finding
    said: list[Said]
    # None for a statement that cannot be proposed.
    worth: Worth | None
    topic: Topic | None


def take(
    engine: Engine, prompt: Prompt, batch: Sequence[Passage], found: Sequence[Finding], into: Taken
) -> None:
    """The findings are stored, and the batch is marked as read, in one transaction."""
    quotable = Quotable({number: it.turn for number, it in prompt.passages.items()})
    # Judging loads the model, so it is done before the lock is taken.
    checked = [_check(engine, prompt, quotable, finding, into) for finding in found]
    with engine.write():
        # Something may have been erased while the model was reading.
        quoted = {said.turn.id for each in checked for said in each.said}
        now = {it.id: redacted(engine, it).text for it in on_record(engine, quoted).values()}
        taking = _Taking(engine, into)
        for each in checked:
            still = [
                it for it in each.said if all(s in now.get(it.turn.id, "") for s in it.sentences)
            ]
            if still:
                taking.take(replace(each, said=still))
        noted = {it.turn.id: set[int]() for it in batch} | taking.noted
        readings = (Reading(turn=id_, noted=tuple(sorted(it))) for id_, it in noted.items())
        engine.store.readings.save(engine.place, readings)


def _check(
    engine: Engine, prompt: Prompt, quotable: Quotable, finding: Finding, into: Taken
) -> _Checked:
    found = [quotable.find(quote) for quote in finding.quotes]
    into.false_quotes += found.count([])
    said = by_turn(it for each in found for it in each)
    topic = prompt.topics.get(finding.same_as or 0)
    if topic and _believed(engine, topic, said):
        return _Checked(finding, said, None, topic)
    text = finding.statement
    if not said or not _may_be_proposed(text):
        return _Checked(finding, [], None, None)
    engine.embedding.vector(text)  # cached for the match, which runs under the lock
    # A model may overlook what it was told, and it is not told of everything in a large inbox.
    alike = alike_candidates(engine, Statement(text=text, scope=engine.place.scope), text)
    same = next((it for it, nothing_new in alike if nothing_new and not is_raw(it)), None)
    return _Checked(finding, said, judge(text, engine.embedding.model), same)


def _may_be_proposed(text: str) -> bool:
    if not any(map(str.isalpha, text)) or len(text) > STATEMENT_CHARS or REDACTED in text:
        return False
    return not (is_pasted_prompt(text) or personal_data(text))


def _believed(engine: Engine, topic: Topic, said: Sequence[Said]) -> list[Said]:
    """A repeat ranks what is recalled, so for that the model's word is not enough."""
    recalled = isinstance(topic, Record) or topic.live
    return [it for it in said if not recalled or is_about(engine, it.text, topic.text)]


class _Taking:
    def __init__(self, engine: Engine, into: Taken) -> None:
        self._engine = engine
        self._into = into
        # The sentences to keep an eye on, by turn. An empty set ends the watch on that turn.
        self.noted: dict[str, set[int]] = defaultdict(set)

    def take(self, checked: _Checked) -> None:
        engine, said = self._engine, checked.said
        statement = Statement(text=checked.finding.statement, scope=engine.place.scope)
        same_words = self._taken_from(said)
        # What was rejected does not come back in better words.
        settled = (it for it in same_words if it.live or it.status is CandidateStatus.REJECTED)
        topic = checked.topic or self._saying(statement) or next(settled, None)
        raw = [it for it in same_words if is_raw(it)]
        if topic:
            self._join(topic, said, raw)
        elif checked.finding.habit and _conversations(said) < _HABIT_CONVERSATIONS:
            for each in said:
                own = enumerate(own_sentences(each.turn.text))
                self.noted[each.turn.id] |= {n for n, it in own if it in each.sentences}
        elif checked.worth and DANGEROUS in checked.worth.signals:
            ask_about(engine, checked.worth, statement.scope, said[0].sentences[0])
        elif checked.worth:
            self._propose(statement, checked.worth, said, raw)

    def _saying(self, statement: Statement) -> Topic | None:
        store = self._engine.store
        same = matching.exact_match(self._engine, statement)
        if same and same.exact:
            return store.records.get(same.record_id or "")
        every = store.candidates.saying(statement.text)
        return next((it for it in reversed(every) if it.scope.covers(statement.scope)), None)

    def _taken_from(self, said: Sequence[Said]) -> list[Candidate]:
        """The candidates that came by another route from these very words, and are no record."""
        store, ours = self._engine.store, {it.turn.id: f" {normalise(it.text)} " for it in said}
        same = {
            row.id
            for row in store.evidence.among("turn", ours)
            if f" {normalise(row.excerpt)} " in ours[row.turn]
        }
        return [
            candidate
            for candidate in (store.candidates.all(self._engine.place) if same else ())
            if candidate.source != SOURCE and candidate.status is not CandidateStatus.PATCHED
            if same.intersection(candidate.evidence_ids[:1]) and not candidate.replaces
        ]

    def _propose(
        self, statement: Statement, worth: Worth, said: Sequence[Said], raw: Sequence[Candidate]
    ) -> None:
        engine = self._engine
        controls = engine.store.conversations.get_many({it.turn.conversation for it in said})
        tags = {tag: None for conversation in controls.values() for tag in conversation.tags}
        statement = replace(
            statement,
            kind=worth.kind,
            rule_type=worth.rule_type,
            trust_class=_TRUST,
            confidence=confidence_for(_TRUST, None, engine.policy),
            tags=tuple(tags)[:LABELS],
            cites=citations(engine, statement.text, statement.scope),
        )
        if refusal(engine, statement):
            return
        statement = replace(statement, evidence_ids=self._kept(said))
        # The worth model has not seen the conversation, so only its approval or alarm is passed on.
        telling = worth.decision in (Decision.CANDIDATE, Decision.INQUIRY)
        receipt = admit(engine, statement, source=SOURCE, worth=worth if telling else None)
        if receipt.candidate_id:
            engine.store.candidates.remove(it.id for it in raw)
            self._into.added.add(receipt.candidate_id)
            self._into.candidates[receipt.candidate_id] = None

    def _join(self, topic: Topic, said: Sequence[Said], raw: Sequence[Candidate]) -> None:
        """It may have been reviewed since the model was told of it."""
        store = self._engine.store
        candidate = store.candidates.get(topic.id)
        record = store.records.get((candidate.record_id or "") if candidate else topic.id)
        if candidate and candidate.status is CandidateStatus.NEW:
            quoted = {it.turn for it in store.evidence.get_many(candidate.evidence_ids).values()}
            said = _believed(self._engine, candidate, said)
            more = self._kept([it for it in said if it.turn.id not in quoted])
            source = SOURCE if is_raw(candidate) else candidate.source
            ids = candidate.evidence_ids + more
            store.candidates.amend(replace(candidate, evidence_ids=ids, source=source))
            store.candidates.remove(it.id for it in raw if it.id != candidate.id)
            self._into.candidates[candidate.id] = None
        elif record and record.is_current:
            self._repeat(record, _believed(self._engine, record, said))

    def _repeat(self, record: Record, said: Sequence[Said]) -> None:
        for each in said:
            evidence = self._evidence(each)
            if count_repeat(self._engine, record.id, each.turn.conversation, evidence):
                self._into.repeats.setdefault(record.id, []).append(evidence)

    def _kept(self, said: Sequence[Said]) -> tuple[str, ...]:
        return tuple(keep(self._engine, self._evidence(each)).id for each in said)

    def _evidence(self, said: Said) -> Evidence:
        self.noted.setdefault(said.turn.id, set())
        return said_in(self._engine, said.turn, said.text, _TRUST)


def _conversations(said: Sequence[Said]) -> int:
    return len({each.turn.conversation for each in said})
