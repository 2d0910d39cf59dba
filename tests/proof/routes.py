"""Every route by which a text gets into the home folder, or is repeated there."""

import json
import shlex
import socket
from contextlib import contextmanager

from tests.support import transcripts as samples

HARMLESS = "Always keep the changelog in the imperative mood."


@contextmanager
def server_that_is_down():
    """A port of our own that nothing listens on, so that whatever is sent stays in the queue."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class Routes:
    """Each method but `take` is a route. One may refuse the text; none may crash."""

    def __init__(self, cli, repo, text):
        self._cli, self._repo, self._text = cli, repo, text
        self.said = []

    @classmethod
    def names(cls):
        return [name for name in vars(cls) if name[0] != "_" and name not in ("names", "take")]

    def take(self, name):
        getattr(self, name)(self._text)

    def write(self, text):
        self._run("write", text)

    def reject(self, text):
        waiting = self._json("write", f"{text} Never skip that step.").get("candidate_id")
        self._run("reject", waiting or self._candidate(), "--reason", text)

    def curate(self, _):
        self._run("curate")

    def daily(self, text):
        self._run("write", f"Met the team. {text} Lunch was late. #decision", "--target", "daily")

    def scratchpad(self, text):
        self._run("scratchpad", "add", text)

    def capture(self, text):
        path = samples.save(
            self._repo.parent / "live.jsonl", samples.claude(text, f"Noted. {text}")
        )
        event = {"session_id": "claude-1", "cwd": str(self._repo), "transcript_path": str(path)}
        self._run("config", "set", "capture.last_recall", "true")
        for name in ("UserPromptSubmit", "PreCompact", "SessionEnd"):
            payload = json.dumps(event | {"hook_event_name": name, "prompt": text})
            self._run("hook", "claude-code", name, stdin=payload)

    def transcript(self, text):
        entries = samples.chat(f"Two things. {text} Also fix the build.", f"Done. {text}")
        path = samples.save(self._repo.parent / "chat.jsonl", entries)
        self._run("import", "transcript", path, "--apply")

    def instructions(self, text):
        (self._repo / "AGENTS.md").write_text(f"- {text}\n\n# {text}\n\n- Prefer small commits.\n")
        self._run("import", "instructions", "AGENTS.md", "--apply")

    def bundle(self, text):
        self._record()
        exported = json.dumps(self._json("export", "--format", "pi-governance"))
        path = self._repo.parent / "bundle.json"
        path.write_text(exported.replace(HARMLESS, json.dumps(text)[1:-1]).replace("mem_", "mem_x"))
        self._run("import", "bundle", path, "--apply")

    def remember(self, text):
        self._run("remember", text, "--global")

    def remember_beside_other_words(self, text):
        self._run("remember", f"Ship on Mondays. {text}")

    def edit(self, text):
        record = self._json("remember", "Name branches after their ticket.")["record"]["id"]
        self._run("edit", record, f"Name branches briefly. {text}")
        self._run("edit", record, "Name branches after their topic.", "--reason", text)

    def approve_with_new_words(self, text):
        self._run("approve", self._candidate(), "--text", f"Review daily. {text}")

    def labels(self, text):
        for flag in ("--tag", "--when", "--not-when"):
            self._run("edit", self._record(), flag, text)

    def guards(self, text):
        record = self._record()
        self._run("guard", "add", record, "--adds", text)
        self._run("guard", "add", record, "--command", "make", "--unless", text)
        self._run("guard", "remove", record, "--number", "1")
        flags = shlex.join(["--edit", text])
        rules = (HARMLESS, "Always tag a release before announcing it.")
        bullets = "".join(f"- {rule}\n  - Guard: `{flags}`\n" for rule in rules)
        (self._repo / "MEMORY.md").write_text(f"<!-- pi-memory export -->\n{bullets}")
        self._run("import", "instructions", "MEMORY.md", "--apply")

    def remarks(self, text):
        self._run("reinforce", self._record(), "--note", text)
        self._run("contest", self._record(), "--reason", text)
        self._run("patch", "undo")

    def inquiry(self, text):
        self._run("remember", "Always squash commits before merging.")
        conflict = self._json("remember", "Never squash commits before merging.")["inquiry_id"]
        self._run("inquiries", "answer", conflict, text)

    def evidence(self, text):
        analysis = ("evidence", "add-codebase-analysis", "--tool", "custom", "--exit-code", "1")
        self._run(*analysis, "--summary", text, "--command", text)
        self._run("failures", "--save")

    def query(self, text):
        for command in ("search", "context", "xray", "worth"):
            self._run(command, text)
        self._run("sessions", "search", text)

    def queue(self, text):
        self._run("hindsight", "retain", text, "--context", text)
        self._run("hindsight", "flush")

    def reports(self, text):
        for report in ("maintain", "diagnostics", "graph", "timeline", "procedure-candidates"):
            self._run(report, "--save")
        self._run("handoff", "--save", "--goal", text)

    def background(self, _):
        self._run("background", "enqueue", "timeline")
        self._run("background", "run")

    def backup(self, _):
        self._run("reindex")
        self._run("backup")

    def _record(self):
        return self._json("remember", HARMLESS)["record"]["id"]

    def _candidate(self):
        rule = f"Always label pull requests with area {len(self.said)} before asking for review."
        return self._json("write", rule)["candidate_id"]

    def _json(self, *words):
        return json.loads(self._run(*words, "--json").out)

    def _run(self, *words, stdin=""):
        ran = self._cli(*words, stdin=stdin, code=None)
        assert ran.code != 2, ran
        self.said.append((words[:2], ran.out + ran.err))
        return ran
