"""Counts how often a person has had to say something."""

from collections.abc import Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.evidence import keep
from pi_memory.govern.reinforce import reinforce
from pi_memory.govern.retraction import sharing_terms
from pi_memory.judge.repeat import (
    adds_nothing,
    agrees,
    least_shared,
    repeats,
    restates,
    shares_terms,
)
from pi_memory.judge.support import has, subject_of
from pi_memory.judge.worth.signals import has_signal
from pi_memory.model.enums import CandidateStatus
from pi_memory.model.evidence import Evidence
from pi_memory.model.inbox import Candidate
from pi_memory.model.record import Record, Statement
from pi_memory.store.rows import shelves_at
from pi_memory.text.normalise import text_key
from pi_memory.text.terms import terms

# Of the newest candidates, the few that share the most terms go before the model.
_LOOKED_AT = 500
_COMPARED = 3
# Words with no term in common with a rule, and less like it than this, do not repeat it.
_RELATED = 0.2
_SENTENCES_READ = 12
# Reading more records than this takes longer than ranking them.
_READ_FIRST = 200
# A shorter sentence, such as a command's name, only shares the words of a rule.
_TELLING_WORDS = range(4, 60)


def count_repeat(engine: Engine, record_id: str, conversation: str, evidence: Evidence) -> bool:
    """Once for each conversation. False if these are the very words that the record came from."""
    store = engine.store
    with engine.write():
        if evidence.turn and evidence.turn in _turns_of(engine, store.records.find(record_id)):
            return False
        if not store.reinforcements.count(record_id=record_id, thread=conversation, repeat=True):
            kept = keep(engine, evidence)
            reinforce(engine.at(thread=conversation), record_id, evidence_id=kept.id, repeat=True)
    return True


def said_again(engine: Engine, known_id: str, evidence: Evidence, rule: str) -> bool:
    """Count the user's words on a record, or add them to a candidate that waits."""
    candidates = engine.store.candidates
    if not evidence.conversation:
        return False
    with engine.write():
        if waiting := candidates.get(known_id):
            if evidence.turn in _turns_of(engine, waiting):
                return False
            cited = (*waiting.evidence_ids, keep(engine, evidence).id)
            candidates.amend(replace(waiting, evidence_ids=cited))
            return True
        # To say a rule again ends one's own doubt about it.
        disputing = candidates.all(replaces=known_id, disputes=True, status=CandidateStatus.NEW)
        disputing = disputing if agrees(evidence.excerpt, rule) else []
        earlier_words = (it for it in disputing if evidence.turn not in _turns_of(engine, it))
        candidates.amend(*(replace(it, disputes=False, live=False) for it in earlier_words))
        return count_repeat(engine, known_id, evidence.conversation, evidence)


def is_about(engine: Engine, said: str, rule: str) -> bool:
    """For words that a model takes for a repeat of a rule. Its word alone is not enough."""
    if has("permits", said) and not agrees(said, rule):
        return False
    shared = not set(terms(said)).isdisjoint(terms(rule))
    return (
        shared
        or has("complains", said)
        or (engine.embedding.similarity(said, rule) or 0) >= _RELATED
    )


def restated_in(engine: Engine, said: Sequence[str]) -> dict[str, str]:
    """By record, the sentence of a prompt that says it again, though not worded as a rule."""
    telling = [
        sentence
        for sentence in said[:_SENTENCES_READ]
        if len(sentence.split()) in _TELLING_WORDS and not has_signal(sentence, "question")
    ]
    if not any(_may_restate(engine, sentence) for sentence in telling):
        return {}
    found = {}
    for record in sharing_terms(engine, " ".join(telling)):
        for sentence in (it for it in telling if shares_terms(it, record.text)):
            if restates(sentence, record.text, engine.embedding.similarity(sentence, record.text)):
                found[record.id] = sentence
    return found


def _may_restate(engine: Engine, sentence: str) -> bool:
    """In a large store this is far quicker than ranking every record that has a word of it."""
    records, subject = engine.store.records, subject_of(sentence)
    # Taking a denial out of a name can make a term that no index holds.
    asked = subject.intersection(terms(sentence))
    least = least_shared(len(subject)) - len(subject - asked)
    seqs = records.keywords.holding(shelves_at(engine.place), list(asked), least)
    if len(seqs) > _READ_FIRST:
        return True
    return any(shares_terms(sentence, it.text) for it in records.at(seqs).values())


def alike_candidates(
    engine: Engine, statement: Statement, said: str
) -> list[tuple[Candidate, bool]]:
    """The waiting or rejected ones that it repeats, each with whether it adds nothing."""
    subject, embedding = subject_of(statement.text), engine.embedding
    others = [
        it
        for it in engine.store.candidates.unapproved(engine.place, _LOOKED_AT)
        if it.scope.covers(statement.scope) and not it.retires
    ]
    shared = [(len(subject & subject_of(f"{it.text} {it.own_words}")), it) for it in others]
    found = []
    for number, other in sorted(shared, key=lambda pair: -pair[0])[:_COMPARED]:
        if 3 * number < len(subject) or not number:
            break
        similarity = embedding.similarity(statement.text, other.text)
        if repeats(statement.text, other.text, similarity, embedding.model):
            same_words = bool(other.own_words) and text_key(said) == text_key(other.own_words)
            found.append((other, same_words or is_nothing_new(statement.text, said, other.text)))
        elif other.own_words and text_key(statement.text) == text_key(other.own_words):
            found.append((other, True))
    # One quote may hold two points, so these are only kept from being recalled.
    rejected = (it for it in others if it.status is CandidateStatus.REJECTED)
    return found + [(it, False) for it in rejected if adds_nothing(said, it.own_words or it.text)]


def is_nothing_new(text: str, said: str, known: str) -> bool:
    """For a text that repeats a known one. The user may also say outright that it does."""
    return adds_nothing(text, known) or adds_nothing(said, known) or has("again", said)


def _turns_of(engine: Engine, statement: Statement) -> set[str | None]:
    return {it.turn for it in engine.store.evidence.get_many(statement.evidence_ids).values()}


def times_said(engine: Engine, statement: Statement) -> int:
    """In how many conversations, as far as its evidence and its repeats show."""
    return len(conversations_of(engine, statement))


def conversations_of(engine: Engine, *statements: Statement) -> set[str]:
    store = engine.store
    evidence = store.evidence.get_many(id_ for it in statements for id_ in it.evidence_ids)
    said = {item.conversation for item in evidence.values() if item.conversation}
    for record in (it for it in statements if isinstance(it, Record)):
        repeats = store.reinforcements.all(record_id=record.id, repeat=True)
        said |= {repeat.thread for repeat in repeats if repeat.thread}
    return said
