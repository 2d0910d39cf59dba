"""One run of a tool, whatever format it came in."""

import re

from msgspec import Struct

from pi_memory.model.wording import count

MOST_BYTES = 32_000_000
MOST_DEPTH = 100
# Colours and cursor moves, and the other controls that neither XML nor JSON allows.
CONTROLS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1bc|[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff]")


def first_line(*messages: str) -> str:
    """Of the first message that says anything. Colours survive in JSON, being escaped."""
    texts = (CONTROLS.sub("", message).strip() for message in messages)
    return next(filter(None, texts), "").partition("\n")[0].strip()


class Problem(Struct, frozen=True, kw_only=True):
    message: str
    is_error: bool = True
    file: str = ""
    # What `file` is relative to, if the report says. It may be another machine's.
    folder: str = ""
    line: int | None = None
    # The rule, error code or test.
    rule: str = ""
    # In a test run, it is no one test's: a file did not load, say.
    of_run: bool = False

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.file and self.line else self.file
        level = "error" if self.is_error else "warning"
        return f"{' '.join(filter(None, (where, level, self.rule)))}: {self.message}"


class ToolRun(Struct, frozen=True, kw_only=True):
    tool: str
    kind: str
    problems: tuple[Problem, ...]
    version: str | None = None
    # How many tests ran, skipped ones aside. None for a tool that runs none.
    tests: int | None = None

    @property
    def failed(self) -> bool:
        """A run of no tests has not shown that any pass."""
        return self.tests == 0 or any(problem.is_error for problem in self.problems)

    def worst_first(self) -> list[Problem]:
        return sorted(self.problems, key=lambda problem: not problem.is_error)

    def tally(self) -> str:
        errors = sum(problem.is_error for problem in self.problems)
        if self.tests is not None:
            return self._tally_of(self.tests, errors)
        if not self.problems:
            return "no problems."
        return f"{count(errors, 'error')} and {count(len(self.problems) - errors, 'warning')}."

    def _tally_of(self, tests: int, errors: int) -> str:
        outside, flaky = sum(it.of_run for it in self.problems), len(self.problems) - errors
        parts = (
            f"{errors - outside:,} of {count(tests, 'test')} failed" if tests else "no test ran",
            flaky and f"{flaky:,} passed only on a retry",
            outside and f"{count(outside, 'error')} outside the tests",
        )
        return f"{'; '.join(part for part in parts if part)}."
