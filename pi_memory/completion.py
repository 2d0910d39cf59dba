"""Shell completion, from the same declarations as the parser."""

import argparse
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct

from pi_memory import cli
from pi_memory.commands.framework import Call, command
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.declare import Command
from pi_memory.commands.framework.parser import add_parameters


class Completion(Struct, frozen=True):
    script: str


def _script(result: Completion) -> list[str]:
    return [result.script]


@command("completion", view=_script, redacted=False, in_hosts=False)
def completion(
    call: Call, shell: Annotated[Literal["bash", "zsh", "tcsh"], "Your shell."]
) -> Completion:
    """Print a shell completion script.

    For bash: pi-memory completion bash > ~/.local/share/bash-completion/completions/pi-memory
    """
    import shtab

    catalogue, parser = cli.catalogue(), argparse.ArgumentParser(prog="pi-memory")
    _branch(catalogue, parser, [it for it in catalogue.all() if " " not in it.name])
    return Completion(shtab.complete(parser, shell))


def _branch(catalogue: Catalogue, parser: argparse.ArgumentParser, commands: list[Command]) -> None:
    import shtab

    branches = parser.add_subparsers()
    for each in commands:
        branch = branches.add_parser(each.name.split()[-1], help=each.summary.replace("`", ""))
        if children := catalogue.children(each):
            _branch(catalogue, branch, children)
        for parameter, action in add_parameters(branch, each):
            if parameter.kind is Path:
                vars(action)["complete"] = shtab.FILE
            action.choices = parameter.choices or None
