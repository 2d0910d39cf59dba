"""What Copilot CLI loads: its own files and other hosts', from the project's root down."""

import os
from collections.abc import Iterator
from pathlib import Path

from pi_memory.exchange.instructions.loaded.disk import read, under
from pi_memory.exchange.transcripts.copilot import system_prompt
from pi_memory.exchange.transcripts.tail import Tail
from pi_memory.model.recall import Loaded
from pi_memory.text.instructions.front_matter import front_matter
from pi_memory.workspace.host_folders import host_folder

_NAMES = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")
# Its other kinds of subagent get no instruction files.
_WITH_FILES = ("", "general-purpose")


def files(cwd: Path, tail: Tail | None, subagent: str) -> Iterator[Loaded]:
    """Once the transcript has the system prompt, a file counts only if that holds its text."""
    if subagent not in _WITH_FILES:
        return
    prompt = _with_lf(system_prompt(tail)) if tail else ""
    for file in filter(None, _on_disk(cwd)):
        if not prompt or front_matter(_with_lf(file.text)).body.strip() in prompt:
            yield file


def _on_disk(cwd: Path) -> Iterator[Loaded | None]:
    home, above = host_folder("copilot"), [cwd, *cwd.parents]
    root = next((it for it in above if os.path.exists(it / ".git")), cwd)  # noqa: PTH110
    yield read(home / "copilot-instructions.md")
    yield from (read(it / name) for it in above[above.index(root) :: -1] for name in _NAMES)
    rules = [
        *under(home / "instructions", ".md"),
        *under(root / ".github" / "instructions", ".md"),
    ]
    rules = [it for it in rules if it.path.endswith(".instructions.md")]
    rules += (it for at in dict.fromkeys((root, cwd)) for it in under(at / ".claude/rules", ".md"))
    yield from filter(_always_applies, rules)


def _always_applies(file: Loaded) -> bool:
    """Of a file for some paths, the model is told only the name."""
    header = front_matter(_with_lf(file.text))
    return not header.globs and "excludeagent" not in header.fields


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")
