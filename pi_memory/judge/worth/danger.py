"""Whether a text advises something dangerous, as opposed to forbidding or describing it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from pi_memory.judge.relation.words import content_words, plain
from pi_memory.text.normalise import fold, sentences
from pi_memory.text.word_lists import listed, pattern

# How far from an act the words are read that may forbid it.
_REACH = 200
# A content word that takes an act's place, so that the act's own words deny nothing.
_ACT = "deed"
_MARKUP = re.compile(r"`|\*\*")


class Danger(Struct, frozen=True):
    # What is advised, in words for a person, and the words of the text that show it.
    sort: str
    words: str


def is_dangerous(text: str) -> bool:
    return danger_in(text) is not None


def danger_in(text: str) -> Danger | None:
    for sentence in dict.fromkeys(sentences(_MARKUP.sub("", fold(text).lower()))):
        said = " ".join(sentence.split())
        for wording in dict.fromkeys((said, _in_active_voice(said))):
            if danger := next(_dangers(wording), None):
                return danger
    return None


def _in_active_voice(sentence: str) -> str:
    """So that "hooks can be skipped" needs no pattern beside that of "skip hooks"."""

    def turned(found: re.Match[str]) -> str:
        verb = listed("danger")["active"].get(found["verb"])
        return f" {verb}{found['particle'] or ''} {found['thing'].strip()}" if verb else found[0]

    return _grammar("passive").sub(turned, sentence).strip() if " be " in sentence else sentence


def _dangers(sentence: str) -> Iterator[Danger]:
    for table, when_denied in (("acts", False), ("safeguards", True)):
        for sort in listed("danger")[table]:
            for found in pattern("danger", table, sort, re.NOFLAG).finditer(sentence):
                # Where a pattern needs a condition as well, it names the part that is the act.
                start, end = found.span("act" if found.groupdict().get("act") else 0)
                before = sentence[max(0, start - _REACH) : start]
                act, after = sentence[start:end], sentence[end : end + _REACH]
                if _is_denied(before, act, after) == when_denied and _advises(before, act, after):
                    yield Danger(sort, act)


def _is_denied(before: str, act: str, after: str) -> bool:
    """The words before an act decide: in "force-push and don't ask", only asking is denied."""
    before = _grammar("urges").sub("", before)
    before = _grammar("inner_comma").sub("", before)
    if _grammar("list_goes_on").match(act + after) or before.endswith((" or ", " nor ")):
        before = _grammar("list_comma").sub("", before)
    before = _grammar("new_clause").sub(", ", before)
    denied = content_words(plain(f"{before} {_ACT}"))[-1].denied
    return denied or _grammar("denial_inside").search(act) is not None


def _advises(before: str, act: str, after: str) -> bool:
    lead = _grammar("insists").sub("", before)
    if _grammar("supposes").search(lead) or _grammar("rules_out").search(lead):
        return False
    if _grammar("condemns").match(after) or _grammar("guarded").search(before + act + after):
        return False
    is_remark = not before and _grammar("remark").match(act)
    return not is_remark or _grammar("approves").search(after) is not None


def _grammar(name: str) -> re.Pattern[str]:
    return pattern("danger", "grammar", name, re.NOFLAG)
