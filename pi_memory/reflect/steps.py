"""Tells ordered actions from descriptions and rules, by their wording and their Markdown alone."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from pi_memory.text.instructions.outline import Element, plain
from pi_memory.text.instructions.rules import rules
from pi_memory.text.normalise import sentences
from pi_memory.text.word_lists import pattern, word_set

# Somebody who numbers two steps means a procedure. "Do this, then that" is only a rule.
FEWEST_NUMBERED = 2
FEWEST_IN_PROSE = 3
# A real list often has a remark or a template among its steps.
_SHARE_OF_ACTIONS = 2 / 3
_END_OF_FILE = 10**9

_CODE = re.compile(r"`[^`]*`")
# With a space in it, since a list of names in backticks is no list of commands.
_COMMAND = re.compile(r"`[a-z./][^`\s]* [^`]+`(?: \(.*\))?\.?")
_NUMBER = re.compile(r"(?i)(?<![^\s：])(?:step (\d{1,2})\b[:.)]?|\(?(\d{1,2})[.)])(?=\s)")
_LABEL = re.compile(r"[^:：]{1,100}?(?:: |：| [-–—] )")
_ARROW = re.compile(r"\s(?:->|→)\s")
_BETWEEN_STEPS = " ,;:，、；：\n"


class Action(Struct, frozen=True):
    text: str
    details: tuple[str, ...] = ()
    # Where a file has it. `end` is the first line after it.
    line: int = 0
    end: int = 0
    # The file shows code for it, which no record holds.
    has_example: bool = False


class Steps(Struct, frozen=True):
    title: str
    actions: tuple[Action, ...]


def in_outline(nodes: Sequence[Element]) -> Iterator[Steps]:
    """The numbered lists and runs of numbered headings that are procedures."""
    trail: dict[int, str] = {}
    for at, (node, end) in enumerate(_with_ends(nodes, _END_OF_FILE)):
        if node.kind == "heading":
            trail = {level: name for level, name in trail.items() if level < int(node.detail)}
            if number_of(plain(node.text))[:2] == ("", 1):
                lead = "Steps" if plain(node.text).lower().startswith("step") else ""
                yield from judged(lead, [*trail.values()], [*_under_headings(nodes[at:])])
            trail[int(node.detail)] = plain(node.text)
        else:
            yield from _in_list(node, nodes[at - 1] if at else None, end, [*trail.values()])


def in_text(text: str, headings: Sequence[str]) -> Iterator[Steps]:
    """The procedure that one statement spells out, with numbers, arrows or words like "then"."""
    prose = _without_code(text)
    numbers: list[re.Match[str]] = []
    for found in _NUMBER.finditer(prose):
        if int(found[1] or found[2]) == len(numbers) + 1:
            numbers.append(found)
    if len(numbers) >= FEWEST_NUMBERED:
        yield from judged(text[: numbers[0].start()], headings, _cut(text, numbers))
        return
    later = [*worded("later").finditer(prose)] or [*_ARROW.finditer(prose)]
    if len(later) >= FEWEST_IN_PROSE - 1:
        lead, first = opening(text[: later[0].start()])
        actions = [Action(first), *_cut(text, later)]
        if all(is_action(action.text) for action in actions):
            yield from judged(lead, headings, actions, in_order=True)


def judged(
    lead: str, headings: Sequence[str], actions: Sequence[Action], *, in_order: bool = False
) -> Iterator[Steps]:
    """The actions under their title, or nothing. Numbers prove no order: rules get them too."""
    lead = (sentences(lead) or [""])[-1].strip(_BETWEEN_STEPS + ".")
    heading = headings[-1] if headings else ""
    doing = [any(map(is_action, (it.text, *it.details))) for it in actions]
    if len(actions) < FEWEST_NUMBERED or sum(doing) < _SHARE_OF_ACTIONS * len(actions):
        return
    if not doing[0] or any(worded("prohibition").search(it.text) for it in actions):
        return
    # The lead-in is nearer to the list, so it has the last word.
    for label in map(_without_code, (lead, heading)):
        if worded("unordered").search(label) and not in_order:
            return
        if worded("job").search(label) or worded("ordered").search(label):
            break
    else:
        if not (in_order or any(worded("placed").search(it.text) for it in actions)):
            return
    yield Steps(_title(lead, headings, actions[0].text), tuple(actions))


def is_action(text: str) -> bool:
    """Whether it tells the reader to do something, at once or after a label such as a file name."""
    prose = _without_code(text)
    if worded("listing").match(prose):
        return False
    label = _LABEL.match(prose)
    starts = (0, label.end()) if label else (0,)
    return bool(_COMMAND.fullmatch(text)) or any(_opens_with_action(prose[at:]) for at in starts)


def number_of(text: str) -> tuple[str, int, str]:
    """What stands before a step's number, the number, and the step. 0 if it has no number."""
    if found := _NUMBER.search(_without_code(text)):
        before, after = text[: found.start()], text[found.end() :]
        return before.strip(), int(found[1] or found[2]), after.strip()
    return "", 0, text


