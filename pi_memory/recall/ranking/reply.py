"""What a reply such as "yes, go with A" stands for."""

import re
from typing import NamedTuple

from pi_memory.text.normalise import sentences
from pi_memory.text.pastes import prose
from pi_memory.text.word_lists import pattern

# A longer reply says for itself what it wants.
_TERSE_CHARS = 80
# An agent makes its offer last.
_END_CHARS = 4_000
_CLOSING_SENTENCES = 5
_OFFER_CHARS = 400


class Accepted(NamedTuple):
    # The agent's words.
    offer: str
    # What the reply says besides yes.
    added: str


def accepted(reply: str, answer: str) -> Accepted | None:
    """What the reply takes up of the agent's answer, if anything."""
    answer = answer[-_END_CHARS:].strip()
    if not answer or len(reply) > _TERSE_CHARS or _says("doubts").search(reply):
        return None
    accepts, picks = _says("accepts").match(reply), _says("picks").search(reply)
    added = reply[accepts.end() if accepts else 0 :].strip(" ,.!")
    if picks and (option := _option(picks["label"], answer)):
        return Accepted(option[:_OFFER_CHARS], added)
    closing = sentences(prose(answer))[-_CLOSING_SENTENCES:] if accepts else []
    offers = [at for at, it in enumerate(closing) if _says("offers").search(it)]
    if not accepts or not closing or not (offers or accepts["go"]):
        return None
    # "Shall I do that?" needs the sentence before it.
    offer = closing[: offers[-1] + 1] if offers else closing
    return Accepted(" ".join(offer[-2:])[-_OFFER_CHARS:], added)


def _option(label: str, answer: str) -> str:
    """The last list item with that label, and the sentences that speak of it."""
    item = re.compile(rf"\W*(?:option )?{label}[.):*]", re.IGNORECASE)
    named = re.compile(rf"\boption {label}\b", re.IGNORECASE)
    items = [line for line in answer.splitlines() if item.match(line)]
    about = [it for it in sentences(answer) if named.search(it) and not item.match(it)]
    return " ".join((*items[-1:], *about))


def _says(name: str) -> re.Pattern[str]:
    return pattern("ranking", "prompt", name)
