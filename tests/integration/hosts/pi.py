"""Drives a real pi over its RPC mode, as the person at the keyboard."""

import json
import queue
import subprocess
import threading
from collections import deque
from itertools import count
from pathlib import Path

PATIENCE = 300
DIALOGS = ("select", "confirm", "editor", "input")


def connect(model):
    """Gives pi the scripted model, and returns what its environment needs."""
    agent = Path.home() / ".pi" / "agent"
    agent.mkdir(parents=True, exist_ok=True)
    provider = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "none"}
    models = {"providers": {"scripted": provider | {"models": [{"id": "scripted"}]}}}
    settings = {
        "defaultProvider": "scripted",
        "defaultModel": "scripted",
        "cacheWarming": "off",
        "retry": {"enabled": False},
        "compaction": {"keepRecentTokens": 1},
    }
    (agent / "models.json").write_text(json.dumps(models))
    (agent / "settings.json").write_text(json.dumps(settings))
    return {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}


class Pi:
    def __init__(self, command, cwd, env):
        self.process = subprocess.Popen(
            [*command, "--mode", "rpc"],
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.shown, self.dialogs, self.status = [], [], None
        self._answers = deque()
        self._lines = queue.Queue()
        self._ids = count(1)
        threading.Thread(target=self._read, daemon=True).start()
        self.transcript = Path(self.send("get_state")["sessionFile"])

    def say(self, prompt, *answers):
        self._answers.extend(answers)
        self.send("prompt", message=prompt)
        self.wait_for("agent_settled")

    def wait_for(self, kind):
        self._until(lambda event: event["type"] == kind)

    def run(self, command, *answers):
        """Type a slash command, answer its dialogs in order, and return what it showed."""
        start = len(self.shown)
        self._answers.extend(answers)
        self.send("prompt", message=command)
        assert not self._answers, f"No dialog asked for {list(self._answers)}: {self.shown[start:]}"
        return "\n".join(self.shown[start:])

    def send(self, kind, **fields):
        number = str(next(self._ids))
        self._write({"id": number, "type": kind, **fields})
        response = self._until(
            lambda event: (event["type"], event.get("id")) == ("response", number)
        )
        assert response["success"], response
        return response.get("data")

    def children(self):
        listed = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True)
        return [int(pid) for pid in listed.stdout.split()]

    def quit(self):
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(json.loads(line))
        self._lines.put({"type": "exit"})

    def _write(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def _until(self, wanted):
        while not wanted(event := self._lines.get(timeout=PATIENCE)):
            assert event["type"] not in ("exit", "extension_error"), event
            if event["type"] == "extension_ui_request":
                self._interact(event)
        return event

    def _interact(self, request):
        if request["method"] == "notify":
            self.shown.append(request["message"])
        elif request["method"] == "setStatus":
            self.status = request.get("statusText")
        elif request["method"] in DIALOGS:
            self.dialogs.append(request)
            self._write({"type": "extension_ui_response", "id": request["id"], **self._to(request)})

    def _to(self, dialog):
        if not self._answers:
            return {"cancelled": True}
        answer = self._answers.popleft()
        if dialog["method"] == "confirm":
            return {"confirmed": answer}
        assert answer in dialog.get("options", [answer]), dialog
        return {"value": answer}
