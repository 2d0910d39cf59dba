"""Whether a statement repeats a record, contradicts it, or says something else."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.judge.relation.contradiction import (
    give_other_values,
    nearly_contradict,
    surely_contradict,
)
from pi_memory.judge.relation.copies import same_but_for_wording
from pi_memory.judge.relation.differences import differ_in_reach, differ_in_substance
from pi_memory.judge.relation.words import Word, by_key, choices, content_words, plain
from pi_memory.model.enums import MatchKind
from pi_memory.model.errors import ModelUnavailable
from pi_memory.model.inbox import Match
from pi_memory.text.weights import weights_for

if TYPE_CHECKING:
    from pi_memory.text.embedder import Embedder

KINDS = (MatchKind.NEW, MatchKind.DUPLICATE, MatchKind.CONFLICT)

# Records less similar than this are not read at all.
UNRELATED = 0.25
# Nor are those this far behind the most similar one.
_BEHIND = 0.15
_SMALL_CROWD = 3
# A record with this chance of being a match, or this similar, is named whatever the verdict.
_WORTH_A_LOOK = 0.05
_RESEMBLES = 0.5
# The examples are mostly of this many content words or fewer. Longer rules share more by chance.
_USUAL_WORDS = 4
# The odds of a match at which a person should compare the two.
_DOUBTFUL_ODDS = 0.25
# The chance of a conflict at which the model may confirm what the words nearly show.
_CONFIRMS = 0.95
_NUMBERED = re.compile(r"[a-z]+ #?(\d+)(?::| (?:must|should|is|has|uses|runs|listens|owns) )")
_LEAD_IN_END = re.compile(r": |：")


class Neighbour(Struct, frozen=True):
    """A record near the text. `similarity` is their cosine, or None without a model."""

    id: str
    text: str
    similarity: float | None = None


class Verdict(Struct, frozen=True):
    kind: MatchKind
    # The chance that the two are a duplicate or a conflict.
    related: float
    # Short of the bar of its kind, but likely enough to put before a person.
    doubtful: bool = False
    # Only a sure verdict is acted on. Any other is a question to a person.
    sure: bool = False

    @property
    def shown_as(self) -> MatchKind:
        return MatchKind.DUPLICATE if self.doubtful else self.kind


def closest(text: str, neighbours: Sequence[Neighbour], embedder: Embedder | None) -> Match:
    """The neighbour that the text most surely repeats or contradicts.

    This is for a person to read, so a doubtful match is called a duplicate, which `relate` would
    not do. A match of kind `new` may still name a record, one that the text only resembles.
    """
    nearest = max((near.similarity or 0 for near in neighbours), default=0)
    crowd = [it for it in neighbours if it.similarity is None or it.similarity >= nearest - _BEHIND]
    crowd.sort(key=lambda it: (not _worded_alike(text, it.text), -(it.similarity or 0)))
    # A rule that it surely contradicts matters more than any that it resembles.
    crowd = [it for it in neighbours if _plainly_contradict(text, it.text)][:1] or crowd
    # Each costs a run of the model, and a large store has a full crowd for every text.
    likeliest = crowd if len(crowd) <= _SMALL_CROWD else crowd[:1]
    judged = [(weigh(text, it.text, it.similarity, embedder, len(crowd)), it) for it in likeliest]
    if not judged:
        return Match()
    verdict, near = max(
        judged, key=lambda it: (it[0].sure, it[0].shown_as is not MatchKind.NEW, it[0].related)
    )
    if verdict.related < _WORTH_A_LOOK and (near.similarity or 0) < _RESEMBLES:
        return Match()
    return Match(
        kind=verdict.shown_as,
        record_id=near.id,
        text=near.text,
        similarity=near.similarity,
        doubtful=verdict.doubtful,
        sure=verdict.sure,
    )


def relate(
    new: str, existing: str, similarity: float | None, embedder: Embedder | None
) -> tuple[MatchKind, float]:
    """How `new` relates to `existing`, and the confidence in that from 0 to 1."""
    verdict = weigh(new, existing, similarity, embedder)
    return verdict.kind, 1 - verdict.related if verdict.kind is MatchKind.NEW else verdict.related


def weigh(
    new: str, old: str, similarity: float | None, embedder: Embedder | None, crowd: int = 1
) -> Verdict:
    """`crowd` counts the records that are about this close, of which at most one is the match."""
    if _plainly_contradict(new, old):
        return Verdict(MatchKind.CONFLICT, 1.0, sure=True)
    if same_but_for_wording(new, old):
        return Verdict(MatchKind.DUPLICATE, 1.0, sure=True)
    verdict = _guess(*without_lead_in(new, old), similarity, embedder, crowd)
    if verdict.shown_as is MatchKind.DUPLICATE and differ_in_substance(new, old):
        kind = MatchKind.NEW if verdict.doubtful else MatchKind.CONFLICT
        return Verdict(kind, verdict.related)
    if verdict.shown_as is MatchKind.DUPLICATE and give_other_values(new, old):
        return Verdict(MatchKind.CONFLICT, verdict.related)
    if verdict.kind is MatchKind.DUPLICATE and differ_in_reach(new, old):
        return Verdict(MatchKind.NEW, verdict.related, doubtful=True)
    return replace(verdict, sure=verdict.sure and nearly_contradict(new, old))


def decide(logits: Iterable[float], crowd: int = 1, length: float = 1) -> Verdict:
    """The verdict for the model's scores, which are in the order of KINDS.

    The odds to beat rise with the `crowd`, and with the `length` as a multiple of the usual one.
    """
    odds = dict(zip(KINDS, map(math.exp, logits), strict=True))
    caution = crowd * length**2
    # A missed match leaves a stale rule in force, and a false duplicate costs only a glance.
    # A false conflict costs a question.
    bars = {MatchKind.DUPLICATE: caution / 2.5, MatchKind.CONFLICT: caution**2}
    kind = max(bars, key=odds.__getitem__)
    related = 1 - odds[MatchKind.NEW] / sum(odds.values())
    if odds[kind] > odds[MatchKind.NEW] * bars[kind]:
        confirms = odds[MatchKind.CONFLICT] >= _CONFIRMS * sum(odds.values())
        return Verdict(kind, related, sure=confirms)
    doubtful = related > (1 - related) * _DOUBTFUL_ODDS * math.sqrt(crowd) * length**2
    return Verdict(MatchKind.NEW, related, doubtful)


def by_wording(new: str, existing: str) -> MatchKind:
    """The fallback. It finds only statements that share nearly all of their words."""
    ours, theirs = by_key(new), by_key(existing)
    shared = ours.keys() & theirs.keys()
    added, lost = ([side[key] for key in side if key not in shared] for side in (ours, theirs))
    fewer, more = sorted((len(added), len(lost)))
    opposed = sum(ours[key].denied != theirs[key].denied for key in shared)
    if not fewer and shared and more <= max(1, len(shared) // 2):
        return MatchKind.CONFLICT if opposed * 2 >= len(shared) else MatchKind.DUPLICATE
    # "Use pnpm" and "Use yarn" share no content word.
    one_value = fewer == 1 and more <= 1 + (len(shared) > 1)
    if one_value and not opposed and any(excludes(it, other) for it in added for other in lost):
        return MatchKind.CONFLICT
    ends_differ = more == fewer == 1 and list(ours)[:-1] == list(theirs)[:-1]
    if ends_differ and len(shared) > 1 and not (opposed or added[0].denied or lost[0].denied):
        return MatchKind.CONFLICT
    return MatchKind.NEW


def without_lead_in(new: str, old: str) -> tuple[str, str]:
    """Items of one list share its lead-in ("When releasing: ..."), which makes them look alike."""
    ends = (found.end() for found in _LEAD_IN_END.finditer(new))
    cut = max((end for end in ends if new[:end] == old[:end]), default=0)
    # In "Package manager: pnpm", the lead-in is the subject.
    are_sentences = all(len(content_words(plain(text[cut:]))) > 2 for text in (new, old) if cut)
    return (new[cut:], old[cut:]) if are_sentences else (new, old)


def _evident(new: str, old: str) -> MatchKind | None:
    """What needs no model: the same words with or without a denial, and two numbered things."""
    ours, theirs = content_words(new), content_words(old)
    keys, other_keys = ([word.key for word in words] for words in (ours, theirs))
    if keys and set(keys) == set(other_keys):
        denied, other = ({word.key for word in words if word.denied} for words in (ours, theirs))
        if denied == other and keys == other_keys:
            return MatchKind.DUPLICATE
        swapped = denied - other and other - denied
        if swapped or (denied | other == set(keys) and not (denied and other)):
            return MatchKind.CONFLICT
    numbered, other_numbered = _NUMBERED.match(new), _NUMBERED.match(old)
    if numbered and other_numbered and numbered[1] != other_numbered[1]:
        # "Node 20 is ..." gives a version, and one changed number may be a changed value.
        is_tool = not choices().excludes["rivals"].keys().isdisjoint(keys[:1])
        if not is_tool and keys[2:] != other_keys[2:]:
            return MatchKind.NEW
    return None


def _worded_alike(new: str, old: str) -> bool:
    return (_evident(plain(new), plain(old)) or by_wording(new, old)) is not MatchKind.NEW


def excludes(word: Word, other: Word) -> bool:
    lists = choices().excludes
    listed = any(other.key in lists[name].get(word.key, ()) for name in ("rivals", "opposites"))
    return (listed or (word.number and other.number)) and not (word.denied or other.denied)


def _plainly_contradict(new: str, old: str) -> bool:
    return surely_contradict(new, old) and _evident(plain(new), plain(old)) is not MatchKind.NEW


def _guess(
    new: str, old: str, similarity: float | None, embedder: Embedder | None, crowd: int
) -> Verdict:
    if kind := _evident(plain(new), plain(old)):
        return Verdict(kind, 0.0 if kind is MatchKind.NEW else 1.0)
    if embedder and (weights := weights_for("relation", embedder)):
        if similarity is not None and similarity < UNRELATED:
            return Verdict(MatchKind.NEW, 0.0)
        from pi_memory.judge.relation.features import features, read

        with suppress(ModelUnavailable):
            ours, theirs = read(new, embedder), read(old, embedder)
            if ours.legible and theirs.legible:
                logits = features(ours, theirs) @ weights["features"] + weights["bias"]
                length = math.sqrt(len(ours.words) * len(theirs.words))
                return decide(logits, crowd, max(1, length / _USUAL_WORDS))
    kind = by_wording(new, old)
    return Verdict(kind, 0.0 if kind is MatchKind.NEW else 0.7)
