"""What sort of statement a text is, by its words. Cheap enough for a bulk import."""

import re

from pi_memory.model.enums import Kind, RuleType
from pi_memory.text.word_lists import listed, word_set

_HEAD_CHARS = 400
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")


_TASK_OPENERS = ("todo", "to do:", "fixme", "remind me", "follow up", "next step", "still need to")
_FORBIDS_UNSPACED = ("不要", "禁止", "不得", "不能", "しない", "ないで", "금지", "마세요")
_OBLIGES_UNSPACED = (*_FORBIDS_UNSPACED, "必须", "请", "一律", "必ず", "こと", "ください", "항상")


def classify(text: str) -> tuple[Kind, RuleType | None]:
    """The kind of a statement, and its rule type where the wording shows one."""
    head = text[:_HEAD_CHARS].lower().replace("’", "'").lstrip("-*#[] \t\n")
    words = _WORD.findall(head)
    present = set(words)
    topics = (it for it in listed("worth")["topics"] if word_set("worth", "topics", it) & present)
    topic = next(map(RuleType, topics), None)
    if head.startswith(_TASK_OPENERS):
        return Kind.TASK, None
    if head.startswith(("i prefer", "i like", "i hate", "i want", "i'd rather", "i don't like")):
        return Kind.INSTRUCTION, RuleType.PREFERENCE
    if head.startswith(("no,", "no.", "wrong", "actually")):
        return Kind.INSTRUCTION, RuleType.CORRECTION
    if not _instructs(head, words, present):
        return (Kind.EVENT if _reports_event(words) else Kind.FACT), topic
    if "prefer" in present or "instead of" in head or "rather than" in head:
        return Kind.INSTRUCTION, RuleType.PREFER_PATTERN
    if (
        not _words("forbids").isdisjoint(present)
        or "do not" in head
        or _has(head, _FORBIDS_UNSPACED)
    ):
        return Kind.INSTRUCTION, RuleType.AVOID_PATTERN
    return Kind.INSTRUCTION, topic or RuleType.CONVENTION


def _instructs(head: str, words: list[str], present: set[str]) -> bool:
    if not _words("forbids", "obliges").isdisjoint(present) or _has(head, _OBLIGES_UNSPACED):
        return True
    if words and words[0] in _words("clause_openers"):
        words = _WORD.findall(head.partition(",")[2])
    return bool(words) and words[0] in _words("imperatives")


def _reports_event(words: list[str]) -> bool:
    verb = words[1:2] if words[:1] in (["we"], ["i"]) else words[:1]
    return not _words("event_verbs").isdisjoint(verb) or "yesterday" in words


def _has(head: str, marks: tuple[str, ...]) -> bool:
    return not head.isascii() and any(mark in head for mark in marks)


def _words(*names: str) -> frozenset[str]:
    return word_set("worth", "kind", *names)
