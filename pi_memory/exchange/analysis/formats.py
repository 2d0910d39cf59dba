"""Tells the formats apart, and holds the limits on them."""

import json
import re
from itertools import accumulate
from typing import Any, Literal

import msgspec

from pi_memory.exchange.analysis.eslint import read_eslint
from pi_memory.exchange.analysis.jest import read_jest
from pi_memory.exchange.analysis.junit import read_junit
from pi_memory.exchange.analysis.playwright import read_playwright
from pi_memory.exchange.analysis.run import CONTROLS, MOST_BYTES, MOST_DEPTH, ToolRun
from pi_memory.exchange.analysis.sarif import read_sarif
from pi_memory.exchange.analysis.tsc import is_tsc, read_tsc
from pi_memory.model.errors import BadInput, TooLarge

Format = Literal["sarif", "junit", "eslint", "tsc", "vitest", "jest", "playwright"]

_TITLES = {
    "sarif": "SARIF 2.1",
    "eslint": "ESLint JSON",
    "vitest": "Vitest or Jest JSON",
    "jest": "Vitest or Jest JSON",
    "playwright": "Playwright JSON",
}
# A field that only this format has at its top.
_MARKS: dict[str, Format] = {"runs": "sarif", "testResults": "vitest", "suites": "playwright"}
_ANY_JSON = "SARIF, or the JSON of ESLint, Vitest, Jest or Playwright"
# `npm run` and its kin print a banner before a tool's output.
_DOCUMENT = re.compile(r"^[ \t]*+(?:<[?!A-Za-z]|\{|\[(?=\s*+[]{\[]))", re.MULTILINE)
_NOT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^]["{}]++', re.DOTALL)


def read_runs(text: str, name: str, expected: Format | None = None) -> list[ToolRun]:
    """One run, or for SARIF as many as the log holds."""
    if len(text) > MOST_BYTES:
        raise TooLarge(f"{name} is over the limit of {MOST_BYTES:,} bytes. Split it up.")
    text = CONTROLS.sub("", text).replace("\r\n", "\n")
    start = _DOCUMENT.search(text)
    if expected == "tsc" or (not expected and is_tsc(text[: start.start()] if start else text)):
        return [read_tsc(text, name)]
    if start is None:
        raise BadInput(
            f"{name} is not tsc output, JUnit XML, {_ANY_JSON}. Ask the tool for one of "
            "those, or describe its run with --tool and --summary."
            if text.strip()
            else f"{name} is empty. If it is the output of a clean tsc run, add --format tsc."
        )
    # The lines of a banner are counted, so that an error names the right line of the file.
    skipped, document = text.count("\n", 0, start.start()), text[start.start() :].lstrip()
    if expected == "junit" or (not expected and document.startswith("<")):
        return [read_junit(document, name, skipped)]
    data = _json("\n" * skipped + document, name)
    marked = (it for mark, it in _MARKS.items() if isinstance(data, dict) and mark in data)
    found: Format | None = next(marked, None) if expected is None else expected
    try:
        if found == "sarif":
            return read_sarif(data, name)
        if found == "playwright":
            return [read_playwright(data)]
        return [read_jest(data) if found in ("vitest", "jest") else read_eslint(data)]
    except msgspec.ValidationError as error:
        wanted = _TITLES[found] if found else _ANY_JSON
        raise BadInput(f"{name} is not {wanted}: {error}. Check the tool's options.") from None


def _json(text: str, name: str) -> Any:
    """What follows the document, such as a package manager's complaint, is passed over."""
    steps = (1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))
    if any(depth > MOST_DEPTH for depth in accumulate(steps)):
        raise TooLarge(f"{name} is nested more than {MOST_DEPTH} deep. Check that it is a report.")
    try:
        data, end = json.JSONDecoder().raw_decode(text, len(text) - len(text.lstrip()))
    except ValueError as error:
        raise BadInput(
            f"{name} is not valid JSON: {error}. Have the tool write it again."
        ) from None
    if _DOCUMENT.search(text[end:]):
        raise BadInput(f"{name} holds more than one JSON document. Add each report by itself.")
    return data
