"""Cuts an outline into rules: statements that still mean the same when read on their own.

"Never run:" and the bullet under it are one rule, and the bullet alone would say the opposite.
So a lead-in travels with what it introduces, and a follow-up stays with what it follows.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from msgspec import Struct

from pi_memory.text.instructions.outline import Element, plain
from pi_memory.text.normalise import CJK, sentences
from pi_memory.text.word_lists import pattern

# Pieces are joined up to this length, and a paragraph is cut between sentences past twice that.
_WHOLE = 500
_LEAD = 300
# "Instead: ..." and "Why: ..." say nothing alone, so they may make a rule longer.
_ATTACHED = 1500
_TEMPLATE = 200
_HEADING = 200

_SHELLS = {"sh", "bash", "zsh", "shell", "console", "fish", "powershell", "pwsh", "cmd", ""}
_TEMPLATES = {"text", "txt", "plaintext", "plain", "markdown", "md", "git", "gitcommit", ""}
# Listings of folders and diagrams are plain text too.
_DRAWING = re.compile(r"(?m)[`\u2190-\u21ff\u2500-\u25ff]|/$|\S +# ")
_FILE_NAME = re.compile(r"(?i)[\w.-]+\.mdc?")
_CJK = re.compile(f"[{CJK}]")


class Rule(Struct, frozen=True):
    text: str
    line: int
    heading: str = ""
    # What the Markdown export lists under a rule, by the field that it fills.
    details: dict[str, tuple[str, ...]] = {}
    # Every heading above it. `heading` has the last two.
    trail: tuple[str, ...] = ()


def rules(nodes: Sequence[Element]) -> list[Rule]:
    found: list[Rule] = []
    for trail, body in _sections(nodes):
        heading = " > ".join(trail[-2:])[-_HEADING:]
        for rule in _blocks(list(_one_rule_a_line(body))):
            if _width(rule.text) >= 4 and not worded("about_the_file").match(rule.text):
                needs_heading = trail and _needs_heading(rule.text, trail[-1])
                text = f"{_opened(trail[-1])} {rule.text}" if needs_heading else rule.text
                found.append(Rule(text, rule.line, heading, trail=tuple(trail)))
    return found


def _needs_heading(text: str, heading: str) -> bool:
    """A bare command says nothing without its heading, and a bullet under "Never" misleads."""
    is_bare = re.fullmatch(r"`[^`]+`(?:(?:,| /) `[^`]+`)*", text)
    return bool(
        is_bare or (worded("forbidding").search(heading) and not worded("forbidding").search(text))
    )


def _sections(nodes: Sequence[Element]) -> Iterator[tuple[list[str], list[Element]]]:
    """Each run of content with the headings above it. A title counts only for its own text."""
    has_title = sum(node.kind == "heading" and node.detail == "1" for node in nodes) == 1
    trail: dict[int, str] = {}
    for is_heading, run in groupby(nodes, lambda node: node.kind == "heading"):
        if not is_heading:
            titled = (
                has_title and len(trail) > 1 and not worded("forbidding").search(trail.get(1, ""))
            )
            names = [name for level, name in trail.items() if not (titled and level == 1)]
            yield [name for name in names if name and not _FILE_NAME.fullmatch(name)], list(run)
            continue
        for node in run:
            trail = {level: name for level, name in trail.items() if level < int(node.detail)}
            trail[int(node.detail)] = plain(node.text)[:_HEADING]


def _one_rule_a_line(nodes: list[Element]) -> Iterator[Element]:
    """Older rule files have a rule on each line, with no bullet and no blank line between."""
    for node in nodes:
        lines = [line.strip() for line in node.text.split("\n")] if node.kind == "prose" else []
        if len(lines) > 1 and all(
            line[:1] == "@" or line.endswith("。") or (line[:1].isupper() and _is_closed(line))
            for line in lines
        ):
            yield from (Element("prose", node.line + n, line) for n, line in enumerate(lines))
        else:
            yield node


def _is_closed(line: str) -> bool:
    return line.endswith((".", "!", ":")) or (
        len(line) < 70 and bool(worded("directive").match(line))
    )


def _blocks(nodes: Sequence[Element], *, in_item: bool = False) -> list[Rule]:
    """The rules in a run of blocks. A paragraph takes the list, table or code that it leads to."""
    found: list[Rule] = []
    lead: Rule | None = None
    nodes = list(_whole_lists(nodes))
    for node, following in zip_longest(nodes, nodes[1:]):
        if node.kind in ("prose", "heading"):
            rule = Rule(plain(node.text), node.line)
            if lead:
                rule = Rule(f"{_opened(lead.text)} {rule.text}", lead.line)
            if rule.text and following and _leads_to(following, node, rule, in_item):
                lead = rule
                continue
            is_empty = worded("nothing_to_keep").match(rule.text) or _is_contents_entry(node.text)
            new = [] if is_empty else _alone(rule) if rule.text[-1] in ":：" else _cut(rule)
        else:
            new = _code(node, lead) if node.kind == "code" else _list(node, lead)
        follows = len(new) == 1 or any(worded("attached").match(it.text) for it in new[:1])
        found[-1:] = _with_follow_ups(found[-1:] + new) if follows else found[-1:] + new
        lead = None
    return found


def _whole_lists(nodes: Sequence[Element]) -> Iterator[Element]:
    """Markdown starts a new list where the bullet changes, which would part it from its lead-in."""
    for is_list, run in groupby(nodes, lambda node: node.kind == "bullets"):
        first, *more = run
        if is_list:
            items = tuple(item for it in (first, *more) for item in it.children)
            yield Element("bullets", first.line, children=items)
        else:
            yield from (first, *more)


def _leads_to(following: Element, node: Element, rule: Rule, in_item: bool) -> bool:
    if following.kind in ("prose", "heading"):
        is_label = rule.text[-1] in ":：" or bool(re.fullmatch(r"\*\*[^*]+\*\*", node.text))
        return is_label and _is_lead_in(rule.text) and len(rule.text) <= 100
    is_template = following.kind == "code" and _template(following) and not _commands(following)
    return in_item or _is_lead_in(rule.text) or _are_names(following) or bool(is_template)


def _is_lead_in(text: str) -> bool:
    is_label = 0 < _width(text) <= 80 and not re.search(r"[.!?。！？`][\"”」]?$", text)
    return text.endswith((":", "：")) or is_label


def _are_names(node: Element) -> bool:
    """Whether a list holds nothing but paths or names."""
    texts = [part.text for item in node.children for part in item.children]
    return node.kind == "bullets" and all(re.fullmatch(r"[!-~]+", text) for text in texts)


def _is_contents_entry(inline: str) -> bool:
    return bool(re.fullmatch(r"\[[^\]]*\]\(#[^)]*\)", inline))


def _list(node: Element, lead: Rule | None) -> list[Rule]:
    items = [rule for item in node.children for rule in _blocks(item.children, in_item=True)]
    if node.kind == "table" or not items:
        return _under(lead, items)
    are_fragments = not any(
        worded("directive").search(item.text) or _width(item.text) > 100 or item.text[-1:] in ".。"
        for item in items
    )
    if lead is None:
        is_one_list = are_fragments and len(items) > 3 and all(_width(i.text) < 25 for i in items)
        whole = Rule("; ".join(item.text for item in items), node.line)
        return [whole] if is_one_list and len(whole.text) <= _WHOLE else _with_follow_ups(items)
    if node.kind == "steps":
        return _joined(lead, [Rule(f"({n}) {i.text}", i.line) for n, i in enumerate(items, 1)], " ")
    if _are_names(node):
        return _joined(lead, items, ", ")
    if not _is_lead_in(lead.text):
        return _joined(lead, [Rule(_closed(item.text), item.line) for item in items], " ")
    return _joined(lead, items, "; ") if are_fragments else _under(lead, _with_follow_ups(items))


def _code(node: Element, lead: Rule | None) -> list[Rule]:
    """Commands are rules. Other code is an example: kept only when short and asked for."""
    if node.detail in _SHELLS and (commands := _commands(node)):
        in_order = all(re.match(r"\d\. ", command.text) for command in commands)
        if lead and (len(commands) < 4 or in_order):
            return _joined(lead, commands, "; ")
        if lead:
            return _under(lead, commands) if _width(lead.text) <= 60 else _alone(lead) + commands
        return [Rule("; ".join(c.text for c in commands), node.line)] if in_order else commands
    template = _template(node)
    if lead is None:
        return template
    if worded("nothing_to_keep").match(lead.text):
        return []
    code = " ".join(node.text.split())
    if 0 < len(code) <= 160 and lead.text[-1] in ":：" and not re.search(r"//|# |`", code):
        return _joined(lead, [Rule(f"`{code}`", node.line)], "")
    return _joined(lead, template, "") if template else _alone(lead)


def _template(node: Element) -> list[Rule]:
    """A short form to fill in, such as a commit message's, with a span of code for each line."""
    lines = [" ".join(line.split()) for line in node.text.split("\n") if line.strip()]
    is_short = lines and sum(map(len, lines)) <= _TEMPLATE and len(lines) <= 6
    is_text = node.detail in _TEMPLATES or (len(lines) == 1 and node.detail in _SHELLS)
    is_quotation = re.fullmatch(r"[^<\[{(]*[.。]\s*", node.text)
    if not (is_short and is_text) or is_quotation or _DRAWING.search(node.text):
        return []
    return [Rule(" / ".join(f"`{line}`" for line in lines), node.line)]


