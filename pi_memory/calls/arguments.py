"""Sorts a program's arguments into options and operands."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pi_memory.calls.options import ALIASES, JOINED, TWINS, UNBUNDLED, VALUED

_BUNDLE_CHARS = 30


class Operand(NamedTuple):
    word: str
    # The option before it, if the word may as well be that option's value.
    after: str = ""


class Arguments(NamedTuple):
    # Each by its long name if that is known, and again as `name=value` if it was given one.
    options: frozenset[str]
    operands: tuple[Operand, ...]

    @property
    def words(self) -> list[str]:
        return [operand.word for operand in self.operands]

    def value(self, option: str) -> str | None:
        given = (it.partition("=") for it in sorted(self.options))
        return next((value for name, sign, value in given if sign and name == option), None)


class _Known(NamedTuple):
    valued: list[str]
    joined: list[str]
    twins: dict[str, str]
    bundles: bool


def is_option(word: str) -> bool:
    return len(word) > 1 and word[0] == "-"


def read_arguments(program: str, words: Sequence[str]) -> Arguments:
    options: set[str] = set()
    operands: list[Operand] = []
    known, after, rest = _known(program), "", iter(words)
    for word in rest:
        if word == "--":
            options.add(word)
            operands += map(Operand, rest)
        elif is_option(word):
            names, value = _split(word, known)
            if value is None and names[-1] in known.valued:
                value = next(rest, "")
            names = [long for name in names for long in known.twins.get(name, name).split("+")]
            options.update(names, () if value is None else [f"{names[-1]}={value}"])
            after = names[-1] if value is None else ""
        elif program == "git" and operands and operands[0].word == "push" and operands[1:]:
            branch, meant = _pushed_to(word)
            options.update(meant)
            operands.append(Operand(branch))
        elif operands:
            operands.append(Operand(word, after))
            after = ""
        # A toolchain, as in `cargo +nightly fmt`, is no subcommand.
        elif not (program == "cargo" and word.startswith("+")):
            operands.append(Operand(_pairs(ALIASES.get(program, "")).get(word, word), after))
            known, after = _known(program, operands[0].word), ""
    return Arguments(frozenset(options), tuple(operands))


def leading_options(program: str, words: Sequence[str]) -> tuple[dict[str, str], Sequence[str]]:
    """The options before the first operand, each with its value, and the words from there on."""
    known, options, at = _known(program), {}, 0
    while at < len(words) and words[at].startswith("-"):
        word, at = words[at], at + 1
        if word == "--":
            break
        names, value = _split(word, known)
        if value is None and names[-1] in known.valued:
            value, at = "".join(words[at : at + 1]), at + 1
        options.update({**dict.fromkeys(names, ""), names[-1]: value or ""})
        # What follows a module's name belongs to the module.
        if program == "python" and names[-1] in ("-m", "-c"):
            break
    return options, words[at:]


def _pushed_to(refspec: str) -> tuple[str, list[str]]:
    """The branch that `HEAD:main` changes, and the options that `+main` and `:main` stand for."""
    meant = {"+": ["--force"], ":": ["--delete"]}.get(refspec[:1], [])
    return refspec.removeprefix("+").rpartition(":")[2].removeprefix("refs/heads/"), meant


def _split(word: str, known: _Known) -> tuple[list[str], str | None]:
    """The options in one word, and the value that is joined to the last."""
    name, sign, value = word.partition("=")
    if known.bundles and not word.startswith("--"):
        for at, letter in enumerate(word[1:_BUNDLE_CHARS], 2):
            if not letter.isalnum():
                break
            if f"-{letter}" in (*known.valued, *known.joined) or at == len(name):
                return [f"-{it}" for it in word[1:at]], word[at:].removeprefix("=") or None
    return [name if known.bundles else f"-{name.lstrip('-')}"], value if sign else None


@lru_cache(maxsize=256)
def _known(program: str, subcommand: str = "") -> _Known:
    def entry(table: dict[str, str], inherited: bool = True) -> str:
        return table.get(f"{program} {subcommand}", table.get(program, "") if inherited else "")

    # git's own options end at its subcommand, where `-c` and `-C` mean something else.
    valued = entry(VALUED, inherited=program != "git" or not subcommand)
    twins = _pairs(entry(TWINS))
    return _Known(valued.split(), entry(JOINED).split(), twins, program not in UNBUNDLED)


def _pairs(entry: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in entry.split())
