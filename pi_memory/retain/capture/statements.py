"""Picks out of a prompt the sentences that may hold beyond the task at hand.

Most of what people type is an order for now, a question or a paste, and most corrections settle
one step of one task. So a sentence needs wording that generalises, and is dropped on any doubt.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import dropwhile, islice

from msgspec import Struct

from pi_memory.judge.worth.signals import has_signal, signals_in, word_count
from pi_memory.model.enums import Decision
from pi_memory.model.inbox import Worth
from pi_memory.text.normalise import fold, sentences

# Past this a prompt is mostly a paste, and its author speaks only before it and after it.
_PROMPT_CHARS = 2_000
_PARAGRAPH_CHARS = 600
_SENTENCE_CHARS = 400
_MOST_STATEMENTS = 8
# An objection colours its own sentence and the next two.
_OBJECTION_REACH = 3

_PATTERNS = {
    "fence": r"(?s)(```|~~~).*?(\1|\Z)",
    "pasted_line": r"""^(\ {4}|\t|\s*([>$➜❯│|⎿⏺●+@{}<\[]|\#+\ |//|/\*|--|/[\w:-]+$|at\ \S+\ \(
        |\S+:\d+[:)]|\d{2,4}[-:]\d\d|\w*(error|exception|warning|fatal|hint|traceback)\w*\s?[:(]
        |(?-i:[A-Z]{4,5}\ .*=)|npm\ (err|warn)))|[;{]$|\S\ {4,}\S""",
    "introduces_paste": r"""\b(says?|said|wrote|reads|output|log|logs|error|message|prompt|readme
        |docs?|email|text|file|this|following|translate|summari[sz]e)\b[^.!]{0,40}:$""",
    "persona": r"^\W*you\ are\ (an?|the)\ ",
    "filler": r"""^((ok(ay)?|alright|so|also|and|but|well|hm+|ugh|argh|oh|omf?g|wtf|ffs|dude|btw|fyi
        |please|hey|yes|yeah)\b[,:]?\s+|(no+|nope|nah|wrong|actually|wait|again|stop|nein|non|não
        |нет|不对|不是|いいえ|違う|that'?s\ (wrong|not\ right))\s*[,，、:–—-]+\s*
        |no\ (worries|doubts?|problem|thanks)\b[,.!]*\s*
        |no\s+(?=use\b|we\b|don)|[-*•]\s+|\d{1,2}[.)]\s+)+""",
    "swearing": r"\b(the\ fuck|f+u+c?k+in[g']?|god\s?damn(ed)?|damn|bloody|freaking)\s+",
    "objects": r"""^\W*(no+|nope|nah|wrong|actually|stop|don'?t|do\ not|nein|non|não|нет
        |that'?s\ (wrong|not))\b|^(不对|不是|不要|いいえ|違う)|\b(i\ (already\ )?(told|said)
        |instead\ of|rather\ than|not\ \w+\W*$)|,\s*(not|no|never)\b""",
    "chooses": r"""^(we\ |this\ (repo|project|codebase)\ |you\ should\ )?(use|prefer|write|run|put
        |keep|install|name|indent)s?\b.*(,\s*(not|no|never)|\ instead|\ rather\ than|\ over|\ not)\b
        |^(don'?t|do\ not|stop|quit|avoid)\ (us|add|writ|put|commit|push|mock|edit|touch|modify
        |hard|import|creat|run|call|log|catch|swallow)\w*\ \S
        |^no\ (more\ )?[\w.`-]+(\ [\w.`-]+)?s(!|\ (in|on|for)\ )|^prefer\ |^(不要|别)用""",
    "one_case": r"^\w+\ an?\ ",
    "commands": r"""^\W*(you\ )?(always|never|don'?t|do\ not|from\ (now|here)|going\ forward
        |in\ (the\ )?future|whenever|every\ time|next\ time)\b|\b(must|should)\ (always|never)\b
        |[^\0-\u024f\u2000-\u2bff\U0001f000-\U0001faff]""",
    "elaborates": r"""^(it|they|that|because|otherwise|use|prefer|instead)\b|\binstead\W*$
        |^\S+\ (should|must)\b""",
    "hedged": r"""\b(maybe|perhaps|might|i\ (think|guess|suppose|wonder|believe|mean)|not\ sure
        |seems?|seemed|apparently|probably|let'?s\ see|what\ if)\b""",
    "reports": r"""\b(always|never|ever)\ (\w+ed|was|were|had|got|saw|seen|been|heard|thought|said
        |did|went|knew|felt|fails|crashes|hangs|happens?|returns|shows|finishes|gets|works|loads)\b
        (?<!need)(?<!embed)|\b(i|i'?ve|i'?ll|i'?m|i'?d|it|it'?s|he|she|they|that'?s|you'?re)
        \ (\w+\ )?(always|never|ever)\b(?!\ (want|use|prefer))|\bremember\ (when|how|the\ time)\b
        |^(every\ time|whenever|each\ time)\ (i|it)\b(?!\ (ask|say|tell))""",
    "this_once": r"""\b(for\ now|right\ now|today|tonight|this\ (time|once|session|task|pr|branch)
        |temporar(y|ily)|just\ yet|yet\W*$|for\ the\ moment)\b|暂时|这次|今回|一旦""",
    "this_thing": r"""\b(it|them|this|that|these|those)\b
        (?!\ (repo|repository|project|codebase|team|package|service|app)\b)""",
    "of_the_project": r"""\b(we\ (only\ |don'?t\ |do\ not\ )?(use|keep|run|deploy|follow|prefer
        |write|support|store|decided|chose|agreed|ship|install|pin|target|name|put|indent)
        |(in|for)\ this\ (repo|repository|project|codebase|team)|i\ prefer
        |(this|the|our)\ (repo|repository|project|codebase|team)\ (uses|requires|runs|targets)
        |(our|the)\ (convention|policy|rule)\ is)\b|(^|\s)\#decision\b|^(decision|rule):""",
    "obliges": r"\b(must|mustn'?t|forbidden|not\ allowed|mandatory)\b|必须|禁止",
}


class Remark(Struct, frozen=True):
    """A statement, and the exact words that it was taken from."""

    text: str
    quote: str
    # The user was putting the agent right.
    corrects: bool
    # Its wording alone makes it a rule. Any other has to be judged worth keeping.
    explicit: bool

    def passes(self, worth: Worth) -> bool:
        if self.explicit:
            return worth.decision is not Decision.REJECT
        return worth.decision is Decision.CANDIDATE


def statements_in(prompt: str) -> list[Remark]:
    found: list[Remark] = []
    since_objection = _OBJECTION_REACH
    for paragraph in _own_paragraphs(prompt):
        parts = sentences(paragraph)
        while parts:
            quote = parts.pop(0)
            since_objection = 0 if _has("objects", quote) else since_objection + 1
            objected = since_objection < _OBJECTION_REACH
            text = _tidy(quote)
            if len(text) > _SENTENCE_CHARS or (explicit := _lasts(text, objected)) is None:
                continue
            if parts and _completes(text, following := _tidy(parts[0])):
                text, quote = f"{text} {following}", _span(paragraph, quote, parts.pop(0))
            found.append(Remark(text, quote, objected or _has("objects", text), explicit))
    return found[:_MOST_STATEMENTS]


def objections_in(prompt: str) -> list[Remark]:
    """What a prompt says from its first objection on, whether or not it is meant to last."""
    rest = dropwhile(lambda quote: not _has("objects", quote), own_sentences(prompt))
    return [
        Remark(text, quote, corrects=True, explicit=False)
        for quote in islice(rest, _OBJECTION_REACH)
        if len(quote) <= _SENTENCE_CHARS and word_count(text := _tidy(quote)) >= 2
        if not has_signal(text, "question") and not _has("this_once", text)
    ]


def own_sentences(prompt: str) -> list[str]:
    return [part for paragraph in _own_paragraphs(prompt) for part in sentences(paragraph)]


def _own_paragraphs(prompt: str) -> Iterator[str]:
    """The prose of a prompt, without code, quotations, logs and what it introduces as a paste."""
    if _has("persona", prompt[:40]):
        return
    paragraphs = re.split(r"\n\s*\n", _pattern("fence").sub("\n\n", prompt).strip("\n"))
    if len(prompt) > _PROMPT_CHARS:
        ends = dict.fromkeys((paragraphs[0], paragraphs[-1]))
        paragraphs = [end for end in ends if len(end) <= _PARAGRAPH_CHARS]
    for paragraph in paragraphs:
        own = []
        for line in paragraph.split("\n"):
            if _has("pasted_line", line.rstrip()):
                break
            own.append(line)
            if _has("introduces_paste", line.rstrip()) and "asks_to_keep" not in signals_in(line):
                yield "\n".join(own)
                return
        yield "\n".join(own)


def _lasts(text: str, objected: bool) -> bool | None:
    """True if the wording makes it a rule, False if it may be one, None if it is not."""
    # Most sentences end here, before the costlier search for every signal.
    signs = ("of_the_project", "chooses", "obliges")
    if not (objected or has_signal(text, "standing", "asks_to_keep") or _has_any(signs, text)):
        return None
    signals = signals_in(text)
    if word_count(text) < 2 or "question" in signals or _has("this_once", text):
        return None
    if _has("reports", text) or _has("hedged", text):
        return None
    if "asks_to_keep" in signals:
        return True
    # "Never do that" means nothing in another conversation.
    points = _has("this_thing", " ".join(text.split()[:4]))
    if "standing" in signals or _has("of_the_project", text) or _has("chooses", text):
        if points:
            return False if word_count(text) > 6 else None
        # "Use a map instead of the loop" is an order for now, unless it puts the agent right.
        corrects = _has("chooses", text) and not _has("one_case", text)
        return corrects or _has("commands", text) or _has("of_the_project", text)
    if points or "passing" in signals:
        return None
    general = (
        "obliges" in signals
        or "general" in signals
        or "states_fact" in signals
        or "convention" in signals
    )
    return False if _has("obliges", text) or (objected and general) else None


def _completes(text: str, following: str) -> bool:
    """Whether the next sentence gives the reason for this one, or what to do instead."""
    if len(following) > _SENTENCE_CHARS or not _has("elaborates", following):
        return False
    signals = signals_in(following)
    forbids = text.lower().startswith(("no ", "don", "do not", "never", "stop", "avoid"))
    explains = following.lower().startswith(("because", "otherwise"))
    return (forbids or explains) and not ("question" in signals or "passing" in signals)


def _tidy(sentence: str) -> str:
    return _pattern("filler").sub("", _pattern("swearing").sub("", sentence)).strip()


def _span(paragraph: str, first: str, last: str) -> str:
    start = paragraph.index(first)
    return paragraph[start : paragraph.index(last, start + len(first)) + len(last)]


def _has(name: str, text: str) -> bool:
    return _pattern(name).search(fold(text)) is not None


def _has_any(names: tuple[str, ...], text: str) -> bool:
    return any(_has(name, text) for name in names)


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(_PATTERNS[name], re.VERBOSE | re.IGNORECASE)
