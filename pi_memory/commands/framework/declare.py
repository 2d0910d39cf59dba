"""Declares an operation once. The command line, slash commands and the reference derive from it.

A command is a function of a `Call`. Its other positional parameters are its arguments, its
keyword-only parameters are its flags, and its docstring is its help.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from pi_memory.commands.lines import Line

Result = TypeVar("Result")


@dataclass(frozen=True)
class Arg:
    """Describes a parameter, as in `Annotated[str, Arg("The record.", "ID")]`."""

    help: str
    metavar: str | None = None
    # For a flag whose name is not its parameter's, such as `--global`.
    flag: str | None = None
    # Free text: `-` reads it from stdin, and a slash command needs no quotes around it.
    text: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str
    arg: Arg
    kind: Any
    choices: tuple[str, ...]
    many: bool
    is_flag: bool
    required: bool
    default: Any

    @property
    def flag(self) -> str:
        return self.arg.flag or f"--{self.name.rstrip('_').replace('_', '-')}"

    @property
    def metavar(self) -> str:
        return self.arg.metavar or "|".join(self.choices) or self.name.rstrip("_").upper()


@dataclass(frozen=True)
class Command:
    name: str
    help: str
    # None for a group, which only holds other commands.
    run: Callable[..., Any] | None = None
    view: Callable[[Any], Iterable[Line]] | None = None
    slash: str | None = None
    # The subcommand that a bare group stands for.
    default: str | None = None
    # Whether a result means exit code 1.
    fails: Callable[[Any], bool] | None = None
    # False for output that must arrive unchanged, and that the command has redacted itself.
    redacted: bool = True
    # False for what needs a terminal or a process of its own.
    in_hosts: bool = True

    @property
    def summary(self) -> str:
        return self.help.split("\n")[0]

    @property
    def parameters(self) -> list[Parameter]:
        if self.run is None:
            return []
        hints = get_type_hints(self.run, include_extras=True)
        declared = list(inspect.signature(self.run).parameters.values())[1:]
        return [_parameter(parameter, hints[parameter.name]) for parameter in declared]


def command(
    name: str,
    *,
    view: Callable[[Result], Iterable[Line]],
    slash: str | None = None,
    fails: Callable[[Result], bool] | None = None,
    redacted: bool = True,
    in_hosts: bool = True,
) -> Callable[[Callable[..., Result]], Command]:
    """The function returns a struct: `--json` prints it, and `view` words it."""

    def declare(run: Callable[..., Result]) -> Command:
        help_ = inspect.cleandoc(run.__doc__ or "")
        return Command(name, help_, run, view, slash, None, fails, redacted, in_hosts)

    return declare


def group(
    name: str, summary: str, *, slash: str | None = None, default: str | None = None
) -> Command:
    """The first word of several commands. Its slash command takes the second as an argument."""
    return Command(name, summary, slash=slash, default=default)


def _parameter(parameter: inspect.Parameter, hint: Any) -> Parameter:
    kind, arg = get_args(hint) if get_origin(hint) is Annotated else (hint, "")
    if get_origin(kind) in (Union, UnionType):
        kind = next(arg for arg in get_args(kind) if arg is not NoneType)
    many = get_origin(kind) in (Sequence, list, tuple)
    kind = get_args(kind)[0] if many else kind
    choices: tuple[str, ...] = ()
    if get_origin(kind) is Literal:
        kind, choices = str, get_args(kind)
    elif isinstance(kind, type) and issubclass(kind, StrEnum):
        choices = tuple(member.value for member in kind)
    required = parameter.default is parameter.empty
    return Parameter(
        name=parameter.name,
        arg=arg if isinstance(arg, Arg) else Arg(arg),
        kind=kind,
        choices=choices,
        many=many,
        is_flag=parameter.kind is parameter.KEYWORD_ONLY,
        required=required,
        default=None if required else parameter.default,
    )
