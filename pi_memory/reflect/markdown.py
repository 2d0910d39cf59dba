"""Writes an outline as Markdown in which stored text stays text."""

import re

from pi_memory.reflect.report import Item, Outline

# Controls could drive a terminal that shows the file, and the rest reorder what a reader sees.
_UNSAFE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_CODE_SPAN = re.compile(r"((?<!`)`[^`]+`(?!`))")
_MARKUP = re.compile(r"[\\`*\[\]<>&|~#$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([-+=.)])")


def one_line(text: str) -> str:
    return _UNSAFE.sub("\ufffd", " ".join(text.split()))


def escape(text: str) -> str:
    """Code spans are kept, since they hold nothing but text. All other markup is disarmed."""
    parts = _CODE_SPAN.split(one_line(text))
    parts[::2] = (_MARKUP.sub(r"\\\g<0>", part) for part in parts[::2])
    return _BLOCK_START.sub(r"\1\\\2", "".join(parts))


def code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{one_line(text)}{pad}{fence}"


def markdown(outline: Outline) -> str:
    blocks = [f"# {escape(outline.title)}", escape(outline.summary)]
    for section in outline.sections:
        items = "\n".join(map(_item, section.items))
        blocks += [f"## {escape(section.heading)}", escape(section.advice), items]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _item(item: Item) -> str:
    lines = [" ".join(filter(None, (item.id and code(item.id), escape(item.text))))]
    lines += map(escape, item.details)
    if item.command:
        lines.append(code(item.command))
    return "- " + "\n  - ".join(lines)
