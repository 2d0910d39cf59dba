"""Whether a program that runs is the one that a guard's words name."""

import posixpath
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import groupby

from pi_memory.calls.arguments import Arguments, Operand, read_arguments
from pi_memory.calls.options import OWN_SUBCOMMANDS, SUBCOMMANDS, VALUED
from pi_memory.calls.programs import Program, launched_by, program_name
from pi_memory.calls.shell import Command, is_assignment, read_script


@lru_cache(maxsize=1024)
def alternatives(words: str) -> list[list[str]]:
    """`npm or yarn` is two. Quotes hold a word together, as in the shell."""
    commands = [it for it in read_script(f": {words}") if isinstance(it, Command)]
    runs = groupby(commands[0].words[1:], lambda word: word == "or")
    return [list(run) for is_or, run in runs if not is_or]


def is_named(program: Program, command: str, unless: str | None) -> bool:
    return any(it and _is_named(it, command, unless) for it in (program, launched_by(program)))


def _is_named(program: Program, command: str, unless: str | None) -> bool:
    # Most guards are about another program, and their words need no reading.
    if not program.name or program.name not in command.lower():
        return False
    given = _arguments(program.name, program.arguments)
    return any(_runs(program, given, words) for words in alternatives(command)) and not any(
        _has(program, given, words) for words in alternatives(unless or "")
    )


_arguments = lru_cache(maxsize=1024)(read_arguments)


def _runs(program: Program, given: Arguments, words: list[str]) -> bool:
    at = next((at for at, word in enumerate(words) if not is_assignment(word)), 0)
    if program_name(words[at]) != program.name or not set(words[:at]) <= set(program.prefix):
        return False
    if not _is_version(words[at], program):
        return False
    wanted = _arguments(program.name, tuple(words[at + 1 :]))
    if "--" in words[at + 1 : -1]:
        # Before a path, the dashes may be left out.
        wanted = wanted._replace(options=wanted.options - {"--"})
    helps = {"--help", "-help", "-h" if program.name in ("git", "gh") else "--help"}
    if (given.options - wanted.options) & helps or not _has_options(given, wanted):
        return False
    operands = _operands(given, wanted)
    if program.name in OWN_SUBCOMMANDS and [it.word for it in operands] != ["run"]:
        operands, rest = (_script(program.name, it) for it in (operands, list(given.operands)))
        return _in_place(program.name, operands, rest)
    return _in_place(program.name, operands, list(given.operands))


def _is_version(word: str, program: Program) -> bool:
    """`python` is any Python, and `python3` is `python3.12` but not `python2`."""
    name = word.rpartition("/")[2].lower()
    is_versioned = name != program.name and name.rstrip("0123456789.") == program.name
    return not is_versioned or f"{program.called.lower()}.".startswith(f"{name}.")


def _has(program: Program, given: Arguments, words: list[str]) -> bool:
    """Whether the command holds all these words, wherever they stand."""
    subcommand = given.words[:1]
    wanted = read_arguments(program.name, [*subcommand, *words])
    # `python3.12` is also `python3`.
    names = (program.name, program.called, program.called.partition(".")[0])
    present = (*given.words, *names, *program.prefix)
    options = given.options.union(program.prefix)
    return _has_options(given._replace(options=options), wanted) and all(
        any(_is_or_holds(operand.word, word) for word in present)
        for operand in _operands(given, wanted)
    )


def _has_options(given: Arguments, wanted: Arguments) -> bool:
    """`--env=prod` is also met by `--env prod`, and `-m=` is an option that was given no value."""
    apart = {f"{operand.after}={operand.word}" for operand in given.operands if operand.after}
    return all(it in given.options or it in apart or it.endswith("=") for it in wanted.options)


def _operands(given: Arguments, wanted: Arguments) -> list[Operand]:
    """Those that are still to be found: in `--env prod`, the last may be the option's value."""
    values = {f"{it.after}={it.word}" for it in given.operands if it.after} | given.options
    found = [it for it in wanted.operands[1:] if f"{it.after}={it.word}" not in values]
    first = [it for it in wanted.operands[:1] if f"{it.after}={it.word}" not in given.options]
    return [*first, *found]


def _script(program: str, operands: list[Operand]) -> list[Operand]:
    """`bun run verify` is `bun verify`, but `bun run test` is not `bun test`."""
    words = [operand.word for operand in operands[:2]]
    is_script = words[:1] == ["run"] and not set(words[1:]) & set(OWN_SUBCOMMANDS[program].split())
    return operands[1:] if is_script else operands


def _in_place(program: str, wanted: list[Operand], given: list[Operand]) -> bool:
    """Subcommands by position, then the other operands in any order."""
    first = f"{program} {wanted[0].word}" if wanted else ""
    subcommands = SUBCOMMANDS.get(first, SUBCOMMANDS.get(program, len(wanted)))
    at = 0
    for count, (word, _) in enumerate(wanted):
        if count >= subcommands or not word[:1].isalpha() or {*word} & {*"/.*"}:
            rest = [it.word for it in given[at:]]
            return all(any(_is_or_holds(it.word, other) for other in rest) for it in wanted[count:])
        # Of a program that is not known, any option may have taken a value.
        while given[at:] and given[at].word != word and given[at].after and program not in VALUED:
            at += 1
        if at >= len(given) or given[at].word != word:
            return False
        at += 1
    return True


def _is_or_holds(wanted: str, word: str) -> bool:
    """As paths: `docs/` is `./docs`, and holds `docs/plan.md`. `.` and `/` are only themselves."""
    if wanted == word or not wanted or not word:
        return wanted == word
    folder, path = posixpath.normpath(wanted), posixpath.normpath(word)
    # `*` and `./*` are only themselves, since `rm -rf *` is not every `rm -rf`.
    if "*" in folder and any(map(str.isalnum, folder)):
        return fnmatchcase(path, folder.replace("[", "[[]"))
    return folder == path or ("/" in wanted and folder != "~" and path.startswith(f"{folder}/"))
