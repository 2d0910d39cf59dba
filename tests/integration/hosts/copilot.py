"""The real GitHub Copilot CLI, offline, as `Window` and the fixtures drive a host."""

import json
from pathlib import Path

from tests.integration.hosts import install


class Copilot:
    name, hooks = "copilot", ".copilot/hooks/pi-memory.json"
    install = staticmethod(install.copilot)
    arguments = ("--allow-tool=shell(npm:*)", "--allow-tool=write", "--allow-tool=pi-memory")
    headless, in_terminal = "-p", ()
    search, write = "pi-memory-memory_search", "pi-memory-memory_write"
    ready, leave = "tab next tab", "/exit"
    transcripts = ".copilot/session-state/*/events.jsonl"
    answered, compacted = '"hookType":"agentStop","success"', '"session.compaction_complete"'
    # Marked as a paste, or else a busy Copilot takes the Enter after it for part of one.
    typed = "\x1b[200~{}\x1b[201~"

    def connect(self, model):
        """Offline, it sends no telemetry and signs in nowhere."""
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{model.url}/v1",
            "COPILOT_MODEL": "scripted",
            # Or else it unpacks 235 MB into each test's home.
            "COPILOT_PKG_CACHE_HOME": str(install.CACHE / "copilot-unpacked"),
        }

    def trust(self, folder):
        answers = {"trustedFolders": [str(folder)]}
        (Path.home() / ".copilot" / "config.json").write_text(json.dumps(answers))

    def will_run(self, model, command):
        model.will_call("bash", command=command, description="A command")

    def will_delegate(self, model, task, kind="general-purpose"):
        errand = {"name": "errand", "description": "An errand", "mode": "sync"}
        model.will_call("task", agent_type=kind, prompt=task, **errand)
