"""Finds marks in a text, at a cost that hardly depends on how many there are.

A mark's hint has one hexadecimal digit for each of its first words. That rules out most places
without a hash, and is too little to give a word away.
"""

import hashlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

from pi_memory.model.enums import DeletionMode
from pi_memory.model.tombstone import Mark, Tombstone
from pi_memory.text.normalise import words
from pi_memory.text.pieces import parts, pieces

_HINTED_WORDS = 4
# A mark without a hint costs a hash at every word, so a long one is tried only as whole sentences.
_UNHINTED_UP_TO_WORDS = 60
_NEAREST = 6
_REMEMBERED_TOKENS = 50_000
# Ends the digits of a token that holds a one-piece mark.
_HOLDS_ONE = "!"


class Hit(NamedTuple):
    """A mark that occurs in a text."""

    tombstone: Tombstone
    mark: Mark
    # It is of the whole statement or phrase, not of one sentence or a source.
    whole: bool
    # The numbers of the sentences that it lies in.
    spans: range
    # It starts and ends where sentences do.
    aligned: bool = False
    # The nearest words on either side of it, within its sentences.
    before: str = ""
    after: str = ""
    # Those sentences.
    said: str = ""

    @property
    def purged(self) -> bool:
        return self.tombstone.mode is DeletionMode.PRIVACY_PURGE


def digest(run: Sequence[str], key: str, in_pieces: bool) -> str:
    data = ("" if in_pieces else " ").join(run).encode(errors="replace")
    return hashlib.blake2b(data, key=bytes.fromhex(key), digest_size=16).hexdigest()


def hint(run: Sequence[str], key: str, in_pieces: bool) -> str:
    # Every other piece is usually a space.
    return _digits(run[: 2 * _HINTED_WORDS - 1 if in_pieces else _HINTED_WORDS], key)


def _digits(run: Sequence[str], key: str) -> str:
    return "".join(" " if word == " " else digest([word], key, False)[0] for word in run)


class Finder:
    """The marks that share a key and a way of cutting text up. Add them all before any search."""

    def __init__(self, key: str, in_pieces: bool) -> None:
        self._key = key
        self._in_pieces = in_pieces
        self._sought: dict[str, list[tuple[Tombstone, Mark, bool]]] = defaultdict(list)
        # By hint, the lengths of the runs that have it.
        self._hinted: dict[str, set[int]] = defaultdict(set)
        self._hint_sizes: set[int] = set()
        # By length, whether a run is tried at every word.
        self._unhinted: dict[int, bool] = defaultdict(bool)
        # Most of a text is tokens, between spaces, that have been seen before.
        self._cut = lru_cache(_REMEMBERED_TOKENS)(self._cut_token)
        self._digits = lru_cache(_REMEMBERED_TOKENS)(self._digits_of)

    def add(self, tombstone: Tombstone, each: Mark, whole: bool) -> None:
        self._sought[each.digest].append((tombstone, each, whole))
        if not each.words or (self._in_pieces and each.words == 1):
            return
        if each.hint:
            self._hinted[each.hint].add(each.words)
            self._hint_sizes.add(len(each.hint))
        else:
            purged = tombstone.mode is DeletionMode.PRIVACY_PURGE
            self._unhinted[each.words] |= purged and each.words <= _UNHINTED_UP_TO_WORDS

    def hits(self, said: list[str]) -> Iterator[Hit]:
        tokens = [self._tokens(sentence) for sentence in said]
        digits = ["".join(map(self._digits, some)) for some in tokens]
        for number, some in enumerate(digits):
            if _HOLDS_ONE in some:
                digits[number] = some.replace(_HOLDS_ONE, "")
                found = (it for token in tokens[number] for it in self._single(token))
                yield from (Hit(*sought, range(number, number + 1)) for sought in found)
        bounds, run = [0, *accumulate(map(len, digits))], list[str]()
        for start, length in self._places("".join(digits), bounds):
            run = run or [*chain.from_iterable(map(self._cut, chain.from_iterable(tokens)))]
            if (end := start + length) > len(run):
                continue
            for sought in self._sought.get(digest(run[start:end], self._key, self._in_pieces), ()):
                spans = range(bisect_right(bounds, start) - 1, bisect_right(bounds, end - 1))
                before = run[max(bounds[spans.start], start - _NEAREST) : start]
                after = run[end : min(bounds[spans.stop], end + _NEAREST)]
                yield Hit(*sought, spans, not (before or after), " ".join(before), " ".join(after))

    def _places(self, digits: str, bounds: list[int]) -> Iterator[tuple[int, int]]:
        """Each start and length at which a mark may be."""
        if len(self._hinted) < len(digits):
            present = [*filter(digits.__contains__, self._hinted)]
        else:
            windows = {digits[at : at + n] for n in self._hint_sizes for at in range(len(digits))}
            present = [*filter(self._hinted.__contains__, windows)]
        for found in present:
            start = -1
            while (start := digits.find(found, start + 1)) >= 0:
                yield from ((start, length) for length in self._hinted[found])
        starts = set(bounds)
        for length, anywhere in self._unhinted.items():
            whole = (start for start in starts if start + length in starts)
            yield from ((start, length) for start in (range(len(digits)) if anywhere else whole))

    def _tokens(self, sentence: str) -> list[str]:
        """Only `words` knows what a bullet is, so a sentence that may open with one stays whole."""
        plain = self._in_pieces or sentence[0].isalpha()
        return sentence.split() if plain else [sentence]

    def _cut_token(self, token: str) -> list[str]:
        if not self._in_pieces:
            return words(token)
        return [*found, " "] if (found := pieces(token)) else []

    def _digits_of(self, token: str) -> str:
        holds_one = self._in_pieces and any(self._single(token))
        return _digits(self._cut(token), self._key) + _HOLDS_ONE * holds_one

    def _single(self, token: str) -> Iterator[tuple[Tombstone, Mark, bool]]:
        for piece in {*self._cut(token), *parts(token)}:
            yield from self._sought.get(digest([piece], self._key, True), ())
