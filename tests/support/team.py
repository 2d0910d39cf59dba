"""People who each have a clone and a home folder of their own, and meet only through git."""

import json
import subprocess

from tests.support.agents import ClaudeCode

PNPM = "Use pnpm to install dependencies, never npm."
YARN = "Use yarn to install dependencies, never npm."
ALEMBIC = "Write database migrations with Alembic."
UTC = "Store every timestamp in UTC."


class Teammate:
    def __init__(self, name, origin, cli, monkeypatch):
        self.folder, self.home = origin.parent / name, origin.parent / f"{name}-home"
        self.file = self.folder / "AGENTS.md"
        self.email = f"{name}@example.com"
        self._cli, self._monkeypatch = cli, monkeypatch
        subprocess.run(["git", "clone", "-q", "--template=", origin, self.folder], check=True)

    def __call__(self, *words, within=".", **options):
        with self._monkeypatch.context() as patch:
            patch.chdir(self.folder / within)
            patch.setenv("PI_MEMORY_HOME", str(self.home))
            patch.setenv("GIT_AUTHOR_EMAIL", self.email)
            return self._cli(*words, **options)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).out)

    def git(self, *words, fails=False):
        with self._monkeypatch.context() as patch:
            patch.setenv("GIT_AUTHOR_EMAIL", self.email)
            command = ["git", "-C", self.folder, "-c", "core.editor=true", *words]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert bool(done.returncode) == fails, done
        return done.stdout.strip()

    def teaches(self, text, *flags):
        return self.json("remember", text, *flags)["record"]["id"]

    def commits(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Change the rules")

    def pushes(self):
        self.commits()
        self.git("push")

    def shares(self, *words):
        result = self.json("share", *words, "--apply")
        self.pushes()
        return result

    def pulls(self, how="--no-rebase", fails=False):
        self.git("pull", how, "--no-edit", fails=fails)

    def accepts(self):
        self.pulls()
        self("approve", "--all")

    def replaces(self, old, new):
        assert old in self.text
        self.file.write_text(self.text.replace(old, new))

    def deletes(self, words):
        self.file.write_text("".join(it for it in self.text.splitlines(True) if words not in it))

    def starts(self):
        """A new conversation in Claude Code. `sent` is what it got, and `line` what was shown."""
        agent = ClaudeCode(self, self.folder, self.folder.parent)
        agent.starts()
        agent.line = agent.output.get("systemMessage", "")
        return agent

    def meets(self, command):
        return self.json("guard", "check", command)["verdict"]

    def id_of(self, text):
        return next(it["id"] for it in self.json("list")["records"] if it["text"] == text)

    @property
    def text(self):
        return self.file.read_text()

    @property
    def inbox(self):
        return self.json("inbox")["candidates"]

    @property
    def patches(self):
        return [it["id"] for it in self.json("patch", "list", "--status", "proposed")["patches"]]

    @property
    def briefing(self):
        return self.json("briefing")["text"]

    @property
    def diff(self):
        return self.json("share")["diff"]
