"""Takes out of a prompt what programs add to it: wrapping elements, and a command's name."""

import re

_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]{0,60})(?:\s[^<>]{0,2000})?(?<!/)>")
_COMMAND = re.compile(r"\A\s*(?:/[\w:.-]+|\$[a-z][\w:-]*)(?:\s+|\Z)")


def without_command(text: str) -> str:
    return _COMMAND.sub("", text)


def outside_elements(text: str, names: str = ".+") -> list[str]:
    """The text around the elements that start a line, or have a name such as programs give them.

    Only those whose name fits the pattern `names` are taken out.
    """
    kept: list[str] = []
    start, inside, depth = 0, "", 0
    tags = [tag for tag in _TAG.finditer(text) if re.fullmatch(names, tag[2])]
    closed = {name for tag in tags if tag[1] for name in (tag[2], tag[0][2:-1])}
    for tag in tags:
        closes, name = tag[1], tag[2]
        if inside:
            # A paste's tags carry an id, so that its text cannot close it.
            if name == inside.split()[0] and (" " not in inside or inside in tag[0]):
                depth += -1 if closes else 1
                start, inside = tag.end(), inside if depth else ""
        elif _is_wrapper(tag, name in closed):
            if closes:
                # Its opening tag was lost when a huge turn was shortened.
                kept.clear()
            else:
                kept.append(text[start : tag.start()])
                marked = re.match(r'<(\S+ id="[^"]+")', tag[0])
                inside, depth = marked[1] if marked and marked[1] in closed else name, 1
            start = tag.end()
    return [*kept, "" if inside else text[start:]]


def _is_wrapper(tag: re.Match[str], is_closed: bool) -> bool:
    text, name = tag.string, tag[2]
    before, after = text[max(0, tag.start() - 9) : tag.start()], text[tag.end() : tag.end() + 2]
    opens_line = not before.rpartition("\n")[2].strip(" \t") or before.rstrip().endswith(">")
    alone = opens_line and after.strip("\\\r")[:1] in ("", "\n")
    if tag[1] or alone:
        return alone
    # "Use <Button> here" and "pass <file-name>" close nothing.
    named = ("_" in name or "-" in name) and not before.endswith("`")
    return (named and opens_line and after[:1] != " ") or ((named or opens_line) and is_closed)
