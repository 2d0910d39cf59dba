import os
import subprocess
from pathlib import Path

import pytest

from tests.integration.hosts.model import ScriptedModel
from tests.integration.hosts.pi import PATIENCE
from tests.integration.hosts.programs import ClaudeCode, Codex, Window


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def env(tmp_path):
    """All that an agent gets. Its `npm` does nothing, and deadlines allow for a busy machine."""
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "npm").write_text("#!/bin/sh\necho added 1 package\n")
    (tools / "npm").chmod(0o755)
    return {
        "HOME": os.environ["HOME"],
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "PI_MEMORY_TIMEOUT": "120",
    }


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda kind: kind.name)
def host(request, programs):
    host = request.param()
    host.program = programs[host.name]
    return host


@pytest.fixture(scope="session")
def programs():
    return {kind.name: kind.install() for kind in (ClaudeCode, Codex)}


@pytest.fixture
def host_env(host, model, env, repo, cli):
    """That of a host which has been set up."""
    env |= host.connect(model)
    cli("setup", host.name)
    host.trust(repo)
    hooks = Path.home() / host.hooks
    hooks.write_text(hooks.read_text().replace('"timeout": 15', f'"timeout": {PATIENCE}'))
    return env


@pytest.fixture
def window(host, host_env, repo):
    return lambda: Window(host, repo, host_env)


@pytest.fixture
def converse(window):
    """Runs a conversation in which a person types these prompts."""

    def converse(*prompts):
        with window() as terminal:
            for prompt in prompts:
                terminal.say(prompt)

    return converse


@pytest.fixture
def headless(host, host_env, repo):
    """Runs a prompt as a script does."""

    def headless(prompt, *flags):
        done = subprocess.run(
            [*host.program, host.headless, *host.arguments, *flags, prompt],
            cwd=repo,
            env=host_env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done

    return headless
