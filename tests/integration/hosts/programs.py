"""The real Claude Code and Codex, in a terminal as a person runs them, or headless."""

import glob
import json
from pathlib import Path

from pi_memory.hosts.checks.switches import codex_hashes
from tests.integration.hosts import install
from tests.integration.hosts.leftovers import assert_none_left
from tests.integration.hosts.terminal import ENTER, Terminal

CODEX_SETTINGS = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
"""


class ClaudeCode:
    name, hooks = "claude-code", ".claude/settings.json"
    install = staticmethod(install.claude_code)
    # Its automatic mode needs a check that only Anthropic's own servers make.
    arguments = ("--permission-mode=default", "--allowedTools=Bash(npm *),mcp__pi-memory")
    in_terminal = ()
    headless, unsaved = "-p", "--no-session-persistence"
    search, write = "mcp__pi-memory__memory_search", "mcp__pi-memory__memory_write"
    ready, leave = "for shortcuts", "/exit"
    transcripts, answered = ".claude/projects/*/*.jsonl", '"turn_duration"'
    typed = "{}"
    instructions, compacted = "CLAUDE.md", '"compact_boundary"'

    def connect(self, model):
        switches = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY")
        return dict.fromkeys(switches, "1") | {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "none",
        }

    def trust(self, folder):
        """What it saves of a person's answers on its first run in a folder."""
        path = Path.home() / ".claude.json"
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["none"]},
            "projects": {str(folder): {"hasTrustDialogAccepted": True}},
        }
        path.write_text(json.dumps(json.loads(path.read_text()) | answers))

    def will_run(self, model, command):
        model.will_call("Bash", command=command)

    def will_delegate(self, model, task, kind="general-purpose"):
        model.will_call("Agent", subagent_type=kind, description="An errand", prompt=task)


class Codex:
    name, hooks = "codex", ".codex/hooks.json"
    install = staticmethod(install.codex)
    arguments = ()
    # Or else a terminal leaves a daemon of Codex's own running. One test has it so.
    in_terminal = ("--no-daemon",)
    headless, unsaved = "exec", "--ephemeral"
    search, write = "mcp__pi_memory.memory_search", "mcp__pi_memory.memory_write"
    ready, leave = "scripted default", "/quit"
    transcripts, answered = ".codex/sessions/**/*.jsonl", '"task_complete"'
    # Marked as a paste, or else a busy Codex takes the Enter after it for part of one.
    typed = "\x1b[200~{}\x1b[201~"
    instructions, compacted = "AGENTS.md", '"type":"compacted"'

    def connect(self, model):
        (Path.home() / ".codex").mkdir(exist_ok=True)
        settings = CODEX_SETTINGS.format(url=model.url)
        (Path.home() / ".codex" / "config.toml").write_text(settings)
        return {}

    def trust(self, folder):
        """What it saves when a person trusts the folder, and then the hooks in /hooks."""
        hooks = codex_hashes()
        with (Path.home() / ".codex" / "config.toml").open("a") as settings:
            settings.write(f'\n[projects."{folder}"]\ntrust_level = "trusted"\n')
            for key, digest in hooks.items():
                settings.write(f'\n[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n')

    def will_run(self, model, command):
        model.will_call("exec_command", cmd=command, login=False)

    def will_delegate(self, model, task, **more):
        model.will_call("multi_agent_v1.spawn_agent", message=task, **more)


class Window(Terminal):
    """One conversation. Use it in `with`, which leaves by the host's own command, cleanly."""

    def __init__(self, host, folder, env):
        self._host = host
        self._earlier = _files("**/*.jsonl")
        self._answers = 0
        super().__init__([*host.program, *host.arguments, *host.in_terminal], folder, env)

    def __enter__(self):
        try:
            self.wait_for(self._host.ready)
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.enter(self._host.leave)
                self.until(lambda: self.process.poll() is not None)
                assert_none_left()
        finally:
            self.close()

    def say(self, prompt):
        self.enter(prompt)
        self.wait_for_answer()

    def compact(self):
        self.enter("/compact")
        self.until(lambda: self.gained(self._host.transcripts, self._host.compacted))
        if isinstance(self._host, Codex):  # it closes this as it does an exchange
            self.wait_for_answer()

    def enter(self, text):
        self.press(self._host.typed.format(text))
        self.settle()
        self.press(ENTER)

    def wait_for_answer(self):
        """The hooks have run by the time that the transcript closes the exchange."""
        self._answers += 1
        self.until(
            lambda: self.gained(self._host.transcripts, self._host.answered) >= self._answers
        )

    def gained(self, files, text):
        """How often the files that are new with this conversation hold a text."""
        new = _files(files) - self._earlier
        return sum(path.read_text(errors="replace").count(text) for path in new)


def _files(pattern):
    """Unlike `Path.glob`, this passes over a lock folder that vanishes meanwhile."""
    found = glob.glob(pattern, root_dir=Path.home(), recursive=True, include_hidden=True)  # noqa: PTH207
    return {Path.home() / name for name in found}


def has_the_tools(request):
    offered = json.dumps(request["tools"])
    return all(f'{name}"' in offered for name in ("memory_search", "memory_write"))
