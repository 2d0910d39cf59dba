import os
import subprocess
from collections import Counter

import pytest

from pi_memory.hosts.checks.probe import probe
from pi_memory.hosts.setup.plans import Host
from pi_memory.hosts.setup.written import written
from tests.integration.hosts.leftovers import assert_none_left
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
def host(request):
    host = request.param()
    host.program = host.install()
    return host


@pytest.fixture
def host_env(host, model, env, repo, cli):
    """That of a host exactly as `setup` leaves it, with no longer deadline either."""
    del env["PI_MEMORY_TIMEOUT"]
    env |= host.connect(model)
    cli("setup", host.name)
    host.trust(repo)
    return env


@pytest.fixture
def served(host, model):
    """At each request to the model, the hooks that the running server had answered so far.

    The model takes its time until the server has loaded, since until then a hook does its own work.
    """
    counts, reply_to = [], model.reply_to

    def ask_first(request):
        hook = written(Host(host.name)).hooks[0]
        servers = (probe(Host(host.name), hook).server for _ in range(100))
        server = next(filter(None, servers), None)
        counts.append(Counter(server.answered if server else ()))
        return reply_to(request)

    model.reply_to = ask_first
    return counts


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
            [*host.program, *host.arguments, host.headless, *flags, prompt],
            cwd=repo,
            env=host_env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done
        assert_none_left()

    return headless
