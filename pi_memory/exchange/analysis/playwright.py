"""The output of `playwright test --reporter=json`."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct, field

from pi_memory.exchange.analysis.run import Problem, ToolRun, first_line


class _Part(Struct, frozen=True, rename="camel"):
    pass


class _Location(_Part, frozen=True):
    file: str = ""
    line: int | None = None


class _Error(_Part, frozen=True):
    message: str | None = None
    # What was thrown, if that was no Error.
    value: str | None = None
    location: _Location | None = None

    @property
    def text(self) -> str:
        return first_line(self.message or "", self.value or "")


class _Try(_Part, frozen=True):
    status: str | None = None
    error: _Error | None = None
    errors: tuple[_Error, ...] = ()


class _Test(_Part, frozen=True):
    # Over all its tries: expected, unexpected, flaky or skipped.
    status: str
    project_name: str = ""
    results: tuple[_Try, ...] = ()

    @property
    def outcome(self) -> str:
        return self.status.strip().lower()


class _Spec(_Part, frozen=True):
    tests: tuple[_Test, ...]
    title: str = ""
    file: str = ""
    line: int | None = None


class _Suite(_Part, frozen=True):
    title: str = ""
    specs: tuple[_Spec, ...] = ()
    suites: "tuple[_Suite, ...]" = ()


class _Config(_Part, frozen=True):
    root_dir: str = ""
    version: str | None = None


class _Report(_Part, frozen=True):
    suites: tuple[_Suite, ...]
    config: _Config = field(default_factory=_Config)
    errors: tuple[_Error, ...] = ()


def read_playwright(data: Any) -> ToolRun:
    report = msgspec.convert(data, _Report, strict=False)
    problems, ran, interrupted = [_outside(error) for error in report.errors], 0, False
    # The outermost suites are the files.
    for titles, spec in (it for file in report.suites for it in _specs(file, ())):
        for test in spec.tests:
            ran += test.outcome != "skipped"
            interrupted = interrupted or any(it.status == "interrupted" for it in test.results)
            if test.outcome not in ("expected", "skipped"):
                problems.append(_problem(test, spec, titles, report.config.root_dir))
    if interrupted:
        problems.append(Problem(message="The run was interrupted.", of_run=True))
    version = report.config.version
    return ToolRun(
        tool="playwright", kind="e2e", version=version, problems=tuple(problems), tests=ran
    )


def _specs(suite: _Suite, titles: Sequence[str]) -> Iterator[tuple[Sequence[str], _Spec]]:
    yield from ((titles, spec) for spec in suite.specs)
    for inner in suite.suites:
        yield from _specs(inner, (*titles, inner.title))


def _problem(test: _Test, spec: _Spec, titles: Sequence[str], folder: str) -> Problem:
    errors = (it for each in reversed(test.results) for it in (each.error, *each.errors) if it)
    message, flaky = first_line(*(error.text for error in errors)), test.outcome == "flaky"
    if flaky:
        message = f"Passed on a retry. {message}".strip()
    elif not message:
        passed = test.results and test.results[-1].status == "passed"
        message = "It passed, but was expected to fail." if passed else "Failed."
    name = " > ".join(filter(None, (*titles, spec.title)))
    return Problem(
        message=message,
        is_error=not flaky,
        folder=folder,
        file=spec.file,
        line=spec.line,
        rule=f"[{test.project_name}] {name}" if test.project_name else name,
    )


def _outside(error: _Error) -> Problem:
    place = error.location or _Location()
    return Problem(message=error.text or "Failed.", file=place.file, line=place.line, of_run=True)
