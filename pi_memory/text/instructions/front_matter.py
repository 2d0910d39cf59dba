"""The header of a rule file. Cursor writes bare globs there, which is not valid YAML."""

import re

from msgspec import Struct

_HEADER = re.compile(r"\A\s*---[ \t]*\n(?P<body>(?:.*\n){0,200}?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"([A-Za-z][\w-]*)[ \t]*:(.*)")
# Cursor, Claude Code and Copilot each have their own name for it.
_GLOB_FIELDS = ("globs", "paths", "applyto")
_GLOB = re.compile(r"(?:\{[^{}]{0,500}\}|[^,\n])+")
_EVERYTHING = {"*", "**", "**/*"}


class FrontMatter(Struct, frozen=True):
    # The Markdown after the header, with blank lines in its place so that line numbers hold.
    body: str
    description: str = ""
    globs: tuple[str, ...] = ()
    # Cursor's `alwaysApply` or Windsurf's `always_on`, beside which they ignore the globs.
    always: bool = False
    # Each field as it was written, by its name in lower case.
    fields: dict[str, str] = {}
    # It has globs, even if they match everything or are ignored.
    names_globs: bool = False

    def word(self, name: str) -> str:
        return _word(self.fields.get(name, ""))


def front_matter(text: str) -> FrontMatter:
    """Read the fields line by line, so that one invalid line costs nothing but itself."""
    header = _HEADER.match(text)
    if header:
        lines, end = header["body"], header.end()
    elif unclosed := re.match(r"\s*---[ \t]*\n((?:[a-z][\w-]*:.*\n|[ \t]+\S.*\n)+)", text):
        lines, end = unclosed[1], unclosed.end()
    else:
        return FrontMatter(text)
    fields = _fields(lines)
    if fields is None:
        return FrontMatter(text)
    globs = [glob for name in _GLOB_FIELDS for glob in _globs(fields.get(name, ""))]
    trigger = _word(fields.get("trigger", ""))
    always = _word(fields.get("alwaysapply", "")) == "true" or trigger == "always_on"
    unbounded = always or trigger == "model_decision" or _EVERYTHING.intersection(globs)
    return FrontMatter(
        body="\n" * text.count("\n", 0, end) + text[end:],
        description=" ".join(fields.get("description", "").lstrip(" >|-").split()).strip("\"'"),
        globs=() if unbounded else tuple(dict.fromkeys(globs)),
        always=always,
        fields=fields,
        names_globs=bool(globs),
    )


def _word(value: str) -> str:
    """A value without its comments, quotes or case."""
    return re.sub(r"#.*", "", value).strip().strip("\"'").lower()


def _fields(lines: str) -> dict[str, str] | None:
    """None when this is no header but a ruled line with Markdown under it."""
    fields: dict[str, str] = {}
    name = None
    for line in lines.split("\n"):
        if field := _FIELD.match(line):
            name = field[1].lower()
            fields[name] = field[2]
        elif name:
            fields[name] += f"\n{line}"
        elif line.strip() and not line.startswith("#"):
            return None
    return fields if fields or not lines.strip() else None


def _globs(value: str) -> list[str]:
    value = re.sub(r"(?m)(?:^|[ \t])#.*", "", value).strip()
    if value.startswith("[") and (value.endswith("]") or "]" not in value):
        value = value[1:].removesuffix("]")
    globs = (part.strip().removeprefix("- ").strip("\"' ") for part in _GLOB.findall(value))
    empty = ("", "null", "~", "|", ">")
    return [glob.replace("\\", "/").removeprefix("./") for glob in globs if glob not in empty]
