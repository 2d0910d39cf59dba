"""Whether a file's rules say all that a text does, and mean the same by it.

A sentence can depend on what stands around it: "Don'ts" above, or "Except in CI" after. A text
restates such a sentence only if it has those words too.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pi_memory.model.limits import STATEMENT_CHARS
from pi_memory.text.instructions.rules import Rule, worded
from pi_memory.text.instructions.wording import COLON, claims, key_of, negates
from pi_memory.text.normalise import sentences

_MOST_LABELS = 3
_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|~~.*?~~|^\'.*\'\W*$')
# Fewer characters than this, such as a bare command, mean little without their heading.
_FRAGMENT = 20


class _Sentence(NamedTuple):
    rule: Rule
    # Each of its items, with the lead-in.
    claims: tuple[str, ...]
    # The words around it that bear on its meaning.
    needs: frozenset[str]


class Restating:
    """The rules of one file. `lines` are the file's."""

    def __init__(self, rules: Sequence[Rule], lines: Sequence[str]) -> None:
        self._whole: dict[str, list[Rule]] = defaultdict(list)
        self._by_claim: dict[str, list[_Sentence]] = defaultdict(list)
        # By section, the latest paragraph that speaks of what follows it.
        pointing: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for rule in (it for it in rules if len(it.text) <= STATEMENT_CHARS):
            self._whole[key_of(rule.text)].append(rule)
            line = "".join(lines[rule.line - 1 : rule.line]).lstrip()
            # "Never push" means the same under "Don'ts" as without it.
            forbids = _forbids(rule.text) and not rule.text.startswith(rule.trail[-1:])
            above = (it for it in rule.trail if not (forbids and _forbids(it)))
            frames = [*filter(_frames, above), *pointing[rule.trail]]
            for sentence in () if line.startswith(">") else _sentences(rule, frames):
                for claim in set(sentence.claims):
                    self._by_claim[claim].append(sentence)
            if not _ITEM.match(line) and _points_on(last := sentences(rule.text)[-1]):
                pointing[rule.trail] = [last]

    def has_rule(self, text: str, fits: Callable[[Rule], bool]) -> bool:
        """Whether an import of the file gives this very text."""
        return any(map(fits, self._whole.get(key_of(text), ())))

    def says(self, text: str, heading: str, fits: Callable[[Rule], bool]) -> bool:
        """Whether each sentence of the text is in a rule that `fits`."""
        whole = key_of(f"{heading} {text}")

        def is_said(wanted: tuple[str, ...]) -> bool:
            return any(
                fits(it.rule)
                and _in_order(wanted, it.claims)
                and all(need in whole for need in it.needs)
                and (len(text) >= _FRAGMENT or heading in ("", it.rule.heading))
                for it in self._by_claim.get(wanted[0], ())
            )

        said = [found for sentence in sentences(text) if (found := _claims(sentence))]
        return bool(said) and all(map(is_said, said))


def _sentences(rule: Rule, frames: Sequence[str]) -> Iterator[_Sentence]:
    parts, before = sentences(rule.text), {key_of(it) for it in frames}
    qualifiers = [(n, key_of(it)) for n, it in enumerate(parts) if n and _qualifies(it)]
    quotations = _QUOTATION.findall(rule.text)
    for n, sentence in enumerate(parts):
        within = map(key_of, filter(_qualifies, sentence.split("; ")[1:]))
        needs = frozenset((*before, *within, *(key for at, key in qualifiers if at > n)))
        bare = sentence.strip("\"“”'~.")
        if not sentence.endswith(("?", "？")) and not any(bare in it for it in quotations):
            yield from (_Sentence(rule, _claims(it), needs) for it in _without_labels(sentence))
        *leads, _ = COLON.split(sentence)
        sets_the_scene = _points_on(sentence) or (not leads and worded("framing").match(sentence))
        before.update(map(key_of, [sentence] if sets_the_scene else filter(_frames, leads)))


def _without_labels(sentence: str) -> Iterator[str]:
    """A line "Tools: use pnpm" also says "use pnpm", which "In CI: use pnpm" does not."""
    for _ in range(_MOST_LABELS + 1):
        yield sentence
        label, *rest = COLON.split(sentence, maxsplit=1)
        if not rest or _frames(label) or rest[0].startswith(('"', "“", "'")):
            return
        sentence = rest[0]


def _claims(sentence: str) -> tuple[str, ...]:
    return tuple(claim.lead + claim.item for claim in claims(sentence))


def _in_order(some: Sequence[str], among: Sequence[str]) -> bool:
    rest = iter(among)
    return all(it in rest for it in some)


def _frames(text: str) -> bool:
    return negates(text) or bool(worded("framing").search(text))


def _forbids(text: str) -> bool:
    return bool(worded("forbidding").match(text))


def _points_on(sentence: str) -> bool:
    """Such as "The following is out of date"."""
    return bool(worded("pointing").search(sentence)) and _frames(sentence)


def _qualifies(text: str) -> bool:
    follows_up = worded("follow_up").match(text) and _frames(text)
    return bool(follows_up or worded("qualifying").match(text))
