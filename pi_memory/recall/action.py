"""Which records speak of what the agent just did: a command that it ran, a file that it touched.

This runs after every tool call, so it goes by words and paths and loads no model.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.store.precheck import Cues
from pi_memory.text.terms import terms
from pi_memory.workspace.paths import matches, paths_in, relative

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
_PREFIXES = frozenset({"sudo", "time", "nice", "env", "xargs", "exec", "timeout", "do", "then"})
_RUNNERS = frozenset({"npx", "pnpx", "bunx", "uvx"})
_SYNONYMS = {"i": "install", "ci": "install", "add": "install", "sync": "install"}
_PROGRAM_NAMES = {"gradlew": "gradle", "mvnw": "mvn", "pip3": "pip"}
_FOLDER_KEYS = ("workdir", "working_directory", "cwd")
_FOLDER_OPTIONS = frozenset({"-C", "--prefix", "--dir", "--directory", "--cwd", "--project"})

_COMMAND_CHARS = 4_000
_MOST = 30
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_HEREDOC = re.compile(r"(?sm)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:\n\s*\1$|\Z)")
_SEPARATORS = ";&|()\n"
_NO_PATH = re.compile("[\0\ud800-\udfff]")
_NAME = re.compile(r"[a-z][\w.+-]{0,40}")


class Program(NamedTuple):
    program: str
    arguments: tuple[str, ...]

    @property
    def verb(self) -> str:
        """The subcommand, as `install` in `npm install`."""
        pairs = zip(("", *self.arguments), self.arguments, strict=False)
        plain = (word for before, word in pairs if before not in ("-C", "-c", "--filter"))
        return next((word for word in plain if not word.startswith("-")), "")


class Action(NamedTuple):
    calls: tuple[Program, ...]
    # From the project's root.
    paths: tuple[str, ...]

    @property
    def text(self) -> str:
        lines = (" ".join((call.program, *call.arguments)) for call in self.calls)
        return "\n".join((*lines, *self.paths))

    @property
    def needles(self) -> set[str]:
        """A record's text holds one of these if it names the action."""
        found = {name for call in self.calls for name in (call.program, *_rivals(call.program))}
        found |= {call.verb for call in self.calls if _is_topic(call)}
        for path in self.paths:
            first, slash, _ = path.partition("/")
            found |= {path.rpartition("/")[2], first + slash}
        return {needle.lower() for needle in found if len(needle) > 1}


class Step(NamedTuple):
    """A program that was run, or else files that were touched. Its paths are absolute."""

    call: Program | None
    folder: Path
    paths: tuple[Path, ...]


def action_of(tool_inputs: Iterable[Any], root: Path, cwd: Path) -> Action:
    steps = steps_of(tool_inputs, cwd)
    touched = [path for step in sorted(steps, key=lambda it: bool(it.call)) for path in step.paths]
    paths = (_from_root(path, root) for path in list(dict.fromkeys(touched))[:_MOST])
    calls = dict.fromkeys(step.call for step in steps if step.call)
    return Action(tuple(calls), tuple(dict.fromkeys(path for path in paths if path)))


def steps_of(tool_inputs: Iterable[Any], cwd: Path) -> list[Step]:
    """Read the arguments of tool calls, whichever host made them."""
    steps: list[Step] = []
    for given in tool_inputs:
        if not isinstance(given, Mapping):
            continue
        folder = _entered(cwd, next(filter(None, map(given.get, _FOLDER_KEYS)), None))
        command, touched = given.get("command"), []
        if isinstance(command, list):
            command = shlex.join(map(str, command))
        if isinstance(command, str) and not (touched := _PATCHED.findall(command)):
            steps += _located(list(_calls_in(command)), folder)
        named = (given.get(key) for key in ("path", "file_path", "notebook_path"))
        touched += [path.removeprefix("@") for path in named if isinstance(path, str)]
        steps += [Step(None, folder, _under(folder, touched))] if touched else []
    calls = [step for step in dict.fromkeys(steps) if step.call][:_MOST]
    return [*calls, *(step for step in steps if not step.call)]


def _located(calls: list[Program], start: Path) -> Iterator[Step]:
    """Follows `cd`, and options such as `git -C`."""
    folder = start
    for call in calls:
        where = folder
        for option, value in pairwise(call.arguments):
            where = _entered(where, value) if option in _FOLDER_OPTIONS else where
        named = _under(where, paths_in(" ".join(call.arguments)))
        if call.program in ("cd", "pushd"):
            # The end of a subshell is not seen, so `(cd a); (cd b)` is tried from the start too.
            moved = _entered(folder, call.verb)
            again = _entered(start, call.verb) if moved == folder else start
            folder = where = moved if again == start else again
        yield Step(call, where, named)


