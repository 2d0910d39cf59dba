"""JUnit XML, as pytest, Vitest, Jest, Playwright and Maven write it."""

import re
from xml.parsers import expat

from pi_memory.exchange.analysis.run import MOST_DEPTH, Problem, ToolRun
from pi_memory.model.errors import BadInput, TooLarge
from pi_memory.model.evidence import UNNAMED_RUNNER

_RUNNERS = ("pytest", "vitest", "jest", "playwright", "mocha")
_SUITES = ("testsuites", "testsuite")
_FAILURES = ("failure", "error", "flakyfailure", "flakyerror")
_READ_CHARS = 10_000


def read_junit(text: str, name: str, lines_before: int = 0) -> ToolRun:
    """Read as a stream, so that no tree is built and the limits hold from the first byte."""
    reader = _Reader(name)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.text
    parser.EntityDeclHandler = reader.refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise BadInput(
            f"{name} is not valid XML: {expat.ErrorString(error.code)} at line "
            f"{error.lineno + lines_before}. Have the tool write it again."
        ) from None
    return ToolRun(
        tool=reader.runner or UNNAMED_RUNNER,
        kind="test",
        problems=tuple(reader.problems),
        tests=max(reader.tests, sum(not it.of_run for it in reader.problems)),
    )


class _Reader:
    def __init__(self, name: str) -> None:
        self.runner: str | None = None
        self.tests = 0
        self.problems: list[Problem] = []
        self._name = name
        self._open: list[tuple[str, dict[str, str]]] = []
        self._body = ""
        # A test that fails and then errs in its teardown is one failed test.
        self._failed = False
        # How many failures were shown, retried ones included: in all, and as each suite opened.
        self._shown = 0
        self._shown_before: list[int] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2].lower()
        if not self._open and tag not in _SUITES:
            raise BadInput(
                f"{self._name} is XML, but it has no <testsuites> or <testsuite> at its root. "
                "Ask the test runner for JUnit XML."
            )
        if len(self._open) == MOST_DEPTH:
            raise TooLarge(
                f"{self._name} is nested more than {MOST_DEPTH} deep. Check that it is a report."
            )
        if tag in _SUITES:
            self._shown_before.append(self._shown)
        self._shown += tag in _FAILURES
        if tag.startswith("testsuite") and self.runner is None:
            first_word = attributes.get("name", "").lower().partition(" ")[0]
            self.runner = first_word if first_word in _RUNNERS else None
        elif tag == "testcase":
            self.tests += 1
            self._failed = False
        elif tag == "skipped" and self._open[-1][0] == "testcase":
            self.tests -= 1
        self._open.append((tag, attributes))
        self._body = ""

    def text(self, data: str) -> None:
        if len(self._body) < _READ_CHARS:
            self._body += data

    def end(self, _tag: str) -> None:
        tag, attributes = self._open.pop()
        if tag == "testcase":
            self._failed = False
        if tag in _SUITES and self._shown_before.pop() == self._shown:
            self._take_its_word(attributes)
        if tag not in ("failure", "error") or self._failed:
            return
        self._failed = True
        case = self._open[-1][1]
        message = attributes.get("message", "").strip() or self._body.strip() or tag
        group, line = case.get("classname", ""), case.get("line", "")
        # Vitest and Playwright put the file where others put the class.
        file = case.get("file") or (group if "/" in group else "")
        self.problems.append(
            Problem(
                message=message.partition("\n")[0],
                file=file,
                line=int(line) if line.isdecimal() and len(line) < 10 else None,
                rule=".".join(filter(None, (None if group == file else group, case.get("name")))),
            )
        )

    def _take_its_word(self, suite: dict[str, str]) -> None:
        """A suite that broke before its tests may only count that."""
        counts = {name: suite.get(name, "").strip()[:20] for name in ("errors", "failures")}
        if said := [f'{name}="{it}"' for name, it in counts.items() if re.match(r"0*[1-9]", it)]:
            self._shown += 1
            message = f"The suite reports {' and '.join(said)}, and no details."
            file, name = suite.get("file", ""), suite.get("name", "")
            self.problems.append(Problem(message=message, file=file, rule=name, of_run=True))

    def refuse_entity(self, *_: object) -> None:
        raise BadInput(
            f"{self._name} declares XML entities, which can expand without bound. "
            "Remove its DOCTYPE."
        )
