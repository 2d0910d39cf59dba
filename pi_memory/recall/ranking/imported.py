"""How far a line of an instruction file has to stand out. Nobody chose it for memory."""

from pi_memory.model.enums import TrustClass
from pi_memory.model.record import Statement
from pi_memory.model.sharing import came_by_sharing
from pi_memory.text.terms import has_other_script
from pi_memory.text.word_lists import pattern

# The record in this place is taken to be beside the point.
CROWD = 10
# docs/internals/ranking.md says how these were chosen.
_OVER_CROWD = 0.8
_RULE = 0.075
_DESCRIPTION = 0.175


def is_imported(statement: Statement) -> bool:
    chosen = statement.pinned or came_by_sharing(statement)
    return statement.trust_class is TrustClass.REPOSITORY_TEXT and not chosen


def only_describes(statement: Statement) -> bool:
    """What a person taught is meant to be followed, however it is worded."""
    return is_imported(statement) and not (
        pattern("ranking", "record", "directs").search(statement.passage)
        or pattern("ranking", "record", "heads_rules").search(statement.heading)
        or has_other_script(statement.text)
    )


def margin(crowd: float, describes: bool) -> float:
    """Lines of one file share its words, so a prompt that uses those lifts the whole `crowd`."""
    return _OVER_CROWD * max(crowd, 0) + (_DESCRIPTION if describes else _RULE)
