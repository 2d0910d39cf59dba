"""What the TypeScript compiler prints, with or without `--pretty`."""

import re

from pi_memory.exchange.analysis.run import Problem, ToolRun
from pi_memory.model.errors import BadInput

_DIAGNOSTIC = re.compile(r"\b(error|warning)\s(TS\d{1,9}):\s?(.*)", re.IGNORECASE)
_PLACE = re.compile(r"(?:\((\d{1,9}), ?\d{1,9}\):|:(\d{1,9}):\d{1,9} -)$")
_QUOTED_SOURCE = re.compile(r"\d+ ")
_FOUND = re.compile(r"\bFound (\d{1,9}) errors?\b")
_WATCH_RESTART = "File change detected. Starting incremental compilation"
_LONGEST_PATH = 4096


def is_tsc(text: str) -> bool:
    return bool(_DIAGNOSTIC.search(text) or _FOUND.search(text))


def read_tsc(text: str, name: str) -> ToolRun:
    """In watch mode only the last compilation counts."""
    text = text.rpartition(_WATCH_RESTART)[2]
    lines = [line for raw in text.split("\n") if (line := " ".join(raw.split()))]
    problems = tuple(filter(None, map(_problem, lines)))
    # A clean run prints nothing, so anything unexplained must not pass for one.
    counts = [int(number) for number in _FOUND.findall(text)]
    if not problems and (any(counts) or (not counts and any(it[0] not in ">$" for it in lines))):
        raise BadInput(
            f"{name} lists no tsc error, yet is not the output of a clean run. "
            "Pass the whole of what tsc printed."
        )
    return ToolRun(tool="tsc", kind="typecheck", problems=problems)


def _problem(line: str) -> Problem | None:
    if not (found := _DIAGNOSTIC.search(line)):
        return None
    before = line[: found.start()].strip()[-_LONGEST_PATH:]
    place = _PLACE.search(before)
    if not place and _QUOTED_SOURCE.match(line):
        return None
    return Problem(
        message=found[3],
        is_error=found[1].lower() == "error",
        file=before[: place.start()] if place else "",
        line=int(place[1] or place[2]) if place else None,
        rule=found[2],
    )
