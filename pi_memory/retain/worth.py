"""Whether a text deserves a place in memory."""

from pi_memory.model.enums import Decision
from pi_memory.model.inbox import Worth
from pi_memory.model.limits import STATEMENT_CHARS
from pi_memory.retain.worth_cues import by_rules, cues
from pi_memory.retain.worth_kind import classify
from pi_memory.text.embedder import Embedder

__all__ = ["classify", "judge"]

_OUTCOMES = {
    Decision.REJECT: (0.05, "It says nothing that would matter later."),
    Decision.DAILY_ONLY: (0.25, "It concerns the work at hand, not later work."),
    Decision.INQUIRY: (0.5, "It may matter, but leaves out what to do."),
    Decision.CANDIDATE: (0.75, "It reads as a lasting rule or fact."),
}


def judge(text: str, embedder: Embedder | None) -> Worth:
    statement = text[:STATEMENT_CHARS]
    signals = cues(statement)
    decision = by_rules(statement, signals)
    if statement.lower().lstrip().startswith(("you are a", "traceback (most")):
        decision = Decision.REJECT
    score, reason = _OUTCOMES[decision]
    kind, rule_type = classify(statement)
    return Worth(
        decision=decision,
        score=score,
        reasons=(reason,),
        statement=statement,
        signals=signals,
        kind=kind,
        rule_type=rule_type,
    )
