"""JSON as text: with comments, as some settings files have them, or quoted in other text."""

import json
import re
from contextlib import suppress

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_QUOTED = re.compile(r'"((?:[^"\\\n]|\\.)*+)("?)')
_TIGHT = re.compile(r'"[:,]"')
_SPACES = {r"\n": " \n", r"\r": "  ", r"\t": "  ", r"\"": ' "'}
_WINDOWS_PATH = re.compile(r"(?:[A-Za-z]:|\.\.?)\\")


def without_comments(text: str) -> str:
    """Nor trailing commas. Each line keeps its number."""
    text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return _TRAILING_COMMA.sub(r"\1", text)


def unescaped(text: str) -> str:
    """With each JSON string in it as it reads, even one that was cut short."""
    return _QUOTED.sub(_read, text)


def spaced(text: str) -> str:
    """Of the same length, with white space where JSON has escaped it or needs none."""
    if '"' not in text:
        return text
    return _TIGHT.sub('"\n"', _QUOTED.sub(_space, text) if "\\" in text else text)


def _space(quoted: re.Match[str]) -> str:
    if _read(quoted) == quoted[0]:
        return quoted[0]
    return re.sub(r"\\.", lambda escape: _SPACES.get(escape[0], escape[0]), quoted[0])


def _read(quoted: re.Match[str]) -> str:
    if "\\" in quoted[1] and not _WINDOWS_PATH.match(quoted[1]):
        with suppress(ValueError):
            said = json.loads(f'"{quoted[1]}"', strict=False)
            return f'"{said}{quoted[2]}'
    return quoted[0]
