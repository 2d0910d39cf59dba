"""`pi-memory mcp` as a host starts it, and hooks in processes of their own."""

import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace

from pi_memory.hosts.hooks.hook_call import PROBE

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


def spawned(cwd=None, flags=(), **env):
    """Takes the place of the `cli` fixture, for an agent whose hooks are real processes."""

    def run(*words, stdin):
        done = subprocess.run(
            [sys.executable, *flags, "-P", "-m", "pi_memory", *words],
            input=stdin,
            env=os.environ | env,
            cwd=cwd,
            capture_output=True,
            text=True,
            check=True,
            timeout=300,
        )
        return SimpleNamespace(out=done.stdout, err=done.stderr)

    return run


def probe(**env):
    ran = spawned(**env)("hook", "codex", "Stop", stdin=json.dumps(PROBE))
    return json.loads(ran.out)["pi_memory"]


def dying(module, name, when):
    """Python that makes the server die before or after a call, once hooks are being answered."""
    return f"""
import os, pi_memory.{module} as module
from pi_memory.hosts.hooks.hook_call import HookCall
real, answer = module.{name}, HookCall.answer
def dies(*given, **named):
    if {when == "after"}:
        real(*given, **named)
    os.kill(os.getpid(), 9)
def armed(*given):
    module.{name} = dies
    answer(*given)
HookCall.answer = armed
"""


class Server:
    def __init__(self, cwd, first="", flags=(), **env):
        """`first` is Python that runs in its process before it starts."""
        code = f"{first}\nimport sys\nfrom pi_memory.cli import main\nsys.exit(main())"
        self.process = subprocess.Popen(
            [sys.executable, *flags, "-P", "-c", code, "mcp"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | env,
            cwd=cwd,
            text=True,
        )
        self._env, self._asked = env, 0

    def ask(self, method, **params):
        self._asked += 1
        self.tell(method, id=self._asked, params=params)
        reply = json.loads(self.process.stdout.readline())
        assert reply["id"] == self._asked
        return reply["result"]

    def tell(self, method, **more):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **more}) + "\n")
        self.process.stdin.flush()

    def greeted(self):
        greeting = self.ask("initialize", **HELLO)
        self.tell("notifications/initialized")
        return greeting, self.ask("tools/list")

    def ready(self):
        self.greeted()
        until = time.monotonic() + 120
        while not probe(**self._env)["server"]:
            assert time.monotonic() < until
        return self

    def call(self, name, **arguments):
        return self.ask("tools/call", name=name, arguments=arguments)["content"][0]["text"]

    def answered(self):
        return sum(probe(**self._env)["server"]["answered"].values())

    def close(self):
        with self.process:
            self.process.kill()
