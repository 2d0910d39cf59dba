"""Recognises forgotten text from keyed hashes alone."""

import hashlib
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from operator import sub
from typing import NamedTuple

from msgspec.structs import replace

from pi_memory.model.conversation import ALWAYS
from pi_memory.model.enums import DeletionMode
from pi_memory.model.scope import Scope
from pi_memory.model.tombstone import Mark, Tombstone
from pi_memory.text.normalise import sentences, words
from pi_memory.text.pieces import parts, pieces, spellings

FORGOTTEN = "[forgotten]"
# In a glob, square brackets would match a letter.
FORGOTTEN_NAME = "(forgotten)"

# A purged statement is also looked for inside longer sentences, when it is long enough not to
# turn up by chance: purging "use pnpm" must not take "we cannot use pnpm on Windows".
_INSIDE_FROM_WORDS = 4
_PART_INSIDE_FROM_WORDS = 6
_PART_FROM_WORDS = 3
# After one of these, the same words say the opposite.
_NEGATION = re.compile(r"not|never|cannot|dont|longer|\w+n't")
# A hint is a checksum of a run's first words. It rules out most places without a hash of the run,
# and is too short to give those words away.
_HINTED_WORDS = 3
_HINT_MASK = 0xFFF
# A mark without a hint costs a hash at every word, so a long one is tried only as whole sentences.
_UNHINTED_UP_TO_WORDS = 60
_REMEMBERED_WORDS = 100_000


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
    found = [mark(sentence, key) for text in statements for sentence in sentences(text)]
    found += [mark(source, key) for source in sources]
    wholes = [mark(text, key) for text in statements]
    long_parts = [part for part in found if part.words >= _PART_FROM_WORDS]
    return tuple(dict.fromkeys(it for it in wholes + long_parts if it.words))


def phrase_test(phrase: str) -> Callable[[str], bool]:
    """Whether a text holds the phrase, exactly as a purge of it would decide."""
    sought = Tombstone(id="", scope=Scope(), created_at=ALWAYS, mode=DeletionMode.PRIVACY_PURGE)
    index = TombstoneIndex([replace(sought, marks=phrase_marks(phrase, ""))])
    return lambda text: any(index.hits(text))


def says_something(text: str) -> bool:
    """False for a text of which a purge has left nothing."""
    return bool(text.replace(FORGOTTEN, "").strip())


class Hit(NamedTuple):
    """A mark that occurs in a text."""

    tombstone: Tombstone
    mark: Mark
    # It is of the whole statement or phrase, not of one sentence or a source.
    whole: bool
    # The numbers of the sentences that it lies in.
    spans: range
    # It starts and ends where sentences do.
    aligned: bool
    negated: bool

    @property
    def purged(self) -> bool:
        return self.tombstone.mode is DeletionMode.PRIVACY_PURGE

    @property
    def counts(self) -> bool:
        """Whether the text says what was forgotten, and does not merely share its words."""
        if self.aligned or self.tombstone.is_of_phrase:
            return True
        least = _INSIDE_FROM_WORDS if self.whole else _PART_INSIDE_FROM_WORDS
        return self.purged and self.mark.words >= least and not self.negated


class TombstoneIndex:
    """The marks of some tombstones."""

    def __init__(self, tombstones: Iterable[Tombstone]) -> None:
        self.tombstones = list(tombstones)
        self._origins: dict[str | None, list[Tombstone]] = defaultdict(list)
        self._finders: dict[tuple[str, bool], _Finder] = {}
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
        hits = (hit for hit in self.hits(text) if hit.counts)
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
        return self._replace(text, FORGOTTEN, lambda hit: hit.counts)

    def trim(self, text: str) -> str:
        """Drop each sentence that holds a whole purged statement. For other records."""
        return self._replace(text, "", lambda hit: hit.counts and hit.whole)

    def rename(self, name: str) -> str:
        """For a branch, glob or thread. Dropping one would make its rule hold everywhere."""
        held = any(hit.tombstone.is_of_phrase for hit in self.hits(name))
        return FORGOTTEN_NAME if held else name

    def hits(self, text: str) -> Iterator[Hit]:
        return self._hits(sentences(text)) if self._finders else iter(())

    def _add(self, tombstone: Tombstone, each: Mark, whole: bool, in_pieces: bool) -> None:
        if (tombstone.key, in_pieces) not in self._finders:
            self._finders[tombstone.key, in_pieces] = _Finder(tombstone.key, in_pieces)
        self._finders[tombstone.key, in_pieces].add(tombstone, each, whole)
        self._purges |= tombstone.mode is DeletionMode.PRIVACY_PURGE

    def _hits(self, said: list[str]) -> Iterator[Hit]:
        return chain.from_iterable(finder.hits(said) for finder in self._finders.values())

    def _replace(self, text: str, substitute: str, test: Callable[[Hit], bool]) -> str:
        if not self._purges:
            return text
        said = sentences(text)
        found = {at for hit in self._hits(said) if hit.purged and test(hit) for at in hit.spans}
        if not found:
            return text
        kept, position = [], 0
        for number, sentence in enumerate(said):
            start = text.index(sentence, position)
            kept += [text[position:start], substitute if number in found else sentence]
            position = start + len(sentence)
        joined = "".join(kept)
        return (joined if substitute else re.sub(r"(?<=\S)  +", " ", joined)).strip()


