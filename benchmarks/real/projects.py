"""Reads one project's prompts and their labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import Struct, json

Row = TypeVar("Row")


class Prompt(Struct, frozen=True):
    id: str
    conversation: str
    text: str
    # The end of the agent's previous message.
    before: str = ""
    time: str = ""


class Point(Struct, frozen=True):
    """A statement that should outlast its conversation. Its repeats share its topic."""

    prompt: str
    quote: str
    rule: str
    grade: Literal["clear", "arguable"]
    topic: str


class PlayedCall(Struct, frozen=True):
    """The `memory_write` call of a model that played the agent."""

    prompt: str
    content: str
    quote: str


class Relevance(Struct, frozen=True):
    """The lines of the instruction file, each as `FILE:NUMBER`, that bear on a prompt."""

    prompt: str
    needed: list[str]
    fine: list[str]


@dataclass(frozen=True)
class Project:
    name: str
    # By id, in time order.
    prompts: dict[str, Prompt]
    points: list[Point]
    played_calls: list[PlayedCall]
    relevance: list[Relevance]
    instructions: Path


def project_folders(data: Path) -> list[Path]:
    """`data` is the folder of evaluation sets, its `real` folder, or one project's."""
    patterns = ("prompts.jsonl", "*/prompts.jsonl", "real/*/prompts.jsonl")
    found = (path.parent for pattern in patterns for path in data.resolve().glob(pattern))
    return sorted(folder for folder in found if (folder / "lasting.jsonl").is_file())


def read_project(folder: Path) -> Project:
    relevance = folder / "relevance.jsonl"
    return Project(
        name=folder.name,
        prompts={prompt.id: prompt for prompt in _rows(folder / "prompts.jsonl", Prompt)},
        points=_rows(folder / "lasting.jsonl", Point),
        played_calls=_rows(folder / "played.jsonl", PlayedCall),
        relevance=_rows(relevance, Relevance) if relevance.is_file() else [],
        instructions=folder / "CLAUDE.md.txt",
    )


def _rows(path: Path, shape: type[Row]) -> list[Row]:
    return json.Decoder(shape).decode_lines(path.read_bytes())