def _commands(node: Element) -> list[Rule]:
    """Each group of commands, under the comment that says what it is for."""
    if re.search("[├└│]" if node.detail else r"(?m)[├└│{}]|^[^a-z#$.\n]|^\w+[(:]", node.text):
        return []
    groups: list[tuple[int, list[str], list[str]]] = []
    is_open = False
    for n, line in enumerate(map(str.strip, node.text.split("\n"))):
        if not line or line.startswith("#!"):
            is_open = False
            continue
        if not is_open or (line[0] == "#" and groups[-1][2]):
            groups.append((node.line + n, [], []))
        is_open = True
        _, comments, lines = groups[-1]
        (comments if line[0] == "#" else lines).append(line.removeprefix("$ "))
    found = []
    for number, comments, lines in groups:
        purpose = " ".join(comment.lstrip("# ") for comment in comments).rstrip(".:")
        commands = ", ".join(map(_command, "\n".join(lines).replace("\\\n", " ").split("\n")))
        if lines:
            found.append(Rule(f"{purpose}: {commands}" if purpose else commands, number))
    return found


def _command(line: str) -> str:
    command, _, comment = " ".join(line.split()).partition(" # ")
    if command.count('"') % 2 or command.count("'") % 2:
        return f"`{line}`"
    return f"`{command}` ({comment})" if comment else f"`{command}`"


