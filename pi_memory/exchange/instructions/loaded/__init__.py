"""Which instruction files a host has given its model. In doubt, a file counts as not loaded."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from pi_memory.exchange.instructions.loaded import claude, codex, copilot
from pi_memory.exchange.instructions.loaded.disk import FILES, first_of, read, under, upwards
from pi_memory.exchange.transcripts.tail import Tail
from pi_memory.model.recall import Loaded
from pi_memory.text.instructions.front_matter import front_matter
from pi_memory.workspace.host_folders import host_folder

_PI_NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


def loaded_by(
    host: str,
    cwd: Path,
    *,
    transcript: str | None = None,
    named: Sequence[str] | None = None,
    subagent_type: str = "",
    starting: bool = False,
) -> tuple[Loaded, ...]:
    """What the transcript records, or else what the host would load if it started in `cwd` now.

    `named` is the paths that pi or Cursor reported. `starting` is true for `SessionStart`.
    """
    cwd = Path(os.path.realpath(cwd))
    match host:
        case "claude-code":
            # It reads its files anew at each start, and writes that down only afterwards.
            tail = Tail(Path(transcript)) if transcript and not starting else None
            files = claude.files(cwd, tail, subagent_type)
        case "codex":
            files = codex.files(cwd, Tail(Path(transcript)) if transcript else None)
        case "copilot":
            files = copilot.files(
                cwd, Tail(Path(transcript)) if transcript else None, subagent_type
            )
        case "pi":
            files = _pi(cwd) if named is None else (read(cwd / name) for name in named)
        case "cursor":
            files = _cursor(cwd, named or ())
        case _:
            return ()
    with_text = (file for file in islice(files, FILES) if file and file.text.strip())
    return tuple({file.path: file for file in with_text}.values())


def _pi(cwd: Path) -> Iterator[Loaded | None]:
    for folder in (host_folder("pi"), *reversed(upwards(cwd))):
        if path := first_of(folder, _PI_NAMES):
            yield read(path)


def _cursor(cwd: Path, named: Sequence[str]) -> Iterator[Loaded | None]:
    rules = cwd / ".cursor" / "rules"
    yield read(cwd / "AGENTS.md")
    yield from (read(cwd / name) or read(rules / name) for name in named)
    for file in under(rules, ".mdc"):
        if front_matter(file.text).always:
            yield file
