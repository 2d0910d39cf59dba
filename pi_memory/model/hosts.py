"""Where a host departs from the usual course of a conversation."""

from collections.abc import Iterable

# No event follows compaction, so the next prompt or tool call brings the briefing.
SILENT_AFTER_COMPACTION = ("copilot", "cursor")
# Its start comes with the first prompt, and its file has an answer only after that answer's hook.
LED_BY_PROMPTS = ("copilot",)
# It does not document that a prompt's block reaches the model, so an action may send it again.
UNSURE_OF_PROMPTS = ("cursor",)
# Before an id in `in_context`, it says that the record went by such a prompt only.
UNSURE = "unsure:"


def surely_held(held: Iterable[str]) -> set[str]:
    ids = set(held)
    return {id_ for id_ in ids if not id_.startswith(UNSURE) and UNSURE + id_ not in ids}