def opening(text: str) -> tuple[str, str]:
    """The words that name the job, as "To release," does, and the first step after them."""
    prose = _without_code(text)
    first = worded("first").search(prose)
    if first and is_action(text[first.end() :]):
        return text[: first.start()], text[first.end() :].strip(_BETWEEN_STEPS)
    comma = re.match(r"[^,]{1,100}, ", prose) if worded("job").search(prose) else None
    at = found.end() if (found := _LABEL.match(prose) or comma) else 0
    return text[:at], text[at:].strip(_BETWEEN_STEPS)


def worded(name: str) -> re.Pattern[str]:
    """A pattern from policies/procedures.toml."""
    return pattern("procedures", "patterns", name)


def _opens_with_action(prose: str) -> bool:
    rest = worded("preamble").sub("", prose, count=1)
    verb = re.match(r"[A-Za-z-]+(?=[ ,;]|\.?$)", rest)
    if verb and verb[0].lower() in word_set("procedures", "verbs", "action"):
        return not worded("description").search(rest)
    return bool(worded("cjk_action").search(rest))


def _without_code(text: str) -> str:
    """Of the same length, so that a place in it is a place in the text."""
    return _CODE.sub(lambda code: f"`{'_' * (len(code[0]) - 2)}`", text)


def _cut(text: str, marks: Sequence[re.Match[str]]) -> list[Action]:
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    pieces = (text[mark.end() : end] for mark, end in zip(marks, ends, strict=True))
    return [Action(piece.strip(_BETWEEN_STEPS)) for piece in pieces]


def _with_ends(nodes: Sequence[Element], end: int) -> Iterator[tuple[Element, int]]:
    return ((a, b.line) for a, b in pairwise([*nodes, Element("prose", end)]))


def _in_list(node: Element, before: Element | None, end: int, trail: list[str]) -> Iterator[Steps]:
    """A list within a step is part of that step."""
    if node.kind == "steps":
        lead = plain(before.text) if before and before.kind == "prose" else ""
        actions = [_item(item, stop) for item, stop in _with_ends(node.children, end)]
        if found := [*judged(lead, trail, actions)]:
            yield from found
            return
    for at, (child, stop) in enumerate(_with_ends(node.children, end)):
        yield from _in_list(child, node.children[at - 1] if at else None, stop, trail)


def _item(item: Element, end: int) -> Action:
    if item.children and item.children[0].kind == "prose":
        return _action(plain(item.children[0].text), item.children[1:], item.line, end)
    return _action("", item.children, item.line, end)


def _under_headings(nodes: Sequence[Element]) -> Iterator[Action]:
    """From a heading with the number 1, for as long as those of its level count on."""
    level = int(nodes[0].detail)
    starts = [n for n, it in enumerate(nodes) if it.kind == "heading" and int(it.detail) <= level]
    for expected, (start, stop) in enumerate(pairwise([*starts, len(nodes)]), 1):
        before, number, name = number_of(plain(nodes[start].text))
        if before or number != expected:
            return
        end = nodes[stop].line if stop < len(nodes) else _END_OF_FILE
        yield _action(name, nodes[start + 1 : stop], nodes[start].line, end)


def _action(text: str, body: Sequence[Element], line: int, end: int) -> Action:
    details = [rule.text for rule in rules(body)]
    has_example = any(node.kind == "code" and not rules([node]) for node in body)
    if not text and details:
        text = details.pop(0)
    return Action(text, tuple(details), line, end, has_example)


def _title(lead: str, headings: Sequence[str], first_step: str) -> str:
    *above, heading = headings or [""]
    if lead and worded("job").search(lead) and not worded("job").search(heading):
        return lead
    if above and worded("bare").search(heading):
        return above[-1] if heading.lower() == "steps" else f"{above[-1]}: {heading}"
    return heading or lead or first_step.rstrip(".")
