"""The programs that a command line runs, with those that they run in turn."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from pi_memory.calls.arguments import leading_options, read_arguments
from pi_memory.calls.options import BUILT_IN
from pi_memory.calls.shell import (
    PIECES,
    UNKNOWN,
    Command,
    Script,
    as_typed,
    is_assignment,
    read_script,
)

PROGRAMS = 5_000
WRAPPERS = 12
_VARIABLES = 50
_FOLDER_CHARS = 1_000

# They only change how the next program runs. The number says how many operands come before it.
PREFIXES = {
    **dict.fromkeys("sudo doas env nice ionice nohup time xargs command builtin exec".split(), 0),
    **dict.fromkeys("stdbuf setsid caffeinate unbuffer chronic cross-env".split(), 0),
    **dict.fromkeys("xvfb-run busybox noglob".split(), 0),
    **dict.fromkeys(("timeout", "flock", "taskset"), 1),
}
# They fetch or set up a program, and then run it.
_RUNNERS = frozenset(
    {
        *"npx pnpx bunx uvx dotenv corepack".split(),
        *(f"{it} run" for it in "uv poetry pdm pipenv pipx hatch pixi rye conda mamba".split()),
        *(f"{it} run" for it in "micromamba doppler op infisical dotenvx".split()),
        *(f"{it} exec" for it in "npm pnpm yarn bundle rbenv pyenv asdf".split()),
        *("pnpm dlx", "yarn dlx", "bun x", "npm x", "uv tool", "uv tool run"),
        "direnv exec",
    }
)
# What these run comes after `--`.
_AFTER_DASHES = frozenset({"mise exec", "mise x", "aws-vault exec"})
_HAVE_RUNNERS = frozenset(it.split()[0] for it in (*_RUNNERS, *_AFTER_DASHES))
_SHELLS = frozenset("sh bash zsh dash ksh fish".split())
_INTERPRETERS = _SHELLS | {*"source . python node ruby perl php tsx ts-node".split()}
_WINDOWS_SHELLS = frozenset({"powershell", "pwsh", "cmd"})
# With one of these, a wrapper only tells about the program.
_ONLY_TELLS = {"command": ("-v", "-V"), "sudo": ("-l", "--list", "-e")}
_NAMES = {"gradlew": "gradle", "mvnw": "mvn", "gtimeout": "timeout", "gsed": "sed"}


class Program(NamedTuple):
    # Empty for a redirection or an assignment that stands alone.
    name: str
    arguments: tuple[str, ...]
    # Where `cd` has led, from the folder in which the line starts.
    folder: str = "."
    # The variables and wrappers before it, as in `CI=1 uv run`.
    prefix: tuple[str, ...] = ()
    redirections: tuple[tuple[str, str], ...] = ()
    # What it is fed, where the line spells that out.
    input: str | None = None
    # Its name as it was typed, such as `python3.12`, without the folder.
    called: str = ""

    @property
    def line(self) -> str:
        """For a person to read."""
        return " ".join(map(as_typed, (self.called, *self.arguments)))

    @property
    def output(self) -> str | None:
        """What it prints, where the line spells that out."""
        if self.name == "tee" or (self.name == "cat" and self.arguments in ((), ("-",))):
            return self.input
        if self.name not in ("echo", "printf"):
            return None
        options = list(takewhile(lambda word: word in ("-n", "-e", "-ne", "--"), self.arguments))
        text = " ".join(self.arguments[len(options) :])
        return text.replace("\\n", "\n") if options or self.name == "printf" else text


def programs_in(line: str | Sequence[str]) -> list[Program]:
    """`line` is a command line, or the words of one command."""
    start = Program("", ())
    found = _in_line(line, start, 0) if isinstance(line, str) else _in_words(line, start, 0)
    return list(islice(found, PROGRAMS))


def launched_by(program: Program) -> Program | None:
    """The script in `bash deploy.sh`, or what `pnpm prisma` runs unless a script has that name."""
    if program.name not in _INTERPRETERS and program.name not in BUILT_IN:
        return None
    options, rest = leading_options(program.name, program.arguments)
    if program.name in _INTERPRETERS:
        if options.keys() & {"-c", "-m", "-n", "-s", "--check", "--help", "--version"}:
            return None
    elif rest and rest[0] == "run" and program.name != "pnpm":
        rest = leading_options(program.name, rest[1:])[1]
    elif rest and rest[0] in BUILT_IN[program.name].split():
        return None
    around = program._replace(prefix=(*program.prefix, program.name))
    return _started(rest, around) if rest else None


def program_name(word: str) -> str:
    """Without its folder, its version and the ending that Windows gives it."""
    name = word.replace("\\", "/").rpartition("/")[2].lower().partition("@")[0]
    name = name[:-4] if name.endswith((".exe", ".cmd", ".bat")) else name
    bare = name.rstrip("0123456789.")
    return bare if bare in ("python", "pip") else _NAMES.get(name, name)


def joined(folder: str, name: str) -> str:
    """A path that depends on a variable keeps its `$`."""
    for variable, meaning in (("HOME", "~"), ("PWD", ".")):
        first, slash, rest = name.partition("/")
        name = meaning + slash + rest if first in (f"${variable}", f"${{{variable}}}") else name
    path = name if name.startswith("~") else posixpath.join(folder, name)
    if len(path) > _FOLDER_CHARS:
        return UNKNOWN
    return path if "$" in path or path.startswith("~") else posixpath.normpath(path)


def _in_line(line: str, around: Program, depth: int) -> Iterator[Program]:
    return _in_script(read_script(line, PIECES >> depth), around, depth)


def _in_script(script: Script, around: Program, depth: int) -> Iterator[Program]:
    folder, left = around.folder, [UNKNOWN]
    printed: dict[Command | None, str | None] = {}
    for command in script:
        if isinstance(command, list):
            yield from _in_script(command, around._replace(folder=folder), depth)
            continue
        fed = printed.get(command.source) if command.input is None else command.input
        prefix = (*around.prefix, *command.assignments[:_VARIABLES])
        setting = Program("", (), folder, prefix, tuple(command.redirections), fed)
        for program in _in_words(command.words, setting, depth):
            yield program
        printed[command] = program.output
        is_own = command.words[:1] in ([program.name], ["builtin"], ["command"])
        if program.name in ("cd", "pushd", "popd") and is_own and command.source is None:
            target = [word for word in program.arguments if word == "-" or word[:1] != "-"]
            if program.name == "popd" or target == ["-"]:
                folder = left.pop() if left else UNKNOWN
            else:
                left.append(folder)
                folder = joined(folder, target[0] if target else "~")


def _started(words: Sequence[str], setting: Program) -> Program:
    first = "".join(words[:1])
    called = first.replace("\\", "/").rpartition("/")[2]
    return setting._replace(name=program_name(first), arguments=tuple(words[1:]), called=called)


def _in_words(words: Sequence[str], setting: Program, depth: int) -> Iterator[Program]:
    program = _started(words, setting)
    yield program
    if depth >= WRAPPERS:
        return
    for inner, folder in _run_by(program):
        own = words[:1] if isinstance(inner, str) else words[: len(words) - len(inner)]
        around = program._replace(
            prefix=(*program.prefix, program.name, *own[1:WRAPPERS]),
            folder=joined(program.folder, folder),
        )
        # The shell opens these files before the wrapper moves.
        around = around if folder == "." else around._replace(redirections=())
        if isinstance(inner, str):
            yield from _in_line(inner, around, depth + 1)
        elif inner:
            yield from _in_words(inner, around, depth + 1)


def _run_by(program: Program) -> Iterator[tuple[str | Sequence[str], str]]:
    """Each line or list of words that a program runs, with the folder that it moves to."""
    name, arguments = program.name, program.arguments
    if name in PREFIXES or name in _HAVE_RUNNERS:
        yield _wrapped(name, arguments)
    elif name == "find":
        rest = iter(arguments)
        for word in rest:
            if word in ("-exec", "-execdir", "-ok", "-okdir"):
                inner = list(takewhile(lambda it: it not in (";", "+"), rest))
                yield inner, UNKNOWN if word.endswith("dir") else "."
    elif name in ("python", "py"):
        options, after = leading_options("python", arguments)
        yield [options["-m"], *after] if options.get("-m") else [], "."
    elif name == "git":
        rest = iter(leading_options(name, arguments)[1])
        if next(rest, "") == "submodule" and "foreach" in rest:
            yield " ".join(leading_options("foreach", list(rest))[1]), UNKNOWN
    else:
        yield _line_run_by(program), "."


def _line_run_by(program: Program) -> str | Sequence[str]:
    if program.name in _WINDOWS_SHELLS:
        starts = (it.lower() in ("-c", "-command", "/c") for it in program.arguments)
        return next((" ".join(program.arguments[at:]) for at, it in enumerate(starts, 1) if it), "")
    if program.name == "su":
        return read_arguments("su", program.arguments).value("--command") or ""
    if program.name == "trap":
        return "".join(leading_options("trap", program.arguments)[1][:-1][:1])
    if program.name not in _SHELLS and program.name not in ("eval", "watch"):
        return []
    options, rest = leading_options(program.name, program.arguments)
    if program.name not in _SHELLS:
        return " ".join(rest)
    if "-n" in options:
        return []
    if "-c" in options:
        return "".join(rest[:1])
    return (program.input or "") if "-s" in options or not rest else []


def _wrapped(name: str, arguments: Sequence[str]) -> tuple[str | Sequence[str], str]:
    options, rest = leading_options(name, arguments)
    runner = name
    while rest and f"{runner} {rest[0]}" in _RUNNERS:
        runner = f"{runner} {rest[0]}"
        more, rest = leading_options(name, rest[1:])
        options |= more
    if rest and f"{name} {rest[0]}" in _AFTER_DASHES:
        return rest[rest.index("--") + 1 :] if "--" in rest else [], "."
    runs = name in PREFIXES or (runner in _RUNNERS and runner != "uv tool")
    if not runs or options.keys() & {"--help", "--version", *_ONLY_TELLS.get(name, ())}:
        return [], "."
    moves = ("--chdir", "--directory", "--dir", "--cwd", "-D" if name == "sudo" else "-C")
    folder = next(filter(None, map(options.get, moves)), ".")
    lines = ("--command", "--call", "--split-string", {"env": "-S", "npx": "-c"}.get(name, ""))
    if line := next(filter(None, map(options.get, lines)), None):
        return line, folder
    rest = rest[PREFIXES.get(name, name == "direnv") :]
    if name == "flock" and rest and rest[0] in ("-c", "--command"):
        return "".join(rest[1:2]), folder
    rest = rest[len(list(takewhile(is_assignment, rest))) :]
    # A package may be given with its extras and its version, as in `uvx ruff==0.5`.
    return [re.split(r"[=\[]", rest[0])[0], *rest[1:]] if rest else [], folder
