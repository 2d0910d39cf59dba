"""Makes a guard from what a person or an agent gave, and refuses one that could not work."""

import re
from pathlib import Path

from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from pi_memory.calls.added import compiled
from pi_memory.calls.programs import program_name
from pi_memory.calls.shell import Command, is_assignment, read_script
from pi_memory.calls.words import alternatives
from pi_memory.model.errors import BadInput
from pi_memory.model.guard import Guard, Level
from pi_memory.workspace.paths import globs_from_root


def make_guard(
    *,
    command: str | None = None,
    unless: str | None = None,
    edit: str | None = None,
    adds: str | None = None,
    within: str | None = None,
    level: str = Level.REMIND,
) -> Guard:
    if level not in tuple(Level):
        raise BadInput(f"A guard has no level {level!r}. Choose from {', '.join(Level)}.")
    command, unless, edit, within = (it and it.strip() for it in (command, unless, edit, within))
    guard = Guard(
        command=command, unless=unless, edit=edit, adds=adds, within=within, level=Level(level)
    )
    check_guard(guard)
    return guard


def check_guard(guard: Guard) -> None:
    """Also for one that comes from a file or a server."""
    guard.check()
    if guard.command:
        _check_command(guard.command)
    if guard.unless:
        _check_words(guard.unless, "--unless")
    if guard.adds:
        compiled(guard.adds)
    if glob := guard.edit or guard.within:
        _check_glob(glob)


def rooted(guard: Guard, root: Path, cwd: Path) -> Guard:
    """With a glob that a shell completed, such as `./dist`, rewritten from the project's root."""
    edit, within = (it and _from_root(it, root, cwd) for it in (guard.edit, guard.within))
    return replace(guard, edit=edit, within=within)


def _from_root(typed: str, root: Path, cwd: Path) -> str:
    try:
        (glob,) = globs_from_root([typed], root, cwd)
    except BadInput:
        raise BadInput(
            f"The guard's glob lies outside {root}. For a file there, start it with / or ~/."
        ) from None
    # A bare name would match in every folder.
    return glob if glob in (typed, "**") or "/" in glob else f"/{glob}"


def _check_command(command: str) -> None:
    _check_words(command, "--command")
    for words in alternatives(command):
        first = next((word for word in words if not is_assignment(word)), "")
        name = program_name(first)
        if not name or first.startswith("-") or any(char in name for char in " *$"):
            raise BadInput(
                "The guard's --command does not start with a program. "
                'Write it as it is typed, such as "git push --force".'
            )


def _check_words(words: str, name: str) -> None:
    # A closing word shows that no quote, comment or operator has swallowed the end.
    first, *others = read_script(f": {words} :")
    plain = isinstance(first, Command) and not first.redirections and first.words[-1] == ":"
    if others or not plain or "<<" in words:
        raise BadInput(
            f"The guard's {name} is not the words of one command: it has an open quote, a comment, "
            'or a sign such as | && ; or >. Give one program, or join several with "or".'
        )
    if not alternatives(words):
        raise BadInput(f"The guard's {name} has no words. Give it some.")


def _check_glob(glob: str) -> None:
    try:
        # A comment, an exception and a pattern that .gitignore passes over match nothing.
        works = "[[:" not in glob and GitIgnoreSpec.from_lines([glob]).patterns[0].include
    except (ValueError, re.error):
        works = False
    if not works:
        raise BadInput(
            "The guard's glob can match no file. Write it as in .gitignore, without a ! or # "
            "at its start, such as dist/ or *.lock."
        )
