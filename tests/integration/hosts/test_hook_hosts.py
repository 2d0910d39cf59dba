"""The real Claude Code and Codex, as `setup` leaves them, against a scripted model."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.integration.hosts import install
from tests.integration.hosts.pi import PATIENCE
from tests.support.agents import BRITISH, CORRECTION, MIGRATIONS, PNPM

pytestmark = pytest.mark.integration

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

[mcp_servers.pi-memory]
required = true
startup_timeout_sec = {patience}
"""


class ClaudeCode:
    name, hooks = "claude-code", ".claude/settings.json"
    install = staticmethod(install.claude_code)
    arguments = ("--allowedTools=Bash(npm *),mcp__pi-memory", "-p")
    search = "mcp__pi-memory__memory_search"

    def connect(self, model):
        switches = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY")
        return dict.fromkeys(switches, "1") | {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "none",
            "MCP_TIMEOUT": f"{PATIENCE}000",
        }

    def will_run(self, model, command):
        model.will_call("Bash", command=command)


class Codex:
    name, hooks = "codex", ".codex/hooks.json"
    install = staticmethod(install.codex)
    # This flag stands in for the person who trusts the hooks in /hooks.
    arguments = ("exec", "--dangerously-bypass-hook-trust")
    search = "mcp__pi_memory.memory_search"

    def connect(self, model):
        (Path.home() / ".codex").mkdir()
        settings = CODEX_SETTINGS.format(url=model.url, patience=PATIENCE)
        (Path.home() / ".codex" / "config.toml").write_text(settings)
        return {}

    def will_run(self, model, command):
        model.will_call("exec_command", cmd=command, login=False)


@pytest.fixture(scope="session", params=[ClaudeCode, Codex], ids=lambda kind: kind.name)
def host(request):
    host = request.param()
    host.program = host.install()
    return host


@pytest.fixture
def converse(host, model, env, repo, cli):
    """Runs a conversation of one prompt."""
    env |= host.connect(model)
    cli("setup", host.name)
    hooks = Path.home() / host.hooks
    hooks.write_text(hooks.read_text().replace('"timeout": 15', f'"timeout": {PATIENCE}'))

    def converse(prompt):
        done = subprocess.run(
            [*host.program, *host.arguments, prompt],
            cwd=repo,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done

    return converse


def test_a_correction_is_captured_once_and_reaches_the_next_conversation(converse, model, cli):
    cli("remember", BRITISH, "--pin")
    converse(CORRECTION)
    assert model.seen().count(BRITISH) == 1
    assert len(cli.json("inbox")["candidates"]) == 1
    assert [it["turns"] for it in cli.json("sessions", "list")["results"]] == [2]

    converse("Install lodash as a dependency with npm")
    assert "always use pnpm" in model.seen()
    assert "Trouble" not in json.dumps(cli.json("doctor"))


def test_a_rule_arrives_with_an_action_and_the_tools_answer(converse, host, model, cli):
    cli("remember", PNPM)
    cli("remember", MIGRATIONS)
    host.will_run(model, "npm install")
    model.will_call(host.search, query="schema changes", limit=1)
    converse("Carry on")

    requests = [json.dumps(request) for request in model.requests]
    assert [it.count(PNPM) for it in requests] == [0, 1, 1]
    assert [it.count(MIGRATIONS) for it in requests] == [0, 0, 1]
