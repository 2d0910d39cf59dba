"""How long a host waits for each hook, as a multiple of starting Python.

python -m benchmarks.hooks [RECORDS [TURNS]]

Each hook is the whole process that `setup` writes, timed by the wall clock in a git repository,
first with `pi-memory mcp` running and then without. Every prompt and answer is a new one.
"""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from statistics import median

import pi_memory
from benchmarks import corpus
from benchmarks.contenders import recalling
from benchmarks.workers import CACHE
from pi_memory import Memory
from pi_memory.calls.making import make_guard
from pi_memory.hosts.hooks.hook_call import PROBE
from pi_memory.hosts.setup.launch import hook_line, program
from pi_memory.model.turn import Role, Turn
from pi_memory.operations.guards import add_guard
from pi_memory.operations.opening import open_engine
from pi_memory.retain.capture.turns import capture
from pi_memory.text.embedder import load_embedder

GUARDS = 50
TURNS_EACH = 20
PYTHON = "python -c pass"
IDLE_SECONDS = 5
# Long enough for the server to close the store, as it does while a person or a model thinks.
PAUSE_SECONDS = 2.2


def prepare(home: Path, project: Path, records: int, turns: int) -> None:
    git = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")
    for step in ("init -q", "commit -q --allow-empty -m Start"):
        subprocess.run([*git, *step.split()], cwd=project, check=True)
    texts, embedder = corpus.records(records), load_embedder()
    vectors = corpus.vectors_file(texts, embedder, CACHE)
    with Memory.open(home, project) as memory:
        with recalling(embedder, texts, vectors):
            stored = memory.remember_many(texts[1:])
        memory.remember("Use pnpm, never npm.", paths=["web/**"])
    with open_engine(home, project) as engine:
        for number, record in enumerate(stored[:GUARDS]):
            guard = make_guard(command=f"git step-{number}", level="block")
            add_guard(engine, record, guard, by="python")
        # Their vectors are left pending, as no hook reads those.
        start, roles = engine.now() - timedelta(seconds=turns), (Role.USER, Role.ASSISTANT)
        said = (
            Turn(
                conversation=f"earlier-{at // TURNS_EACH}",
                role=roles[at % 2],
                text=text,
                time=start + timedelta(seconds=at),
            )
            for at, text in enumerate(corpus.records(turns, seed=2))
        )
        capture(engine, said, live=False)


class Conversation:
    """Claude Code's side: it writes the transcript and runs the hooks."""

    def __init__(
        self, project: Path, name: str, times: dict[str, list[float]], pause: float = 0
    ) -> None:
        self._pause = pause
        self._transcript = project.parent / f"{name}.jsonl"
        self._common = {"session_id": name, "cwd": str(project)}
        self._common["transcript_path"] = str(self._transcript)
        self._times, self._lines = times, 0

    def run(self, prompts: Iterator[str], exchanges: int) -> None:
        self._hook("A start, with its briefing", "SessionStart", source="startup")
        for number in range(exchanges):
            prompt = next(prompts)
            time.sleep(self._pause)
            self._times[PYTHON].append(timed([sys.executable, "-c", "pass"]))
            self._hook(
                "A prompt" if number else "The first prompt", "UserPromptSubmit", prompt=prompt
            )
            self._write("user", prompt)
            self._call("Before a tool call", "Bash", command="git status --short | head")
            if not number:
                self._call("Before one that a guard stops", "Bash", command="git step-7")
                self._call("Before one that brings a record", "Read", file_path="web/a.ts")
            answer = f"I looked into it. {next(prompts)} The tests pass."
            self._write("assistant", answer)
            self._hook("After an answer", "Stop", last_assistant_message=answer)

    def _call(self, label: str, tool: str, **arguments: str) -> None:
        self._hook(label, "PreToolUse", tool_name=tool, tool_input=arguments)

    def _hook(self, label: str, event: str, **fields: object) -> None:
        words = ["sh", "-c", hook_line("claude-code", event)]
        time.sleep(self._pause)
        self._times[label].append(timed(words, self._common | fields))

    def _write(self, role: str, text: str) -> None:
        self._lines += 1
        name = self._common["session_id"]
        line = {
            "type": role,
            "sessionId": name,
            "uuid": f"{name}-{self._lines}",
            "parentUuid": f"{name}-{self._lines - 1}" if self._lines > 1 else None,
            "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "cwd": self._common["cwd"],
            "message": {"role": role, "content": [{"type": "text", "text": text}]},
        }
        with self._transcript.open("a") as file:
            file.write(json.dumps(line) + "\n")


