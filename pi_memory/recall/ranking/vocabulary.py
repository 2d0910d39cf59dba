"""The developer actions of policies/actions.toml, and which of them a prompt names."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from pi_memory.text.terms import STOP_WORDS, is_unspaced, terms
from pi_memory.text.word_lists import listed

_ANY_NAME = "*"

Phrase = tuple[str, ...]


class Activity(NamedTuple):
    name: str
    about: str
    recalls: str
    when: tuple[str, ...]


class _Trigger(NamedTuple):
    """One part of one entry of an action's `when`. The entry has `parts` of them."""

    action: int
    entry: int
    part: int
    parts: int


@cache
def actions() -> tuple[Activity, ...]:
    return tuple(
        Activity(name, table["about"], table["recalls"], tuple(table["when"]))
        for name, table in listed("actions").items()
    )


@cache
def recalled_by(action: int) -> tuple[str, ...]:
    """The terms that an action's rules use. A lone character of Chinese says too little."""
    found = dict.fromkeys(terms(actions()[action].recalls))
    return tuple(term for term in found if len(term) > 1 or not is_unspaced(term))


def named_in(text: str) -> set[int]:
    """The positions of the actions that the words of a text set off."""
    by_first_term, known = _index(text.isascii())
    said = terms(text, stop_words=True)
    met: dict[tuple[int, int, int], set[int]] = defaultdict(set)
    for at, term in enumerate(said):
        for phrase, trigger in by_first_term.get(term, ()):
            found = said[at : at + len(phrase)]
            if len(found) == len(phrase) and all(
                word not in known if wanted == _ANY_NAME else word == wanted
                for wanted, word in zip(phrase, found, strict=True)
            ):
                met[trigger.action, trigger.entry, trigger.parts].add(trigger.part)
    return {action for (action, _, parts), seen in met.items() if len(seen) == parts}


@cache
def _index(ascii_only: bool) -> tuple[dict[str, list[tuple[Phrase, _Trigger]]], set[str]]:
    """The phrases by their first term, and every term in them. Other scripts are slow to read."""
    index: dict[str, list[tuple[Phrase, _Trigger]]] = defaultdict(list)
    known = set(STOP_WORDS)
    for position, action in enumerate(actions()):
        for entry, written in enumerate(action.when):
            parts = written.split(" + ")
            for part, alternatives in enumerate(parts):
                trigger = _Trigger(position, entry, part, len(parts))
                for words in alternatives.split("|"):
                    if words.isascii() or not ascii_only:
                        phrase = tuple(terms(words, stop_words=True))
                        phrase += (_ANY_NAME,) if words.endswith(_ANY_NAME) else ()
                        index[phrase[0]].append((phrase, trigger))
                        known.update(phrase)
    return index, known
