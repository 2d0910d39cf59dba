"""What the TypeScript compiler prints, with or without `--pretty`."""

import re

from pi_memory.model.errors import BadInput
from pi_memory.reflect.analysis.run import Problem, Run

_DIAGNOSTIC = re.compile(r"\b(error|warning)[ \t]+(TS\d{1,9}):[ \t]*(.*)")
_PLACE = re.compile(r"(?:\((\d{1,9}), ?\d{1,9}\):|:(\d{1,9}):\d{1,9}\s+-)$")
_FOUND = re.compile(r"\bFound (\d{1,9}) errors?\b")
_WATCH_RESTART = "File change detected. Starting incremental compilation"
_LONGEST_PATH = 4096


def is_tsc(text: str) -> bool:
    return bool(_DIAGNOSTIC.search(text) or _FOUND.search(text))


def read_tsc(text: str, name: str) -> Run:
    """In watch mode only the last compilation counts."""
    text = text.rpartition(_WATCH_RESTART)[2]
    problems = []
    for line in text.split("\n"):
        if found := _DIAGNOSTIC.search(line):
            before = line[: found.start()].strip()[-_LONGEST_PATH:]
            place = _PLACE.search(before)
            # Otherwise it is a line of source code that the pretty form quotes.
            if place or not before:
                problem = Problem(
                    message=found[3].strip(),
                    is_error=found[1] == "error",
                    file=before[: place.start()] if place else "",
                    line=int(place[1] or place[2]) if place else None,
                    rule=found[2],
                )
                problems.append(problem)
    if not problems and any(int(number) for number in _FOUND.findall(text)):
        raise BadInput(f"{name} counts errors but lists none. Pass the whole of tsc's output.")
    return Run(tool="tsc", kind="typecheck", problems=tuple(problems))