def timed(words: list[str], payload: object = None) -> float:
    started = time.perf_counter()
    done = subprocess.run(
        words, input=json.dumps(payload).encode(), capture_output=True, check=True
    )
    taken = 1000 * (time.perf_counter() - started)
    if done.stderr:
        raise SystemExit(done.stderr.decode())
    return taken


def answered() -> int | None:
    """How many hooks a running server has answered."""
    probe = [*program(), "hook", "claude-code", "Stop"]
    said = subprocess.run(probe, input=json.dumps(PROBE).encode(), capture_output=True, check=True)
    server = json.loads(said.stdout)["pi_memory"]["server"]
    return server and sum(server["answered"].values())


@contextmanager
def server(project: Path) -> Iterator[int]:
    """It has served tool calls too, so that all that it ever loads is in memory."""
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    hello["clientInfo"] = {"name": "benchmark", "version": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    started = time.perf_counter()
    with subprocess.Popen([*program(), "mcp"], cwd=project, **pipes) as process:

        def send(method: str, **more: object) -> None:
            process.stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **more}) + "\n")
            if "id" in more and "result" not in json.loads(process.stdout.readline()):
                raise SystemExit(f"The server refused {method}.")

        send("initialize", id=1, params=hello)
        send("notifications/initialized")
        send("tools/list", id=2)
        print(f"The server listed its tools after {1000 * (time.perf_counter() - started):.0f} ms.")
        while answered() is None:
            time.sleep(0.1)
        for number, name in enumerate(("memory_search", "session_search") * 2, 3):
            send("tools/call", id=number, params={"name": name, "arguments": {"query": "tests"}})
        yield process.pid


def report(title: str, times: dict[str, list[float]]) -> None:
    python = median(times[PYTHON])
    print(f"\n{title}")
    for name, taken in times.items():
        print(
            f"  {name:32} {median(taken):7.1f} ms {median(taken) / python:5.1f}x  of {len(taken)}"
        )


def report_use(pid: int) -> None:
    """From Linux's /proc."""
    if (status := Path(f"/proc/{pid}/status")).exists():
        peak = int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

        def ticks() -> int:
            return sum(
                map(int, status.with_name("stat").read_text().rpartition(")")[2].split()[11:13])
            )

        time.sleep(PAUSE_SECONDS)
        before = ticks()
        time.sleep(IDLE_SECONDS)
        idle = ticks() - before
        print(f"  At most {peak:.0f} MB, and {idle} ticks of CPU in {IDLE_SECONDS} idle s.")


def measure(home: Path, project: Path) -> None:
    os.environ.update(PI_MEMORY_HOME=str(home), PI_MEMORY_TIMEOUT="600")
    # As pip does on installing.
    compileall.compile_dir(pi_memory.__path__[0], quiet=1)
    prompts, run = iter(corpus.queries()), os.urandom(4).hex()
    served, paused, alone = (defaultdict(list) for _ in range(3))
    with server(project) as pid:
        for number in range(7):
            Conversation(project, f"served-{run}-{number}", served).run(prompts, 6)
        for number in range(3):
            Conversation(project, f"paused-{run}-{number}", paused, PAUSE_SECONDS).run(prompts, 5)
        report("With the server running, one after another", served)
        report("With the server running, each after a pause", paused)
        hooks = sum(len(it) for name, it in (*served.items(), *paused.items()) if name != PYTHON)
        print(f"  It answered {answered()} of these {hooks} hooks.")
        report_use(pid)
    for number in range(3):
        Conversation(project, f"alone-{run}-{number}", alone).run(prompts, 4)
    report("With no server", alone)


def main(records: int = 1000, turns: int = 500) -> None:
    with tempfile.TemporaryDirectory() as folder:
        home, project = Path(folder, "home"), Path(folder, "project")
        project.mkdir()
        prepare(home, project, records, turns)
        measure(home, project)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