class _Finder:
    """The marks that share a key and a way of cutting text up."""

    def __init__(self, key: str, in_pieces: bool) -> None:
        self._key = key
        self._in_pieces = in_pieces
        self._sought: dict[str, list[tuple[Tombstone, Mark, bool]]] = defaultdict(list)
        # By how many words a hint covers, then by the hint: the lengths of the runs that have it.
        self._hinted: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        # By length, whether a run is tried at every word.
        self._unhinted: dict[int, bool] = defaultdict(bool)
        self._checksum = lru_cache(_REMEMBERED_WORDS)(lambda word: _checksum(word, key))

    def add(self, tombstone: Tombstone, each: Mark, whole: bool) -> None:
        self._sought[each.digest].append((tombstone, each, whole))
        if each.hint is not None:
            self._hinted[min(each.words, _HINTED_WORDS)][each.hint].add(each.words)
        elif each.words:
            purged = tombstone.mode is DeletionMode.PRIVACY_PURGE
            self._unhinted[each.words] |= purged and each.words <= _UNHINTED_UP_TO_WORDS

    def hits(self, said: list[str]) -> Iterator[Hit]:
        cut = [[*pieces(it), " "] if self._in_pieces else words(it) for it in said]
        run, bounds = list(chain.from_iterable(cut)), [0, *accumulate(map(len, cut))]
        starts = set(bounds)
        for start, length in self._places(run, starts):
            end = start + length
            found = end <= len(run) and _digest(run[start:end], self._key, self._in_pieces)
            for sought in self._sought.get(found or "", ()):
                spans = range(bisect_right(bounds, start) - 1, bisect_right(bounds, end - 1))
                negated = start not in starts and bool(_NEGATION.fullmatch(run[start - 1]))
                yield Hit(*sought, spans, start in starts and end in starts, negated)
        if self._in_pieces and (1 in self._hinted or 1 in self._unhinted):
            for number, sentence in enumerate(said):
                for part in parts(sentence):
                    for sought in self._sought.get(_digest([part], self._key, True), ()):
                        yield Hit(*sought, range(number, number + 1), False, False)

    def _places(self, run: list[str], starts: set[int]) -> Iterator[tuple[int, int]]:
        """Each start and length at which a mark may be."""
        sums = [0, *accumulate(map(self._checksum, run))] if self._hinted else []
        for covered, lengths in self._hinted.items():
            hints = list(map(_HINT_MASK.__and__, map(sub, sums[covered:], sums)))
            if not lengths.keys().isdisjoint(hints):
                known = ((start, hint) for start, hint in enumerate(hints) if hint in lengths)
                yield from ((start, length) for start, hint in known for length in lengths[hint])
        for length, anywhere in self._unhinted.items():
            whole = (start for start in starts if start + length in starts)
            yield from ((start, length) for start in (range(len(run)) if anywhere else whole))


def _mark(run: Sequence[str], key: str, in_pieces: bool = False) -> Mark:
    hint = sum(_checksum(word, key) for word in run[:_HINTED_WORDS]) & _HINT_MASK
    return Mark(_digest(run, key, in_pieces), len(run), hint, in_pieces)


def _checksum(word: str, key: str) -> int:
    return int(_digest([word], key, False)[:4], 16)


def _digest(run: Sequence[str], key: str, in_pieces: bool) -> str:
    data = ("" if in_pieces else " ").join(run).encode(errors="replace")
    return hashlib.blake2b(data, key=bytes.fromhex(key), digest_size=16).hexdigest()
