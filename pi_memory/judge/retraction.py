"""Whether a sentence takes a rule back, and whether a given rule is the one that it means."""

from itertools import groupby

from msgspec import Struct

from pi_memory.judge.relation.words import content_words, plain
from pi_memory.judge.support import has, subject_of
from pi_memory.text.normalise import fold
from pi_memory.text.word_lists import listed, pattern

_SENTENCE_CHARS = 400
# Of the terms by which a person names a rule, this share must be in it.
_NAMED_SHARE = 0.6


class Retraction(Struct, frozen=True):
    sentence: str
    about: str
    # It allows its subject, so it can only mean a rule that forbids that.
    allows: bool

    def fit(self, rule: str) -> float:
        """How surely it means this rule, or 0. Among those that fit, the narrowest fits best."""
        named, said = subject_of(self.about), subject_of(rule)
        if not named or len(named & said) < (1 if self.allows else _NAMED_SHARE) * len(named):
            return 0
        # "The tests are fine now" is no word on "never skip tests".
        if self.allows and named.isdisjoint(_forbidden(rule)):
            return 0
        return len(named & said) / len(named) + len(named & said) / len(said) / 10


def retraction_in(sentence: str) -> Retraction | None:
    text = fold(sentence)
    if len(text) > _SENTENCE_CHARS or "?" in text or has("this_once", text):
        return None
    for table in ("retractions", "permissions"):
        for name in listed("witness")[table]:
            found = pattern("witness", table, name).search(text)
            # "Don't forget what I said" says the opposite.
            if found and not has("negation", " ".join(text[: found.start()].split()[-2:])):
                about = pattern("witness", "patterns", "clause_end").split(found["about"])[0]
                return Retraction(sentence, about, table == "permissions")
    return None


def _forbidden(rule: str) -> set[str]:
    """The first telling word of each stretch that a rule denies."""
    text, heads = plain(rule), set[str]()
    for denied, run in groupby(content_words(text), lambda word: word.denied):
        subjects = (subject_of(text[word.start : word.end]) for word in run if denied)
        heads |= next(filter(None, subjects), set())
    return heads
