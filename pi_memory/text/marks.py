"""Recognises forgotten text from keyed hashes alone."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from msgspec import Struct

from pi_memory.model.enums import DeletionMode
from pi_memory.model.scope import Scope
from pi_memory.model.tombstone import Mark, Tombstone
from pi_memory.text.normalise import fold, sentences, words

FORGOTTEN = "[forgotten]"

# A purged statement is also looked for inside longer sentences, when it is long enough not to
# turn up by chance: purging "use pnpm" must not block "never use pnpm".
_INSIDE_FROM_WORDS = 4
_PART_INSIDE_FROM_WORDS = 6
_INSIDE_UP_TO_WORDS = 60
_PART_FROM_WORDS = 3


def mark(text: str, key: str) -> Mark:
    run = [word for sentence in sentences(text) for word in words(sentence)]
    return Mark(_digest(run, bytes.fromhex(key)), len(run))


def part_marks(statements: Iterable[str], sources: Iterable[str], key: str) -> tuple[Mark, ...]:
    """Marks for each statement and each of its sentences, and for each whole source."""
    statements = list(statements)
    parts = [mark(sentence, key) for text in statements for sentence in sentences(text)]
    parts += [mark(source, key) for source in sources]
    wholes = [mark(text, key) for text in statements]
    long_parts = [part for part in parts if part.words >= _PART_FROM_WORDS]
    return tuple(dict.fromkeys(found for found in wholes + long_parts if found.words))


def holds_phrase(text: str, phrase: str) -> bool:
    """Literally, but for case and spacing."""
    return _plain(phrase) in _plain(text)


def spellings(text: str, phrase: str) -> set[str]:
    """The whole words that hold a phrase in this text, such as `ann@acme.io` for `acme`."""
    sought = [word.casefold() for word in words(phrase)]
    runs = (words(part) for part in sentences(text) if sought and holds_phrase(part, phrase))
    windows = (
        " ".join(run[start : start + len(sought)]) for run in runs for start in range(len(run))
    )
    return {window for window in windows if " ".join(sought) in window.casefold()}


class _Sought(Struct, frozen=True):
    tombstone: Tombstone
    whole: bool
    words: int

    @property
    def purged(self) -> bool:
        return self.tombstone.mode is DeletionMode.PRIVACY_PURGE

    @property
    def inside(self) -> bool:
        """Whether it counts in the middle of a sentence."""
        least = _INSIDE_FROM_WORDS if self.whole else _PART_INSIDE_FROM_WORDS
        return self.purged and (self.words >= least or self.tombstone.record_id is None)


_Test = Callable[[_Sought, bool], bool]


class TombstoneIndex:
    """The marks of some tombstones. `phrase` is also looked for literally, while it is known."""

    def __init__(self, tombstones: Iterable[Tombstone], phrase: str | None = None) -> None:
        self.tombstones = list(tombstones)
        self._phrase = _plain(phrase) if phrase else None
        self._sought: dict[str, list[_Sought]] = defaultdict(list)
        self._runs: dict[tuple[bytes, int], bool] = defaultdict(bool)
        self._origins: dict[str | None, list[Tombstone]] = defaultdict(list)
        for tombstone in self.tombstones:
            if tombstone.origin:
                self._origins[tombstone.origin].append(tombstone)
            for whole, marks in ((True, tombstone.marks), (False, tombstone.part_marks)):
                for each in marks:
                    sought = _Sought(tombstone, whole, each.words)
                    self._sought[each.digest].append(sought)
                    slides = sought.purged and each.words <= _INSIDE_UP_TO_WORDS
                    self._runs[bytes.fromhex(tombstone.key), each.words] |= slides

    def blocking(self, text: str, scope: Scope) -> list[Tombstone]:
        """The tombstones that keep this text from becoming a statement in this scope."""

        def blocks(sought: _Sought, aligned: bool) -> bool:
            applies = sought.purged or sought.tombstone.scope.meets(scope)
            return applies and (aligned or sought.inside)

        hits = self._hits(sentences(text), blocks) if self._runs else ()
        return list({sought.tombstone.id: sought.tombstone for sought, _ in hits}.values())

    def of_origin(self, origin: str | None, scope: Scope) -> list[Tombstone]:
        """The tombstones of what came from the same place, however it is worded there now."""
        return [
            tombstone
            for tombstone in self._origins.get(origin, ())
            if tombstone.mode is DeletionMode.PRIVACY_PURGE or tombstone.scope.meets(scope)
        ]

    def scrub(self, text: str) -> str:
        """Replace each sentence that holds any purged words. For notes, turns and evidence."""
        return self._replace(
            text, FORGOTTEN, lambda it, aligned: it.purged and (aligned or it.whole or it.inside)
        )

    def trim(self, text: str) -> str:
        """Drop each sentence that holds a whole purged statement. For other records."""
        return self._replace(
            text, "", lambda it, aligned: it.purged and it.whole and (aligned or it.inside)
        )

    def _replace(self, text: str, substitute: str, test: _Test) -> str:
        if not self._runs and not self._phrase:
            return text
        parts = sentences(text)
        hit = {number for _, numbers in self._hits(parts, test) for number in numbers}
        hit |= self._holding_phrase(parts)
        if not hit:
            return text
        pieces, position = [], 0
        for number, part in enumerate(parts):
            start = text.index(part, position)
            pieces += [text[position:start], substitute if number in hit else part]
            position = start + len(part)
        return re.sub(r"(?<=\S)  +", " ", "".join(pieces)).strip()

    def _holding_phrase(self, parts: list[str]) -> set[int]:
        if not self._phrase:
            return set()
        folded = [_plain(part) for part in parts]
        within = {number for number, part in enumerate(folded) if self._phrase in part}
        rest = " ".join(part for number, part in enumerate(folded) if number not in within)
        return set(range(len(parts))) if self._phrase in rest else within

    def _hits(self, parts: list[str], test: _Test) -> Iterator[tuple[_Sought, set[int]]]:
        """Each sought run that occurs and passes the test, with the sentences that it spans."""
        by_sentence = [words(part) for part in parts]
        run = [word for sentence in by_sentence for word in sentence]
        owner = [number for number, sentence in enumerate(by_sentence) for _ in sentence]
        bounds = {0, *accumulate(len(sentence) for sentence in by_sentence)}
        for (key, length), slides in self._runs.items():
            for start in range(len(run) - length + 1) if slides else bounds:
                aligned = start in bounds and start + length in bounds
                if not (aligned or slides):
                    continue
                for sought in self._sought.get(_digest(run[start : start + length], key), ()):
                    if test(sought, aligned):
                        yield sought, set(owner[start : start + length])


def _plain(text: str) -> str:
    return " ".join(fold(text).casefold().split())


def _digest(run: list[str], key: bytes) -> str:
    data = " ".join(run).encode(errors="replace")
    return hashlib.blake2b(data, key=key, digest_size=16).hexdigest()


def says_something(text: str) -> bool:
    """False for a text of which a purge has left nothing."""
    return bool(text.replace(FORGOTTEN, "").strip())
