"""The JSON report of Jest, which Vitest writes too."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from pi_memory.exchange.analysis.run import Problem, ToolRun, first_line

_NOT_RUN = "● Test suite failed to run"


class _Part(Struct, frozen=True, rename="camel"):
    pass


class _Location(_Part, frozen=True):
    line: int | None = None


class _Test(_Part, frozen=True):
    status: str
    title: str = ""
    ancestor_titles: tuple[str, ...] = ()
    failure_messages: tuple[str, ...] | None = None
    location: _Location | None = None
    # Jest counts a test's tries. Vitest keeps the messages of those that failed.
    invocations: int | None = None

    @property
    def outcome(self) -> str:
        return self.status.strip().lower()


class _File(_Part, frozen=True):
    name: str
    assertion_results: tuple[_Test, ...]
    status: str = ""
    message: str | None = None


class _Report(_Part, frozen=True):
    test_results: tuple[_File, ...]
    success: bool | None = None
    # Only Jest has it.
    was_interrupted: bool | None = None


def read_jest(data: Any) -> ToolRun:
    report = msgspec.convert(data, _Report, strict=False)
    tests = [test for file in report.test_results for test in file.assertion_results]
    ran = sum(test.outcome in ("passed", "failed") for test in tests)
    problems = [problem for file in report.test_results for problem in _problems(file)]
    if report.was_interrupted:
        problems.append(Problem(message="The run was interrupted.", of_run=True))
    elif ran and report.success is False and not any(it.is_error for it in problems):
        problems.append(Problem(message="The run failed, though no test did.", of_run=True))
    tool = "vitest" if report.was_interrupted is None else "jest"
    return ToolRun(tool=tool, kind="test", problems=tuple(problems), tests=ran)


def _problems(file: _File) -> Iterator[Problem]:
    failed = False
    for test in file.assertion_results:
        message = first_line(*test.failure_messages or ())
        flaky = test.outcome == "passed" and (message or (test.invocations or 1) > 1)
        if flaky or test.outcome == "failed":
            failed = failed or not flaky
            yield Problem(
                message=f"Passed on a retry. {message}".strip() if flaky else message or "Failed.",
                is_error=not flaky,
                file=file.name,
                line=test.location.line if test.location else None,
                rule=" > ".join(filter(None, (*test.ancestor_titles, test.title))),
            )
    if file.status.strip().lower() == "failed" and not failed:
        message = first_line((file.message or "").replace(_NOT_RUN, ""))
        yield Problem(
            message=message or "It failed outside its tests.", file=file.name, of_run=True
        )
