"""The slots of pasted configuration and tables. Names stay, so that the turn can still be found."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pi_memory.text.secrets.looks import Look, Name, is_grammar, is_phrase, name_of, rule
from pi_memory.text.secrets.near_names import names_in
from pi_memory.text.secrets.slots import Slot, bare, value_of

_Placed = Iterator[tuple[int, Slot]]


def slots(lines: Sequence[str], pasted: Sequence[bool]) -> _Placed:
    """Each with the number of its line."""
    yield from _settings(lines, pasted)
    if len(lines) > 1:
        yield from _under_a_label(lines)
        yield from _columns(lines)
    for number, line in enumerate(lines):
        yield from ((number, slot) for slot in _row(line))


def _settings(lines: Sequence[str], pasted: Sequence[bool]) -> _Placed:
    found = [rule("config", "assignment").match(line) for line in lines]
    for number, (line, setting) in enumerate(zip(lines, found, strict=True)):
        # Two plain words with a colon between them read as prose, unless indented or in a run.
        in_run = any(found[max(0, number - 1) : number] + found[number + 1 : number + 2])
        in_run = in_run or (line.startswith("  ") and not line.lstrip().startswith("-"))
        if setting and (slot := _setting(setting, pasted[number], in_run)):
            yield number, slot
        if pasted[number] and (account := rule("config", "account_line").match(line)):
            yield number, value_of(account, Look.WORD)
        if pasted[number] or line.lstrip().startswith(("{", "<")):
            for kind in ("element", "member"):
                for each in rule("config", kind).finditer(line):
                    if not rule("config", "reports").fullmatch(each["name"] or ""):
                        yield number, value_of(each, Look.WORD)


def _setting(found: re.Match[str], pasted: bool, in_run: bool) -> Slot | None:
    name, sign, rest = found["name"], found["sign"], found["rest"].rstrip()
    variable = name.isupper() and (sign == "=" or bool(found["verb"]))
    if not (pasted or variable or (in_run and not name.istitle())):
        return None
    secret = name_of(name) > Name.MAYBE and name != "PASS"
    value = rule("config", "whole_value").match(found.string, found.start("rest"))
    if value is None or " " in (value["quoted"] or ""):
        # Several words are a sentence, a command or code, unless the name says otherwise.
        words = (value["quoted"] if value else rest).split()
        if secret and all(word.isalnum() and not is_grammar(word) for word in words):
            return Slot(found.start("rest"), found.start("rest") + len(rest), Look.WORD)
        return value_of(value, Look.JOINED) if value and _is_setting(name, sign) else None
    unquoted = value["bare"] or ""
    is_code = not variable and (
        unquoted.endswith((",", ";", ":")) or rule("config", "in_code", cased=True).match(unquoted)
    )
    if is_code or not (secret or variable or _is_setting(name, sign)):
        return None
    least = Look.COMMON if secret else Look.WORD
    if not secret and sign.startswith(" ") and re.fullmatch(r"[a-z_][a-z_.]*", unquoted):
        # An INI file or an assignment in code, which only a very odd word tells apart.
        if "_" in unquoted or name.startswith(("self.", "this.")):
            return None
        least = Look.JOINED
    return Slot(*value.span("quoted" if value["quoted"] else "bare"), least)


def _is_setting(name: str, sign: str) -> bool:
    return sign.strip() not in ("", ":=") and not rule("config", "reports").fullmatch(name)


def _under_a_label(lines: Sequence[str]) -> _Placed:
    """Values on lines of their own, after a line that ends by announcing them."""
    least = None
    for number, line in enumerate(lines):
        if not line.strip() or line.lstrip().startswith("```"):
            continue
        lone = rule("config", "lone").match(line)
        if least and lone and not line.rstrip().endswith(":"):
            yield number, value_of(lone, least)
            least = max(least, Look.JOINED)
            continue
        end = line[-80:].rstrip(" \t*`\"'")
        names = list(names_in(end))
        least = Look.MIXED if names else None
        if names and names[-1][1] > Name.MAYBE:
            last = not re.search(r"\w|\0", end[names[-1][0].end() :].removesuffix(" is"))
            announces = end.endswith((":", "|", ">", ">-", "|-", "=", "\\", " is"))
            if announces or (last and len(end.split()) <= 3 and "," not in end):
                least = Look.INFLECTED if last or names[-1][1] is Name.PASSWORD else Look.JOINED


def _cells(line: str) -> list[re.Match[str]]:
    if re.search(r"[|│┃║\t]|\S  ", line):
        return list(rule("config", "cell").finditer(line))
    return list(re.finditer(r"(?:^|(?<=[,;]))[^,;]*", line)) if ", " not in line else []


def _columns(lines: Sequence[str]) -> _Placed:
    """The cells under a heading that names a secret or a value."""
    width, columns = 0, dict[int, Look]()
    for number, line in enumerate(lines):
        if line.strip() and not re.search(r"\w|\0", line):
            continue
        cells = _cells(line)
        if len(cells) == width and columns:
            yield from ((number, _cell(cells[at], least)) for at, least in columns.items())
        elif len(cells) < 2 or not columns or "\0" not in line:
            headings = (_heading(cell[0]) for cell in cells) if len(cells) > 1 else ()
            width, columns = len(cells), {at: it for at, it in enumerate(headings) if it}


def _heading(cell: str) -> Look | None:
    title = cell.strip('*`" ')
    if not re.fullmatch(r"[\w -]{2,40}", title):
        return None
    name = name_of(title.lower() if " " in title else title)
    if name > Name.MAYBE or title.lower() == "value":
        return Look.INFLECTED
    return Look.MIXED if name else None


def _row(line: str) -> Iterator[Slot]:
    """The cell after one that names a secret."""
    cells = _cells(line)
    for label, value in pairwise(cells):
        if _heading(label[0]) is Look.INFLECTED and label[0].lower() not in ("value", "pass"):
            slot = _cell(value, Look.WORD)
            # In a row of headings the next cell is a heading too.
            yield slot._replace(least=Look.JOINED) if len(cells) > 2 else slot


def _cell(cell: re.Match[str], least: Look) -> Slot:
    text = cell[0]
    start = cell.start() + len(text) - len(text.lstrip('*`" '))
    if " " in text.strip() and not is_phrase(text.strip('*`" ')):
        return Slot(start, start, least)
    return bare(cell.string, start, cell.end(), least)