def _entered(folder: Path, name: object) -> Path:
    """A host may report the folder as it is after the `cd`, which then leads nowhere."""
    if not isinstance(name, str) or not name or _NO_PATH.search(name):
        return folder
    target = os.path.normpath(folder / os.path.expanduser(name))  # noqa: PTH111 - Path's may raise
    return Path(target) if os.path.isdir(target) else folder  # noqa: PTH112 - as may this


def _under(folder: Path, names: list[str]) -> tuple[Path, ...]:
    found = (name.strip() for name in names[:_MOST] if len(name) <= 1_000)
    return tuple(folder / name for name in found if name and not _NO_PATH.search(name))


def cued_by(action: Action, statements: Iterable[Cues]) -> dict[str, str]:
    """The ids of the statements that the action calls up, each with the reason."""
    done = set(terms(action.text))
    reasons = {statement.id: _reason(action, done, statement) for statement in statements}
    return {id_: reason for id_, reason in reasons.items() if reason}


def _reason(action: Action, done: set[str], statement: Cues) -> str:
    if statement.paths:
        # A record that is limited to some paths has nothing to say anywhere else.
        return "its paths match the file" if matches(statement.paths, action.paths) else ""
    if any((cue := set(terms(phrase))) and cue <= done for phrase in statement.applies_when):
        return "its cue matches the action"
    if any(_speaks_of(statement.text, call) for call in action.calls):
        return "it speaks of the command"
    named = (*statement.cites, *paths_in(statement.text))
    if any(_names(name, path) for name in named for path in action.paths):
        return "it names the file"
    return ""


def _names(name: str, path: str) -> bool:
    if "/" not in name.rstrip("/"):
        return name == path.rpartition("/")[2] or (name[-1:] == "/" and path.startswith(name))
    return f"{path}/".startswith(f"{name.rstrip('/')}/")


def _speaks_of(text: str, call: Program) -> bool:
    if _is_topic(call) and re.search(rf"(?i)(?<![\w-]){call.verb}(?:e?s|t?ing)?\b", text):
        return True
    verb = _SYNONYMS.get(call.verb, call.verb)
    for name in (call.program, *_rivals(call.program)):
        mention = rf"(`?)(?<![a-z0-9_./-]){re.escape(name)}(?![a-z0-9_/-]|\.\w)(?: ([\w-]+))?"
        for quote, following in re.findall(mention, text, re.IGNORECASE):
            if following and _SYNONYMS.get(following, following) in (verb, *call.arguments[:1]):
                return True
            # `npm publish` is about publishing; a bare npm is about all that npm does.
            another_command = quote and following and not following.startswith("-")
            if not another_command and (name not in _EVERYDAY or (quote and not following)):
                return True
    return False


def _is_topic(call: Program) -> bool:
    return call.program == "git" and call.verb in _GIT_TOPICS


def _rivals(program: str) -> list[str]:
    return [name for group in _RIVALS if program in group for name in group if name != program]


def _from_root(path: Path, root: Path) -> str:
    """Empty for a path outside the project."""
    inside = relative(path, root)
    if Path(inside).is_absolute():
        inside = relative(os.path.realpath(path), root)
    return "" if Path(inside).is_absolute() or inside == "." else inside


def _calls_in(command: str) -> Iterator[Program]:
    script = _HEREDOC.sub(r"\2", command[:_COMMAND_CHARS]).replace("\\\n", " ")
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if word and not word.strip(_SEPARATORS):
                yield from _calls_of(words)
                words = []
            else:
                words.append(word)
    except ValueError:  # a quote that is not closed: what came before it still counts
        pass
    yield from _calls_of(words)


def _calls_of(words: list[str]) -> Iterator[Program]:
    """One simple command, and any that it runs in turn, as `uv run pytest` does."""
    while words:
        first, *words = words
        name = first.rpartition("/")[2].lower().removesuffix(".exe")
        if first.startswith("#"):
            return
        if "=" in first or name in _PREFIXES or not _NAME.fullmatch(name):
            continue
        name = re.sub(r"^python[\d.]+$", "python", _PROGRAM_NAMES.get(name, name))
        yield Program(name, tuple(words))
        if name in ("sh", "bash", "zsh") and len(words) > 1 and re.fullmatch(r"-\w*c", words[0]):
            yield from _calls_in(words[1])
        if words[:1] in (["-m"], ["run"], ["exec"], ["dlx"]) and (
            name == "python" or _rivals(name)
        ):
            # What `npm run` takes is a script's name, such as `build`, and not a program.
            words = words[1:] if name not in _RIVALS[0] or words[0] != "run" else []
        elif name not in _RUNNERS:
            return


def settled_for(agent: str, in_context: Iterable[str], passed_over: Iterable[str]) -> set[str]:
    """The ids that an action need not call up again. A subagent has a context of its own."""
    pairs = (mark.rpartition("/") for mark in passed_over)
    own = {id_ for whose, _, id_ in pairs if whose == agent}
    return own if agent else own | set(in_context)
