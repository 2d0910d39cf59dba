"""Whether a sentence takes a rule back, and whether a given rule is the one that it means."""

import re
from enum import StrEnum, auto
from itertools import groupby

from msgspec import Struct

from pi_memory.judge.relation.verdict import excludes
from pi_memory.judge.relation.words import by_key, content_words, plain
from pi_memory.judge.support import has, subject_of, without
from pi_memory.text.normalise import fold
from pi_memory.text.word_lists import listed, pattern

_SENTENCE_CHARS = 400
# Of the terms by which a person names a rule, this share must be in it.
_NAMED_SHARE = 0.6
_POLITE = re.compile(r"^\W*(?:can|could) you\b(.*?)\?*$", re.IGNORECASE)


class Way(StrEnum):
    """The tables of wordings in policies/witness.toml."""

    RETRACTIONS = auto()
    ABANDONMENTS = auto()
    PERMISSIONS = auto()


class Retraction(Struct, frozen=True):
    sentence: str
    about: str
    way: Way

    def fit(self, rule: str) -> float:
        """How surely it means this rule, or 0. Among those that fit, the narrowest fits best."""
        named, said = _keys(without("padding", self.about)), _keys(rule)
        shared, forbidden = named & said, _forbidden(rule)
        if len(shared) < _NAMED_SHARE * len(named) or named.isdisjoint(_keys(_core(rule))):
            return 0
        # "Exports are fine now" is no word on "never use default exports".
        lifts = any(2 * len(named & each) > len(each) for each in forbidden)
        if (self.way is Way.PERMISSIONS and not (lifts and named <= said)) or (
            self.way is Way.ABANDONMENTS and any(named & each for each in forbidden)
        ):
            return 0
        return len(shared) / len(named) + len(shared) / len(said) / 10


def retraction_in(sentence: str) -> Retraction | None:
    text = _POLITE.sub(r"\1", fold(sentence))
    if len(text) > _SENTENCE_CHARS or "?" in text or has("this_once", text):
        return None
    for way in Way:
        for name in listed("witness")[way]:
            found = pattern("witness", way, name).search(text)
            # "Don't forget what I said" says the opposite.
            if found and not has("negation", " ".join(text[: found.start()].split()[-2:])):
                about = pattern("witness", "patterns", "clause_end").split(found["about"])[0]
                return Retraction(sentence, about, way)
    return None


def overturns(new: str, rule: str) -> bool:
    """Whether a new rule plainly takes an old one's place, and is no exception to it."""
    new = without("ever_after", new)
    ours, theirs = by_key(new), by_key(rule)
    said, known = _keys(new), _keys(rule)
    added, lost = said - known, {key for key in known - said if not theirs[key].denied}
    if len(added) > 1 or not added <= _keys(_core(new)) or has("limits_within", new):
        return False
    turned = {key for key in said & known if ours[key].denied != theirs[key].denied}
    if turned:
        # What a rule forbids has to be named in full, and with nothing that narrows it.
        lifted = [each for each in _forbidden(rule) if each & turned]
        return not lost and all(each <= said and not added for each in lifted)
    # "Always test the parser" and "Always test the lexer" both hold. Only known rivals do not.
    return len(lost) == 1 and any(excludes(ours[key], theirs[min(lost)]) for key in added)


def _keys(text: str) -> set[str]:
    """The telling words, with one key for "db" and "database"."""
    read = plain(text)
    return {it.key for it in content_words(read) if subject_of(read[it.start : it.end])}


def _core(rule: str) -> str:
    return core if subject_of(core := without("place", rule)) else rule


def _forbidden(rule: str) -> list[set[str]]:
    """The telling words of each stretch that a rule denies."""
    text = plain(without("padding", _core(rule).replace(" and ", " or ")))
    runs = groupby(content_words(text), lambda word: word.denied)
    stretches = (list(run) for denied, run in runs if denied)
    said = (text[run[0].start : run[-1].end] for run in stretches)
    return [_keys(each) for stretch in said for each in re.split(r",| or ", stretch)]