def _joined(lead: Rule, parts: list[Rule], separator: str) -> list[Rule]:
    """One rule for a lead-in and all its parts, unless that would be too long to recall."""
    body = separator.join(part.text for part in parts)
    if len(lead.text) + len(body) > 2 * _WHOLE:
        return _under(lead, parts)
    opening = _opened(lead.text) if _is_lead_in(lead.text) else _closed(lead.text)
    return [Rule(f"{opening} {body}", lead.line)]


def _under(lead: Rule | None, parts: list[Rule]) -> list[Rule]:
    """A rule for each part, each beginning with the lead-in's last sentence."""
    if lead is None:
        return parts
    if not parts:
        return _alone(lead)
    last = sentences(lead.text)[-1]
    if _width(lead.text) <= 80 or len(last) < 8:
        last = lead.text
    before = lead.text[: lead.text.rindex(last)].strip()
    found = _cut(Rule(before, lead.line)) if before else []
    if len(last) > _LEAD:
        found.append(Rule(last, lead.line))
        last = f"…{last[-_LEAD:].partition(' ')[2] or last[-_LEAD:]}"
    return found + [Rule(f"{_opened(last)} {part.text}", part.line) for part in parts]


def _alone(lead: Rule) -> list[Rule]:
    """A lead-in whose example was left out, if it says something by itself."""
    text = lead.text.rstrip(":： ")
    points_on = re.search(r"(?i)(?:following|follows|this|these \w+|below|example|如下)$", text)
    if points_on and len(said := sentences(text)) > 1:
        return _cut(Rule(" ".join(said[:-1]), lead.line))
    if not points_on and (worded("directive").search(text) or _width(text) >= 40):
        return _cut(Rule(text, lead.line))
    return []


def _with_follow_ups(found: list[Rule]) -> list[Rule]:
    joined: list[Rule] = []
    for rule in found:
        is_attached = worded("attached").match(rule.text)
        room = _ATTACHED if is_attached else _WHOLE if worded("follow_up").match(rule.text) else 0
        if joined and len(joined[-1].text + rule.text) <= room:
            joined[-1] = Rule(f"{_closed(joined[-1].text)} {rule.text}", joined[-1].line)
        else:
            joined.append(rule)
    return joined


def _cut(rule: Rule) -> list[Rule]:
    if len(rule.text) <= 2 * _WHOLE:
        return [rule]
    pieces = [""]
    for sentence in sentences(rule.text):
        if len(pieces[-1]) >= (2 * _WHOLE if worded("follow_up").match(sentence) else _WHOLE):
            pieces.append("")
        pieces[-1] = f"{pieces[-1]} {sentence}".strip()
    return [Rule(piece, rule.line) for piece in pieces]


def _opened(text: str) -> str:
    return text if text.endswith((":", "：", ".", "。")) else f"{text}:"


def _closed(text: str) -> str:
    if text.endswith((".", "!", "?", ":", "。", "！", "？", "：")):
        return text
    return f"{text}。" if _CJK.match(text[-1:]) else f"{text}."


def _width(text: str) -> int:
    """Length on a screen, which also evens out how much a character says."""
    return len(text) + len(_CJK.findall(text))


def worded(name: str) -> re.Pattern[str]:
    """A pattern from policies/instructions.toml."""
    return pattern("instructions", "patterns", name, re.NOFLAG)
