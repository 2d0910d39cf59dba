"""The instruction files that their own host does not give a working agent unasked."""

import re
from pathlib import Path

from pi_memory.recall.instructions.reader import InstructionFile

_OVERRIDE = "AGENTS.override.md"
# Copilot's other agent only reviews code. This one has had two names.
_WORKING_AGENT = re.compile(r"\b(?:coding|cloud)[-_ ]agent\b")


def why_inactive(path: Path, file: InstructionFile) -> str:
    """Empty for a file that is in force. `path` is where it was found, which may be a link."""
    header, override = file.header, path.with_name(_OVERRIDE)
    if path.name.lower() == "agents.md" and override.is_file() and override.stat().st_size:
        return f"is replaced by the {_OVERRIDE} beside it"
    if _WORKING_AGENT.search(header.word("excludeagent")):
        return "is not for the coding agent, as its excludeAgent says"
    attached = header.names_globs or header.description
    if header.word("trigger") == "manual" or (
        header.word("alwaysapply") == "false" and not attached
    ):
        return "applies only when someone mentions it"
    if ".clinerules" in path.parts and header.word("paths") == "[]":
        return "is switched off by its empty paths"
    if path.name.lower() == "memory-bank.md" and "my memory resets" in file.text:
        return "only tells Cline how to keep its memory bank"
    return ""
