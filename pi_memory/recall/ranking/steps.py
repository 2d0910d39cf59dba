"""The steps that a prompt orders, such as a commit, and the rules that say they hold at them."""

from pi_memory.model.record import Statement
from pi_memory.recall.ranking.imported import only_describes
from pi_memory.text.normalise import sentences
from pi_memory.text.word_lists import listed, pattern


def ordered_in(text: str) -> tuple[str, ...]:
    """A step that is only mentioned, as in "why is that commit empty?", is not ordered."""
    policy = listed("ranking")
    clauses = [
        pattern("ranking", "prompt", "filler").sub("", clause, count=1)
        for sentence in sentences(text)
        for clause in pattern("ranking", "prompt", "before_order").split(sentence)
    ]
    steps = (
        it for it in policy["order"] if any(map(pattern("ranking", "order", it).match, clauses))
    )
    taken = (it for step in steps for it in (step, *policy["takes"].get(step, ())))
    return tuple(dict.fromkeys(taken))


def governed_by(statement: Statement, steps: tuple[str, ...]) -> list[str]:
    governed = [it for it in steps if pattern("ranking", "governs", it).search(statement.passage)]
    return [] if governed and only_describes(statement) else governed
