"""Reads Markdown into the few shapes that carry rules: headings, prose, lists, code and tables."""

import re
import textwrap
from collections.abc import Iterator
from functools import cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from msgspec import Struct

from pi_memory.model.errors import TooLarge
from pi_memory.text.normalise import CJK

# A level of a list takes two.
NESTING = 40

_CODE_SPAN = re.compile(r"(``.{1,1000}?``|`[^`]{1,1000}`)")
_STRONG = re.compile(r"(?<![A-Za-z0-9/*])\*\*(?=[^\s/*])(.{1,1000}?)(?<=[^\s*])\*\*(?![/*])")
_IMAGE = re.compile(r"!\[[^\[\]]{0,200}\]\([^()\s]{0,500}\)")
_LINK = re.compile(r"\[([^\[\]]{0,200})\]\(([^()\s]{0,500})\)")
_ESCAPE = re.compile(r"\\([*_#<>\[\]|])")
_TAG_LINE = re.compile(r"(?m)^[ \t]*(?:</?[A-Za-z][^<>\n]{0,200}>[ \t]*)+$|</?(?:summary|p|b)>")
_CJK_WRAP = re.compile(f"(?<=[{CJK}。、，])\n(?=[{CJK}])")


class Element(Struct, frozen=True):
    """`text` keeps its line breaks. `detail` is a heading's level or the language of code."""

    kind: Literal["heading", "prose", "bullets", "steps", "item", "code", "table"]
    line: int
    text: str = ""
    detail: str = ""
    children: tuple["Element", ...] = ()


def outline(markdown: str, first_line: int = 1, *, html: bool = True) -> list[Element]:
    tokens = _parser(html).parse(markdown)
    # Past its own limit the parser drops text without a word, so stop short of that.
    if deep := next((token for token in tokens if token.level > NESTING and token.map), None):
        raise TooLarge(
            f"Line {(deep.map or [0])[0] + first_line} is nested past the limit of "
            f"{NESTING // 2} lists or {NESTING} quotes. Flatten it."
        )
    return list(_nodes(SyntaxTreeNode(tokens), first_line, html))


@cache
def _parser(html: bool) -> MarkdownIt:
    # Inline text stays as it was written, so the parser's slowest half is not needed.
    parser = MarkdownIt("commonmark", {"html": html, "maxNesting": NESTING + 5})
    return parser.enable("table").disable(["inline", "text_join", "reference"])


def _nodes(parent: SyntaxTreeNode, first_line: int, html: bool) -> Iterator[Element]:
    for node in parent.children:
        line = (node.map or (0, 0))[0] + first_line
        match node.type:
            case "heading":
                yield Element("heading", line, node.children[0].content, node.tag[1:])
            case "paragraph":
                yield Element("prose", line, node.children[0].content)
            case "bullet_list" | "ordered_list" | "list_item":
                children = tuple(_nodes(node, first_line, html))
                if node.type == "list_item":
                    yield Element("item", line, children=children)
                else:
                    yield Element(
                        "steps" if node.tag == "ol" else "bullets", line, children=children
                    )
            case "blockquote":
                yield from _nodes(node, first_line, html)
            case "table":
                yield Element("table", line, children=tuple(_rows(node, first_line)))
            case "html_block":
                yield from outline(_TAG_LINE.sub("", _uncommented(node.content)), line, html=False)
            # Rule files are often pasted with an indent, which Markdown would take for code.
            case "code_block" if html and re.match(r"\s*(?:[-*]|\d+\.) ", node.content):
                yield from outline(textwrap.dedent(node.content), line, html=False)
            case "fence" | "code_block":
                language = node.info.strip().partition(" ")[0].lower()
                yield Element("code", line + (node.type == "fence"), node.content, language)


def _rows(table: SyntaxTreeNode, first_line: int) -> Iterator[Element]:
    """Each row as an item that names its columns."""
    header, *rows = (row for part in table.children for row in part.children)
    names = [cell.children[0].content[:60] for cell in header.children]
    for row in rows:
        cells = zip(names, (cell.children[0].content for cell in row.children), strict=False)
        text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in cells if cell)
        line = (row.map or (0, 0))[0] + first_line
        yield Element("item", line, children=(Element("prose", line, text),))


def _uncommented(text: str) -> str:
    """Without HTML comments, which a reviewer of the rendered file never saw. Lines stay put."""
    return re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text)


def plain(inline: str) -> str:
    """Inline Markdown as one line of text. Code keeps its backticks, and a link its address."""
    parts = _CODE_SPAN.split(" ".join(_CJK_WRAP.sub("", inline).split()))
    # The parser has replaced every NUL, so one can stand in for code while the rest is cleaned.
    code = parts[1::2]
    text = "".join(f"\0{n // 2}\0" if n % 2 else part for n, part in enumerate(parts))
    text = _STRONG.sub(r"\1", _IMAGE.sub("", _uncommented(text)))
    text = _ESCAPE.sub(r"\1", _LINK.sub(_link, re.sub(r"^\[[ xX]\] |^\[![A-Z]+\] ?", "", text)))
    return re.sub(r"\0(\d+)\0", lambda span: code[int(span[1])], " ".join(text.split()))


def _link(link: re.Match[str]) -> str:
    label, address = link.groups()
    return label if address in (label, "") or address[0] == "#" else f"{label} ({address})".strip()


def prose(nodes: list[Element] | tuple[Element, ...]) -> Iterator[Element]:
    """Every paragraph, however deep."""
    for node in nodes:
        if node.kind == "prose":
            yield node
        yield from prose(node.children)
