"""Which records speak of what the agent just did: a command that it ran, a file that it touched.

This runs after every tool call, so it goes by words and paths and loads no model.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.calls.arguments import leading_options
from pi_memory.calls.changes import located
from pi_memory.calls.programs import PREFIXES, Program
from pi_memory.calls.tool_call import ToolCall, from_root, read_call
from pi_memory.model.hosts import surely_held
from pi_memory.store.precheck import Cues
from pi_memory.text.terms import terms
from pi_memory.workspace.paths import matches, paths_in

# Programs that do one job. A record that chooses one matters when the agent runs another.
_RIVALS = [
    group.split()
    for group in (
        "npm pnpm yarn bun",
        "npx pnpx bunx",
        "pip uv poetry pipenv pdm conda",
        "jest vitest mocha",
        "pytest unittest nose2",
        "eslint biome oxlint",
        "prettier biome dprint",
        "ruff black flake8 isort pylint",
        "mypy pyright",
        "mvn maven gradle",
        "docker podman",
        "terraform tofu opentofu",
    )
]
# Run all the time, or also plain words: a record has to spell out the command to be about it.
_EVERYDAY = frozenset(
    """
    awk bash black bundle cat cd cp cut date diff echo env export false file find git go grep head
    just less ls make mkdir mv node open printf pwd python read rg rm sed set sh sleep sort source
    tail task tee test touch tr true type uniq wc which zsh
    """.split()  # noqa: SIM905
)
# These git commands are topics of their own: "Commit messages are imperative" never says git.
_GIT_TOPICS = frozenset({"commit", "push", "rebase", "merge", "stash", "cherry-pick"})
_SYNONYMS = {"i": "install", "ci": "install", "add": "install", "sync": "install"}
_FOLDER_OPTIONS = frozenset({"-C", "--prefix", "--dir", "--directory", "--cwd", "--project"})

_ARGUMENT_CHARS = 4_000
# Of a line's programs, and of a program's arguments.
_READ = 300
_MOST = 30
_NAME = re.compile(r"[a-z][\w.+-]{0,40}")


class Invocation(NamedTuple):
    """A program without what surrounds it, so that one which runs twice counts once."""

    program: str
    arguments: tuple[str, ...]

    @property
    def verb(self) -> str:
        """The subcommand, as `install` in `npm install`."""
        return "".join(leading_options(self.program, self.arguments)[1][:1])


class Action(NamedTuple):
    calls: tuple[Invocation, ...]
    # From the project's root.
    paths: tuple[str, ...]

    @property
    def text(self) -> str:
        lines = (" ".join((call.program, *call.arguments)) for call in self.calls)
        return "\n".join((*lines, *self.paths))

    @property
    def following(self) -> dict[str, set[str]]:
        """By the name of each program and of its rivals, the next words that spell out the call."""
        found: dict[str, set[str]] = {}
        for call in self.calls:
            meant = {_SYNONYMS.get(call.verb, call.verb), *call.arguments[:1]}
            words = {it for it in (*meant, *_SYNONYMS) if it and _SYNONYMS.get(it, it) in meant}
            for name in (call.program, *_rivals(call.program)):
                found.setdefault(name, set()).update(words)
        return found

    @property
    def needles(self) -> dict[str, list[str]]:
        """A record's text holds one of these if it names the action. Each has its name's terms."""
        found = {call.verb: call.verb for call in self.calls if _is_topic(call)}
        for name, words in self.following.items():
            spelled = (f"`{name}", *(f"{name} {word}" for word in words))
            found |= dict.fromkeys(spelled if name in _EVERYDAY else [name], name)
        for path in self.paths:
            first, slash, _ = path.partition("/")
            found |= {it: it for it in (path.rpartition("/")[2], first + slash)}
        return {it: terms(name, stop_words=True) for it, name in found.items() if len(name) > 1}


class Step(NamedTuple):
    """A program that was run, or else files that were touched. Its paths are absolute."""

    call: Invocation | None
    folder: Path
    paths: tuple[Path, ...]


class Part(NamedTuple):
    """One program or one change of a call, with where it acts and the paths that it names."""

    call: ToolCall
    folder: Path
    paths: tuple[Path, ...]


def parts_of(call: ToolCall) -> Iterator[Part]:
    for program in call.programs:
        _, folder, named = _step(program, Path(call.folder))
        yield Part(ToolCall(call.folder, (program,)), folder, named)
    for change in call.changes:
        path = Path(change.path)
        yield Part(ToolCall(call.folder, changes=(change,)), path, (path,))


def action_of(tool_inputs: Iterable[Any], root: Path, cwd: Path) -> Action:
    steps = steps_of(tool_inputs, cwd)
    touched = [path for step in sorted(steps, key=lambda it: bool(it.call)) for path in step.paths]
    paths = (from_root(path, root) for path in list(dict.fromkeys(touched))[:_MOST])
    calls = dict.fromkeys(step.call for step in steps if step.call)
    return Action(tuple(calls), tuple(dict.fromkeys(path for path in paths if path.strip("."))))


def steps_of(tool_inputs: Iterable[Any], cwd: Path) -> list[Step]:
    """Read the arguments of tool calls, whichever host made them."""
    steps: list[Step] = []
    for given in tool_inputs:
        call = read_call("", given, cwd)
        start = _entered(cwd, call.folder)
        steps += (_step(it, start) for it in call.programs[:_READ] if it.name not in PREFIXES)
        touched = [call.file] if call.file else []
        if not call.programs or any(it.name == "apply_patch" for it in call.programs):
            touched += (change.path for change in call.changes)
        steps += [Step(None, start, _under(start, touched))] if touched else []
    calls = [step for step in dict.fromkeys(steps) if step.call][:_MOST]
    return [*calls, *(step for step in steps if not step.call and step.paths)]


def _step(program: Program, start: Path) -> Step:
    """Follows `cd`, and options such as `git -C`."""
    where = _entered(start, program.folder)
    for option, value in pairwise(program.arguments[:_READ]):
        where = _entered(where, value) if option in _FOLDER_OPTIONS else where
    words = (*program.arguments, *(file for _, file in program.redirections))
    named = _under(where, paths_in(" ".join(words)[:_ARGUMENT_CHARS]))
    if not _NAME.fullmatch(program.name):
        return Step(None, where, named)
    arguments = tuple(word[:_ARGUMENT_CHARS] for word in program.arguments[:_READ])
    call = Invocation(program.name, arguments)
    return Step(
        call, _entered(where, call.verb) if call.program in ("cd", "pushd") else where, named
    )


def _entered(folder: Path, name: str) -> Path:
    """A host may report the folder as it is after the `cd`, which then leads nowhere."""
    target = located(str(folder), name)
    return Path(target) if os.path.isdir(target) else folder  # noqa: PTH112 - Path's may raise


def _under(folder: Path, names: list[str]) -> tuple[Path, ...]:
    found = (located(str(folder), name.strip()) for name in list(dict.fromkeys(names))[:_MOST])
    return tuple(Path(path) for path in found if path)


def cued_by(action: Action, statements: Iterable[Cues]) -> Iterator[tuple[str, str]]:
    """The id of each statement that the action calls up, with the reason."""
    matcher = _Matcher(action)
    return ((it.id, reason) for it in statements if (reason := matcher.reason(it)))


class _Matcher:
    """Works out once what each of many statements is compared with."""

    def __init__(self, action: Action) -> None:
        self._paths = action.paths
        self._done = set(terms(action.text))
        self._topics = {call.verb for call in action.calls if _is_topic(call)}
        self._following = action.following
        self._names = {name for path in action.paths for name in _names_of(path)}

    def reason(self, statement: Cues) -> str:
        if statement.paths:
            # A record that is limited to some paths has nothing to say anywhere else.
            return "its paths match the file" if matches(statement.paths, self._paths) else ""
        for phrase in statement.applies_when:
            if (cue := set(terms(phrase))) and cue <= self._done:
                return "its cue matches the action"
        if self._following and self._speaks_of_a_call(statement.text):
            return "it speaks of the command"
        named = (*statement.cites, *paths_in(statement.text)) if self._paths else ()
        return "" if self._names.isdisjoint(map(_as_named, named)) else "it names the file"

    def _speaks_of_a_call(self, text: str) -> bool:
        lower = text.lower()
        for verb in self._topics:
            if verb in lower and _topic(verb).search(text):
                return True
        for name, words in self._following.items():
            for quote, following in _mention(name).findall(text) if name in lower else ():
                if following in words:
                    return True
                # `npm publish` is about publishing; a bare npm is about all that npm does.
                another_command = quote and following and not following.startswith("-")
                if not another_command and (name not in _EVERYDAY or (quote and not following)):
                    return True
        return False


def _names_of(path: str) -> set[str]:
    """Its file's name, itself, and each folder that it is in, as `_as_named` spells them."""
    folders = (f"{path}/"[: at + 1] for at, it in enumerate(f"{path}/") if it == "/")
    return {path.rpartition("/")[2], *(it for it in folders if "/" in path)}


def _as_named(name: str) -> str:
    """A path ends in a slash, whether or not it is a folder's."""
    return f"{name.rstrip('/')}/" if "/" in name.rstrip("/") else name


@lru_cache(maxsize=len(_GIT_TOPICS))
def _topic(verb: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![\w-]){verb}(?:e?s|t?ing)?\b")


@lru_cache(maxsize=256)
def _mention(name: str) -> re.Pattern[str]:
    mention = rf"(`?)(?<![a-z0-9_./-]){re.escape(name)}(?![a-z0-9_/-]|\.\w)(?: ([\w-]+))?"
    return re.compile(mention, re.IGNORECASE)


def _is_topic(call: Invocation) -> bool:
    return call.program == "git" and call.verb in _GIT_TOPICS


def _rivals(program: str) -> list[str]:
    return [name for group in _RIVALS if program in group for name in group if name != program]


def settled_for(agent: str, in_context: Iterable[str], passed_over: Iterable[str]) -> set[str]:
    """The ids that an action need not call up again. A subagent has a context of its own."""
    pairs = (mark.rpartition("/") for mark in passed_over)
    own = {id_ for whose, _, id_ in pairs if whose == agent}
    return own if agent else own | surely_held(in_context)
