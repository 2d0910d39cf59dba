"""How far the user's words count for what an agent wrote on the strength of them."""

import re
from collections.abc import Iterable

from pi_memory.engine import Engine
from pi_memory.govern.retraction import retracted_by
from pi_memory.judge.repeat import agrees
from pi_memory.judge.retraction import overturns
from pi_memory.judge.support import same_subject, stands_alone, subject_of, supports
from pi_memory.judge.worth.danger import is_dangerous
from pi_memory.model.enums import CandidateStatus
from pi_memory.model.evidence import Evidence
from pi_memory.model.inbox import Candidate
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.retain.capture.quote import Witnessed
from pi_memory.retain.inbox import Heard

CAPTURE = "capture"

_EVERYWHERE = re.compile(
    r"\b(?:everywhere|globally|(?:all|any|every|each)(?: \w+){0,2} (?:project|repo|codebase))",
    re.IGNORECASE,
)


def heard_in(
    engine: Engine, seen: Witnessed, text: str, scope: Scope, replaced: Record | None
) -> Heard:
    # What the user said in one project lends nothing to a rule for all of them.
    reaches = bool(scope.project or _EVERYWHERE.search(" ".join(seen.sentences)))
    disputes = bool(reaches and replaced and takes_back(engine, seen, replaced))
    alone = reaches and stands_alone(seen.words) and not is_dangerous(seen.words)
    return Heard(
        words=seen.words,
        supported=alone and supports(seen.sentences, text),
        stand_alone=disputes or (alone and same_subject(seen.words, text)),
        asks_to_keep=seen.asks_to_keep,
        disputes=disputes,
    )


def takes_back(engine: Engine, seen: Witnessed, record: Record) -> bool:
    """By wording alone: an agent can try quote after quote until a model's guess suits it."""
    if any(meant.id == record.id for _, meant in retracted_by(engine, seen.sentences)):
        return True
    return stands_alone(seen.words) and overturns(seen.words, record.text)


def raw_captures(
    engine: Engine, seen: Witnessed, statement: Statement, replaced: Record | None
) -> list[Candidate]:
    """What the engine took from the same words by itself, if the agent's sentence is about that."""
    store, quoted = engine.store, " ".join(seen.sentences)
    turn = {row.id: row.excerpt for row in store.evidence.among("turn", [seen.turn.id])}
    found = []
    for other in store.candidates.all(engine.place, source=CAPTURE, status=CandidateStatus.NEW):
        excerpts = [turn[id_] for id_ in other.evidence_ids if id_ in turn]
        if other.retires:
            same = bool(excerpts and replaced and other.replaces == replaced.id)
        else:
            from_here = any(it in quoted or quoted in it for it in excerpts)
            same = from_here and agrees(other.text, statement.text)
            # The engine may have taken more than the agent quoted.
            same = same and _covered(other.text, seen.words)
        if same and statement.scope == other.scope:
            found.append(other)
    return found


def _covered(captured: str, quoted: str) -> bool:
    return 2 * len(subject_of(captured) & subject_of(quoted)) >= len(subject_of(captured))


def said_elsewhere(engine: Engine, ids: Iterable[str], here: Evidence) -> tuple[str, ...]:
    """Of a raw capture's evidence, what shows that it was said in other turns too."""
    return tuple(
        it.id for it in engine.store.evidence.get_many(ids).values() if it.turn != here.turn
    )
