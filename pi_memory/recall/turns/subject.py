"""What a prompt is about, apart from greetings, commands and text that is sent again and again."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from pi_memory.recall.ranking.prompt import read
from pi_memory.text.additions import outside_elements, without_command
from pi_memory.text.terms import is_stop_term, terms
from pi_memory.text.word_lists import listed

# People ask before what they paste, or after it. Only this much of each end is read.
_END_CHARS = 10_000
_WHOLE_CHARS = 1_000
_MOST_TERMS = 64
_REAL_TERMS = 2
# Text is routine if runs of this many words were sent in this many conversations.
_RUN_WORDS = 6
_ROUTINE_CONVERSATIONS = 3

# Programs put their own instructions around a prompt, in elements with names such as these.
_WRAPPERS = r"(?!paste)[a-z]+[-_][\w-]+"
# Links to two pull requests differ only in their last step.
_LINK_START = r"https?://\S*/(?=\w)"


class Subject:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        is_short = len(self.text) <= _WHOLE_CHARS
        self.gist = self.text if is_short else "\n".join(read(self.text).parts)
        self.terms = _terms_without(re.sub(_LINK_START, "", self.gist), "chores")[:_MOST_TERMS]


def is_real(prompt: str) -> bool:
    """Whether it names a matter, as a greeting, a bare slash command or "continue" does not."""
    return len(_terms_without(asked_in(prompt), "empty")) >= _REAL_TERMS


def asked_in(prompt: str) -> str:
    """Without wrappers and a command's name, and of bounded length. What was pasted stays."""
    text = without_command("".join(outside_elements(prompt, _WRAPPERS)))
    return text if len(text) <= 2 * _END_CHARS else f"{text[:_END_CHARS]}\n{text[-_END_CHARS:]}"


def without_routine(text: str, conversations: Iterable[Sequence[str]]) -> str:
    """Each of the conversations is given as some prompts of it."""
    words = re.findall(r"\S+\s*", text)
    runs = list(_runs(text))
    own = set(runs)
    times = Counter(
        run
        for prompts in conversations
        for run in own.intersection(run for prompt in prompts for run in _runs(prompt))
    )
    starts = (at for at, run in enumerate(runs) if times[run] >= _ROUTINE_CONVERSATIONS)
    routine = {at for start in starts for at in range(start, start + _RUN_WORDS)}
    return "".join(word for at, word in enumerate(words) if at not in routine)


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    words = text.casefold().split()
    return zip(*(words[skip:] for skip in range(_RUN_WORDS)), strict=False)


def _terms_without(text: str, table: str) -> list[str]:
    found = dict.fromkeys(terms(text))
    return [
        term
        for term in found
        if not is_stop_term(term) and term not in _listed_terms(table, term.isascii())
    ]


@cache
def _listed_terms(table: str, ascii_only: bool) -> frozenset[str]:
    """Other scripts are slow to read."""
    words = " ".join(listed("openings")[table].values()).split()
    return frozenset(terms(" ".join(it for it in words if it.isascii() or not ascii_only)))
