"""Where each host keeps its settings, its transcripts and the user's own instructions."""

import os
from pathlib import Path

_FOLDERS = {
    "pi": ("PI_CODING_AGENT_DIR", ".pi/agent"),
    "claude-code": ("CLAUDE_CONFIG_DIR", ".claude"),
    "codex": ("CODEX_HOME", ".codex"),
    "copilot": ("COPILOT_HOME", ".copilot"),
    "cursor": ("", ".cursor"),
}


def host_folder(host: str) -> Path:
    variable, default = _FOLDERS[host]
    return Path(os.environ.get(variable) or Path.home() / default).expanduser().absolute()
