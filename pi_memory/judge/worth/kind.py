"""What sort of statement a text is, by its words. Cheap enough for a bulk import."""

import re

from pi_memory.model.enums import Kind, RuleType

_HEAD_CHARS = 400
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_TASK_OPENERS = ("todo", "to do:", "fixme", "remind me", "follow up", "next step", "still need to")
_EVENT_VERBS = _words("""migrated decided switched moved released shipped upgraded replaced dropped
    removed renamed fixed adopted chose agreed deployed reverted launched merged""")
_FORBIDS = _words("never don't dont avoid forbidden banned mustn't stop nie niemals nunca jamais")
_OBLIGES = _FORBIDS | _words("""always must should shouldn't shall prefer please ensure immer
    siempre toujours sempre""")
_IMPERATIVES = _words("""add answer ask be build call catch check commit create declare define do
    document favor favour follow format give handle import include install keep leave log make mark
    mock name no only open pass pin place put raise read rebase regenerate remember remove reply
    respond return run set sign skip sort squash start store tag throw treat update use validate
    wrap write""")
_CLAUSE_OPENERS = _words("when whenever before after if for in on to")
_FORBIDS_UNSPACED = ("不要", "禁止", "不得", "不能", "しない", "ないで", "금지", "마세요")
_OBLIGES_UNSPACED = (*_FORBIDS_UNSPACED, "必须", "请", "一律", "必ず", "こと", "ください", "항상")
_TOPICS = (
    (RuleType.TESTING, _words("""test tests testing pytest jest vitest rspec fixture fixtures mock
        mocks coverage e2e playwright cypress""")),
    (RuleType.WORKFLOW, _words("""commit commits committing push pushing merge merging rebase branch
        branches pr prs review release releases deploy deploys deploying ci changelog""")),
    (RuleType.TOOL, _words("""npm pnpm yarn bun pip uv poetry cargo docker eslint prettier biome
        ruff mypy gradle maven terraform kubectl helm makefile cli linter formatter""")),
    (RuleType.ARCHITECTURE, _words("""architecture layer layers service services module modules
        database queue monorepo api backend frontend schema cache""")),
    (RuleType.CONVENTION, _words("""convention naming named names case camelcase indent indentation
        tabs spaces quotes style imports docstrings comments""")),
)  # fmt: skip


def classify(text: str) -> tuple[Kind, RuleType | None]:
    """The kind of a statement, and its rule type where the wording shows one."""
    head = text[:_HEAD_CHARS].lower().replace("’", "'").lstrip("-*#[] \t\n")
    words = _WORD.findall(head)
    present = set(words)
    topic = next((rule for rule, about in _TOPICS if not about.isdisjoint(present)), None)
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
    if not _FORBIDS.isdisjoint(present) or "do not" in head or _has(head, _FORBIDS_UNSPACED):
        return Kind.INSTRUCTION, RuleType.AVOID_PATTERN
    return Kind.INSTRUCTION, topic or RuleType.CONVENTION


def _instructs(head: str, words: list[str], present: set[str]) -> bool:
    if not _OBLIGES.isdisjoint(present) or _has(head, _OBLIGES_UNSPACED):
        return True
    if words and words[0] in _CLAUSE_OPENERS:
        words = _WORD.findall(head.partition(",")[2])
    return bool(words) and words[0] in _IMPERATIVES


def _reports_event(words: list[str]) -> bool:
    verb = words[1:2] if words[:1] in (["we"], ["i"]) else words[:1]
    return not _EVENT_VERBS.isdisjoint(verb) or "yesterday" in words


def _has(head: str, marks: tuple[str, ...]) -> bool:
    return not head.isascii() and any(mark in head for mark in marks)
