"""The arguments and results that several commands share."""

from collections.abc import Sequence
from typing import Annotated, Generic, TypeVar

from msgspec import Struct

from pi_memory.commands.framework import Arg

T = TypeVar("T")

RecordId = Annotated[str, Arg("The record, or the start of its id.", "ID")]
Limit = Annotated[int | None, Arg("Show no more than this many.", "N")]
Everywhere = Annotated[bool, Arg("It holds in every project.", flag="--global")]
Branch = Annotated[str | None, Arg("It holds on this branch only.", "NAME")]
Paths = Annotated[Sequence[str], Arg("It holds for these files only.", "GLOB", "--path")]
ThisThread = Annotated[bool, "It holds in the thread given by --thread only."]
Tags = Annotated[Sequence[str], Arg("A tag.", "TAG", "--tag")]
Cites = Annotated[Sequence[str], Arg("A file that it rests on, or FILE#SYMBOL.", "PATH", "--cite")]
When = Annotated[Sequence[str], Arg("A cue for it, such as a command.", "PHRASE", "--when")]
NotWhen = Annotated[Sequence[str], Arg("It does not apply when this is said.", "PHRASE")]
Reason = Annotated[str, Arg("Why, for the history.", "TEXT")]
Yes = Annotated[bool, "Do not ask first."]


class Results(Struct, Generic[T], frozen=True):
    results: list[T]
