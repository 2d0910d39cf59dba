"""SARIF 2.1, as CodeQL, Semgrep, Ruff and many others write it."""

import re
from typing import Any, Literal, TypeVar
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from pi_memory.exchange.analysis.run import Problem, ToolRun
from pi_memory.model.errors import BadInput, TooLarge

T = TypeVar("T")
_Level = Literal["error", "warning", "note", "none"]

_MOST_RUNS = 100
# A chain of base folders that is longer than this goes in a circle.
_MOST_BASES = 20
_PATH_CHARS = 1_000
_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:")
_FILE_URI = re.compile(r"^file:(?://[^/]*)?(?:/(?=[A-Za-z]:))?")
_PLACEHOLDER = re.compile(r"\{(\d{1,3})\}")


class _Part(Struct, frozen=True, rename="camel"):
    pass


class _Message(_Part, frozen=True):
    text: str | None = None
    id: str | None = None
    arguments: tuple[str, ...] | None = None


class _Configuration(_Part, frozen=True):
    level: _Level | None = None


class _Rule(_Part, frozen=True):
    id: str | None = None
    default_configuration: _Configuration | None = None
    message_strings: dict[str, _Message] | None = None


class _Component(_Part, frozen=True):
    name: str
    version: str | None = None
    semantic_version: str | None = None
    rules: tuple[_Rule, ...] | None = None


class _Tool(_Part, frozen=True):
    driver: _Component
    extensions: tuple[_Component, ...] | None = None


class _ArtifactLocation(_Part, frozen=True):
    uri: str | None = None
    uri_base_id: str | None = None
    index: int | None = None


class _Artifact(_Part, frozen=True):
    location: _ArtifactLocation | None = None


class _Region(_Part, frozen=True):
    start_line: int | None = None


class _PhysicalLocation(_Part, frozen=True):
    artifact_location: _ArtifactLocation | None = None
    region: _Region | None = None


class _Location(_Part, frozen=True):
    physical_location: _PhysicalLocation | None = None


class _Suppression(_Part, frozen=True):
    status: str | None = None


class _Provenance(_Part, frozen=True):
    invocation_index: int | None = None


class _Reference(_Part, frozen=True):
    id: str | None = None
    index: int | None = None


class _Override(_Part, frozen=True):
    descriptor: _Reference
    configuration: _Configuration


class _Result(_Part, frozen=True):
    message: _Message
    rule_id: str | None = None
    rule_index: int | None = None
    rule: _Reference | None = None
    provenance: _Provenance | None = None
    kind: str | None = None
    level: _Level | None = None
    baseline_state: str | None = None
    locations: tuple[_Location, ...] | None = None
    suppressions: tuple[_Suppression, ...] | None = None


class _Invocation(_Part, frozen=True):
    execution_successful: bool | None = None
    rule_configuration_overrides: tuple[_Override, ...] | None = None


class _Run(_Part, frozen=True):
    tool: _Tool
    results: tuple[_Result, ...] | None = None
    artifacts: tuple[_Artifact, ...] | None = None
    invocations: tuple[_Invocation, ...] | None = None
    original_uri_base_ids: dict[str, _ArtifactLocation] | None = None


class _Log(_Part, frozen=True):
    runs: tuple[_Run, ...] | None


def read_sarif(data: Any, name: str) -> list[ToolRun]:
    runs = msgspec.convert(data, _Log, strict=False).runs
    if not runs:
        raise BadInput(f"{name} holds no run, so it shows nothing. Run the tool again.")
    if len(runs) > _MOST_RUNS:
        raise TooLarge(f"{name} holds more than {_MOST_RUNS} runs. Split it up.")
    return [_run(run) for run in runs]


def _run(run: _Run) -> ToolRun:
    driver = run.tool.driver
    rules = {
        it.id: it for part in (*(run.tool.extensions or ()), driver) for it in part.rules or ()
    }
    levels = {
        (number, rule_id): it.configuration.level
        for number, invocation in enumerate(run.invocations or ())
        for it in invocation.rule_configuration_overrides or ()
        if (rule_id := it.descriptor.id or (_at(driver.rules, it.descriptor.index) or _Rule()).id)
    }
    problems = [_problem(it, run, rules, levels) for it in run.results or () if _stands(it)]
    # Without `results` the tool never got as far as looking. A clean run has an empty list.
    if run.results is None or any(it.execution_successful is False for it in run.invocations or ()):
        problems.append(Problem(message="The tool did not finish its analysis."))
    return ToolRun(
        tool=driver.name,
        kind="lint",
        version=driver.semantic_version or driver.version,
        problems=tuple(problems),
    )


def _stands(result: _Result) -> bool:
    suppressed = any(it.status in (None, "accepted") for it in result.suppressions or ())
    return result.kind in (None, "fail") and result.baseline_state != "absent" and not suppressed


def _problem(
    result: _Result,
    run: _Run,
    rules: dict[str | None, _Rule],
    levels: dict[tuple[int, str], _Level | None],
) -> Problem:
    """`levels` holds what each invocation has made of a rule's level."""
    rule_id = result.rule_id or (result.rule.id if result.rule else None)
    index = result.rule.index if result.rule and result.rule_index is None else result.rule_index
    rule = rules.get(rule_id or "") or _at(run.tool.driver.rules, index) or _Rule()
    invocation = (result.provenance or _Provenance()).invocation_index or 0
    level = result.level or levels.get((invocation, rule.id or rule_id or ""))
    level = level or (rule.default_configuration or _Configuration()).level or "warning"
    message, arguments = result.message, result.message.arguments
    text = message.text or (rule.message_strings or {}).get(message.id or "", message).text or ""
    if arguments:
        text = _PLACEHOLDER.sub(lambda it: (_at(arguments, int(it[1])) or "")[:200], text[:2000])
    place = (_at(result.locations, 0) or _Location()).physical_location or _PhysicalLocation()
    file = place.artifact_location or _ArtifactLocation()
    if file.uri is None:
        file = (_at(run.artifacts, file.index) or _Artifact()).location or file
    folder, path = _resolved(file, run.original_uri_base_ids or {})
    return Problem(
        message=text,
        is_error=level == "error",
        folder=unquote(_FILE_URI.sub("", folder)),
        file=unquote(_FILE_URI.sub("", path)),
        line=place.region.start_line if place.region else None,
        rule=rule_id or rule.id or "",
    )


def _resolved(file: _ArtifactLocation, bases: dict[str, _ArtifactLocation]) -> tuple[str, str]:
    """The absolute folder that its bases lead to, if any, and its path from there."""
    path = file.uri or ""
    for _ in range(_MOST_BASES):
        if not path or _ABSOLUTE.match(path) or not (base := bases.get(file.uri_base_id or "")):
            break
        file, folder = base, (base.uri or "")[:_PATH_CHARS]
        if _ABSOLUTE.match(folder):
            return folder, path
        path = f"{folder.rstrip('/')}/{path}" if folder else path
    return "", path


def _at(items: tuple[T, ...] | None, index: int | None) -> T | None:
    return items[index] if items and index is not None and 0 <= index < len(items) else None
