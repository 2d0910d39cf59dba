"""Reads a command's arguments, by argparse."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from pi_memory.commands.framework.declare import Command, Parameter
from pi_memory.model.errors import BadUsage
from pi_memory.model.wording import sentence

# The options that every command takes. The front reads them, and the command never sees them.
SHARED = {
    "--profile": "The profile. The default is $PI_MEMORY_PROFILE, or `default`.",
    "--resource": "The user whose memory this is. The default is the one local user.",
    "--thread": "The conversation.",
}
JSON = "Print one JSON object and nothing else."


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadUsage(f"{sentence(message[:300])} See `{self.prog} --help`.")


def parser_for(command: Command, prog: str | None = None) -> Parser:
    parser = Parser(
        prog=prog or f"pi-memory {command.name}",
        description=command.help,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add_parameters(parser, command)
    return parser


def add_parameters(
    parser: argparse.ArgumentParser, command: Command
) -> list[tuple[Parameter, argparse.Action]]:
    added = [
        (it, parser.add_argument(it.flag if it.is_flag else it.name, **_options(it)))
        for it in command.parameters
    ]
    shared = parser.add_argument_group("every command")
    shared.add_argument("--json", dest="--json", action="store_true", help=JSON)
    for flag, help_ in SHARED.items():
        shared.add_argument(flag, dest=flag, metavar="NAME", help=help_)
    return added


def parse(command: Command, words: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The command's own arguments by parameter, and the shared options by flag."""
    parser, words = parser_for(command), _attached(command, words)
    try:
        parsed = parser.parse_args(words) if "--" in words else parser.parse_intermixed_args(words)
    except BadUsage as error:
        # A text that looks like a flag, as in `search --force`, is text if nothing else is.
        strays = [word for word in words if word.startswith("-") and not takes(command, word)]
        if len(strays) != 1 or not any(it.arg.text and not it.is_flag for it in command.parameters):
            raise
        try:
            parsed = parser.parse_args([*(it for it in words if it != strays[0]), "--", *strays])
        except BadUsage:
            raise error from None
    given = {key: value for key, value in vars(parsed).items() if value not in (None, [])}
    shared = {key: given.pop(key) for key in list(given) if key.startswith("--")}
    return given, shared


def _attached(command: Command, words: Sequence[str]) -> list[str]:
    """A flag's value may look like another program's flag, as in `--unless --dry-run`."""
    found: list[str] = []
    for word in words:
        dashed = word.startswith("-") and word not in ("-", "--") and not takes(command, word)
        if dashed and found and "--" not in found and takes(command, found[-1]) == 2:
            found[-1] += f"={word}"
        else:
            found.append(word)
    return found


def takes(command: Command, word: str) -> int:
    """How many words the flag at this word takes up, or 0 if it is not one of the command's."""
    flags = {it.flag: 1 if it.kind is bool else 2 for it in command.parameters if it.is_flag}
    flags |= dict.fromkeys(SHARED, 2) | {"--json": 1, "--help": 1, "-h": 1}
    flag, equals, _ = word.partition("=")
    return min(flags.get(flag, 0), 1 if equals else 2)


def _options(parameter: Parameter) -> dict[str, Any]:
    default = parameter.default
    shown = f" The default is {default}." if default and not parameter.many else ""
    options: dict[str, Any] = {"help": f"{parameter.arg.help}{shown}".replace("%", "%%")}
    if parameter.is_flag:
        options["dest"] = parameter.name
    if parameter.kind is bool:
        return options | {"action": "store_true"}
    options |= {"type": _reader(parameter), "metavar": parameter.metavar}
    if parameter.is_flag:
        action = "append" if parameter.many else "store"
        return options | {"action": action, "required": parameter.required}
    if parameter.many:
        return options | {"nargs": "+" if parameter.required else "*"}
    return options if parameter.required else options | {"nargs": "?"}


def _reader(parameter: Parameter) -> Callable[[str], Any]:
    def read(word: str) -> Any:
        if parameter.choices:
            known = {_spelling(choice): choice for choice in parameter.choices}
            if _spelling(word) not in known:
                raise argparse.ArgumentTypeError(f"choose one of {', '.join(parameter.choices)}")
            word = known[_spelling(word)]
        try:
            value = parameter.kind(word)
        except ValueError:
            raise argparse.ArgumentTypeError("give a number") from None
        if parameter.kind is int and not 0 <= value <= 10**12:
            raise argparse.ArgumentTypeError("give a whole number, from 0 up")
        if parameter.kind is Path and (not word or "\0" in word):
            raise argparse.ArgumentTypeError("give a path")
        return value

    return read


def _spelling(choice: str) -> str:
    return choice.lower().replace("-", "_")
