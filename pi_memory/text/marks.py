"""Recognises forgotten text from keyed hashes alone."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from pi_memory.model.conversation import ALWAYS
from pi_memory.model.enums import DeletionMode
from pi_memory.model.scope import Scope
from pi_memory.model.tombstone import Mark, Tombstone
from pi_memory.text.json_text import spaced
from pi_memory.text.mark_finder import Finder, Hit, digest, hint
from pi_memory.text.normalise import sentences, words
from pi_memory.text.pieces import spellings

FORGOTTEN = "[forgotten]"
# In a glob, square brackets would match a letter.
FORGOTTEN_NAME = "(forgotten)"

# A purged statement is also looked for inside longer sentences, when it is long enough not to
# turn up by chance: purging "use pnpm" must not take "we cannot use pnpm on Windows".
_INSIDE_FROM_WORDS = 4
_PART_INSIDE_FROM_WORDS = 6
_PART_FROM_WORDS = 3
# Near one of these, the same words say the opposite.
_DENIED_BEFORE = re.compile(
    r"\b(?:not|never|cannot|dont|\w+n't|no (?:longer|one|way|need)|under no|nobody|noone|neither"
    r"|nor|avoid|stop|forbid\w*|prohibit\w*|refuse\w*|instead of|rather than)\b"
    r"(?! (?:\w+ ){0,2}(?:forget|repeat|care|know|mind|worry|tell|share|mention)\b)"
)
_DENIED_AFTER = re.compile(
    r"\b(?:is|are) (?:\w+ )?(?:forbidden|banned|prohibited|wrong|not|never)\b"
)


def mark(text: str, key: str) -> Mark:
    return _mark([word for sentence in sentences(text) for word in words(sentence)], key)


def phrase_marks(phrase: str, key: str) -> tuple[Mark, ...]:
    """Marks for each way that it can be written, and for its words with any quotes around them."""
    found = [_mark(run, key, in_pieces=True) for run in spellings(phrase)]
    found += (it for it in [mark(phrase, key)] if it.words > 1)
    return tuple(dict.fromkeys(it for it in found if it.words))


def part_marks(statements: Iterable[str], sources: Iterable[str], key: str) -> tuple[Mark, ...]:
    """Marks for each statement and each of its sentences, and for each whole source."""
    statements = list(statements)
    found = [mark(part, key) for part in barred_parts(statements, sources)]
    wholes = [mark(text, key) for text in statements]
    return tuple(dict.fromkeys(it for it in wholes + found if it.words))


def barred_parts(statements: Iterable[str], sources: Iterable[str]) -> list[str]:
    """The sentences and sources that are long enough to be barred by themselves."""
    found = [*(sentence for text in statements for sentence in sentences(text)), *sources]
    return [part for part in found if mark(part, "").words >= _PART_FROM_WORDS]


def phrase_test(phrase: str) -> Callable[[str], bool]:
    """Whether a text holds the phrase, exactly as a purge of it would decide."""
    sought = Tombstone(id="", scope=Scope(), created_at=ALWAYS, mode=DeletionMode.PRIVACY_PURGE)
    index = TombstoneIndex([replace(sought, marks=phrase_marks(phrase, ""))])
    return lambda text: any(index.hits(text))


def says_something(text: str) -> bool:
    """False for a text of which a purge has left nothing."""
    return bool(text.replace(FORGOTTEN, "").strip())


def counts(hit: Hit) -> bool:
    """Whether the text says what was forgotten, and does not merely share its words."""
    if hit.aligned or hit.tombstone.is_of_phrase:
        return True
    least = _INSIDE_FROM_WORDS if hit.whole else _PART_INSIDE_FROM_WORDS
    denied = _DENIED_BEFORE.search(hit.before) or _DENIED_AFTER.match(hit.after)
    return hit.purged and hit.mark.words >= least and not denied


class TombstoneIndex:
    """The marks of some tombstones."""

    def __init__(self, tombstones: Iterable[Tombstone]) -> None:
        self.tombstones = list(tombstones)
        self._origins: dict[str | None, list[Tombstone]] = defaultdict(list)
        self._finders: dict[tuple[str, bool], Finder] = {}
        self._purges = False
        for tombstone in self.tombstones:
            if tombstone.origin:
                self._origins[tombstone.origin].append(tombstone)
            for whole, marks in ((True, tombstone.marks), (False, tombstone.part_marks)):
                for each in marks:
                    self._add(tombstone, each, whole, each.in_pieces)
            # One word has one hash either way, which a phrase from before pieces relies on.
            for first in tombstone.marks[:1] if tombstone.is_of_phrase else ():
                if first.words == 1 and first.hint is None:
                    self._add(tombstone, first, True, True)

    def blocking(self, text: str, scope: Scope) -> list[Tombstone]:
        """The tombstones that keep this text from becoming a statement in this scope."""
        hits = (hit for hit in self.hits(text) if counts(hit))
        found = (hit.tombstone for hit in hits if hit.purged or hit.tombstone.scope.meets(scope))
        return list({tombstone.id: tombstone for tombstone in found}.values())

    def of_origin(self, origin: str | None, scope: Scope) -> list[Tombstone]:
        """The tombstones of what came from the same place, however it is worded there now."""
        return [
            tombstone
            for tombstone in self._origins.get(origin, ())
            if tombstone.mode is DeletionMode.PRIVACY_PURGE or tombstone.scope.meets(scope)
        ]

    def scrub(self, text: str) -> str:
        """Replace each sentence that says something purged. For notes, turns and evidence."""
        return self._replace(text, FORGOTTEN, counts)

    def trim(self, text: str) -> str:
        """Drop each sentence that holds a whole purged statement. For other records."""
        return self._replace(text, "", lambda hit: counts(hit) and hit.whole)

    def rename(self, name: str) -> str:
        """For a branch, glob or thread. Dropping one would make its rule hold everywhere."""
        held = any(hit.tombstone.is_of_phrase for hit in self.hits(name))
        return FORGOTTEN_NAME if held else name

    def hits(self, text: str) -> Iterator[Hit]:
        readings = dict.fromkeys((text, spaced(text))) if self._finders else ()
        for said in map(sentences, readings):
            for hit in self._hits(said):
                yield hit._replace(said=" ".join(said[hit.spans.start : hit.spans.stop]))

    def _add(self, tombstone: Tombstone, each: Mark, whole: bool, in_pieces: bool) -> None:
        if (tombstone.key, in_pieces) not in self._finders:
            self._finders[tombstone.key, in_pieces] = Finder(tombstone.key, in_pieces)
        self._finders[tombstone.key, in_pieces].add(tombstone, each, whole)
        self._purges |= tombstone.mode is DeletionMode.PRIVACY_PURGE

    def _hits(self, said: list[str]) -> Iterator[Hit]:
        return chain.from_iterable(finder.hits(said) for finder in self._finders.values())

    def _replace(self, text: str, substitute: str, test: Callable[[Hit], bool]) -> str:
        if not self._purges:
            return text
        text = self._replace_in(text, text, substitute, test)
        if (reading := spaced(text)) != text:
            text = self._replace_in(text, reading, substitute, test)
        return text

    def _replace_in(
        self, text: str, reading: str, substitute: str, test: Callable[[Hit], bool]
    ) -> str:
        """`reading` has the text's words at the same positions."""
        said = sentences(reading)
        found = {at for hit in self._hits(said) if hit.purged and test(hit) for at in hit.spans}
        if not found:
            return text
        kept, position = [], 0
        for number, sentence in enumerate(said):
            start = reading.index(sentence, position)
            end = start + len(sentence)
            kept += [text[position:start], substitute if number in found else text[start:end]]
            position = end
        joined = "".join(kept)
        return (joined if substitute else re.sub(r"(?<=\S)  +", " ", joined)).strip()


def _mark(run: Sequence[str], key: str, in_pieces: bool = False) -> Mark:
    return Mark(digest(run, key, in_pieces), len(run), hint(run, key, in_pieces), in_pieces)
