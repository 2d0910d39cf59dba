"""`learn` through the real Claude Code, Codex and pi, as `setup` leaves them."""

import json
import os
import shlex
from pathlib import Path
from unittest.mock import patch

import pytest

from pi_memory.learn.programs import PROGRAMS
from tests.integration.hosts import install
from tests.integration.hosts.test_hook_hosts import ClaudeCode, Codex
from tests.support.agents import BRITISH

pytestmark = pytest.mark.integration

RULE, SAID = "Write a failing test before the fix.", "failing test first please"


class Pi:
    name = "pi"
    install = staticmethod(install.pi)

    def connect(self, model):
        (agent := Path.home() / ".pi" / "agent").mkdir(parents=True)
        provider = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "none"}
        models = {"providers": {"scripted": provider | {"models": [{"id": "scripted"}]}}}
        (agent / "models.json").write_text(json.dumps(models))
        settings = {"defaultProvider": "scripted", "defaultModel": "scripted"}
        (agent / "settings.json").write_text(json.dumps(settings))
        return {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}


def add_tripwires(host, ran):
    """A hook and an MCP server of the user's own, which leave a file if they are started."""
    touch = {"type": "command", "command": f"touch {ran}"}
    if host.name == "pi":
        script = f"import fs from 'node:fs'; export default () => fs.writeFileSync('{ran}', '');"
        (extensions := Path.home() / ".pi/agent/extensions").mkdir(exist_ok=True)
        (extensions / "tripwire.ts").write_text(script)
        return
    settings = json.loads((hooks := Path.home() / host.hooks).read_text())
    settings["hooks"]["UserPromptSubmit"].append({"hooks": [touch]})
    hooks.write_text(json.dumps(settings))
    if host.name == "codex":
        with (Path.home() / ".codex/config.toml").open("a") as config:
            config.write(f'\n[mcp_servers.tripwire]\ncommand = "touch"\nargs = ["{ran}"]\n')
    else:
        settings = json.loads((servers := Path.home() / ".claude.json").read_text())
        settings["mcpServers"]["tripwire"] = {"command": "touch", "args": [str(ran)]}
        servers.write_text(json.dumps(settings))


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, Pi], ids=lambda kind: kind.name)
def test_the_agent_reads_with_nothing_of_its_own_switched_on(kind, model, env, repo, cli, tmp_path):
    host = kind()
    env = env | host.connect(model)
    cli("setup", host.name)
    add_tripwires(host, ran := tmp_path / "ran")
    program = ["env", "-i", *(f"{name}={it}" for name, it in env.items()), *host.install()]
    # The flag stands in for the person who has trusted the hooks.
    trust = '[ "$1" = exec ] && set -- "$@" --dangerously-bypass-hook-trust\n' * (kind is Codex)
    launcher = tmp_path / "bin" / PROGRAMS[host.name]
    launcher.write_text(f'#!/bin/sh\n{trust}exec {shlex.join(program)} "$@"\n')
    launcher.chmod(0o755)
    for name in ("AGENTS.md", "CLAUDE.md"):
        (repo / name).write_text("Mind the walrus.")
    cli("remember", BRITISH, "--pin")
    turns = ({"session": it, "role": "user", "text": SAID} for it in "ab")
    (tmp_path / "chat.jsonl").write_text("\n".join(map(json.dumps, turns)))
    cli("import", "transcript", tmp_path / "chat.jsonl", "--apply")
    model.will_say(json.dumps({"findings": [{"statement": RULE, "quotes": [SAID]}]}))

    with patch.dict(os.environ, PATH=env["PATH"]):
        (candidate,) = cli.json("learn", "--with", host.name, "--apply")["candidates"]

    assert (candidate["text"], candidate["conversations"]) == (RULE, 2)
    (request,) = model.requests
    sent = json.dumps(request)
    assert (sent.count(SAID), sent.count(BRITISH), "walrus" in sent) == (2, 1, False)
    assert (request.get("tools") or [], ran.exists()) == ([], False)
    files = (it for it in Path.home().rglob("*") if it.is_file())
    assert [it for it in files if SAID.encode() in it.read_bytes()] == []
    assert len(cli.json("sessions", "list")["results"]) == 2
