"""What is kept out whatever it says: pasted prompts and personal data."""

from pi_memory.judge.worth.signals import has_signal
from pi_memory.text.word_lists import listed, pattern

_OPENING_CHARS = 600
# A request to keep personal data counts only this close to the data.
_REQUEST_REACH = 160


def is_pasted_prompt(text: str) -> bool:
    """Whether the text sets up or overrides a model's role, as a system prompt does."""
    opening, marks = text.lstrip()[:_OPENING_CHARS], listed("worth")["pasted_prompt"]
    return any(pattern("worth", "pasted_prompt", name).search(opening) for name in marks)


def personal_data(text: str) -> tuple[str, bool] | None:
    """The sort of sensitive data in the text, and whether the writer asks for it to be kept."""
    text, requested = text.replace("’", "'"), None
    for sort in listed("worth")["personal"]:
        for found in pattern("worth", "personal", sort).finditer(text):
            around = text[max(0, found.start() - _REQUEST_REACH) : found.end() + _REQUEST_REACH]
            if pattern("worth", "not_personal", "made_up").search(around):
                continue
            if not has_signal(around, "asks_to_keep"):
                return sort, False
            requested = sort, True
    return requested
