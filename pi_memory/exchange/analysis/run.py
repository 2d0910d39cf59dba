"""One run of a tool, whatever format it came in."""

from msgspec import Struct

from pi_memory.model.wording import count

MOST_BYTES = 32_000_000
MOST_DEPTH = 100


class Problem(Struct, frozen=True, kw_only=True):
    message: str
    is_error: bool = True
    file: str = ""
    line: int | None = None
    # The rule, error code or test.
    rule: str = ""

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
        return any(problem.is_error for problem in self.problems)

    def worst_first(self) -> list[Problem]:
        return sorted(self.problems, key=lambda problem: not problem.is_error)

    def tally(self) -> str:
        errors = sum(problem.is_error for problem in self.problems)
        if self.tests is not None:
            return f"{errors:,} of {count(self.tests, 'test')} failed."
        if not self.problems:
            return "no problems."
        return f"{count(errors, 'error')} and {count(len(self.problems) - errors, 'warning')}."
