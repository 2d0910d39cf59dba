"""What a hook costs its host, in CPU time and as a multiple of starting Python.

python -m benchmarks.hooks [RECORDS]
"""

import compileall
import json
import os
import resource
import subprocess
import sys
import tempfile
from statistics import median

import pi_memory
from benchmarks import corpus
from pi_memory import Memory
from pi_memory.calls.making import make_guard
from pi_memory.operations.guards import add_guard
from pi_memory.operations.opening import open_engine

RUNS = 9
GUARDS = 50
HOOKS = {
    "start": ("SessionStart", {}),
    "before a call that passes": ("PreToolUse", {"tool_input": {"command": "git status | head"}}),
    "before a call that is stopped": ("PreToolUse", {"tool_input": {"command": "git step-7"}}),
    "tool call, no record speaks of it": ("PostToolUse", {"tool_input": {"command": "ls -la"}}),
    "tool call that brings a record": ("PostToolUse", {"tool_input": {"file_path": "web/a.ts"}}),
    "prompt": ("UserPromptSubmit", {"prompt": "Add a column to the orders table"}),
    "end of an answer": ("Stop", {"last_assistant_message": "The column is added."}),
}


def cpu_ms(folder: str, *words: str, payload: object = None) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, *words],
        input=json.dumps(payload).encode(),
        env={**os.environ, "PI_MEMORY_HOME": f"{folder}/home", "PI_MEMORY_TIMEOUT": "600"},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def main(size: int) -> None:
    # As pip does on installing.
    compileall.compile_dir(pi_memory.__path__[0], quiet=1)
    times: dict[str, list[float]] = {name: [] for name in ("python -c pass", *HOOKS)}
    with tempfile.TemporaryDirectory() as folder:
        with Memory.open(f"{folder}/home", folder) as memory:
            records = memory.remember_many(corpus.records(size - 1))
            memory.remember("Use pnpm, never npm.", paths=["web/**"])
        with open_engine(f"{folder}/home", folder) as engine:
            for number, record in enumerate(records[:GUARDS]):
                guard = make_guard(command=f"git step-{number}", level="block")
                add_guard(engine, record, guard, by="python")
        hook = ("-m", "pi_memory", "hook", "claude-code")
        for run in range(RUNS):
            common = {"session_id": f"run-{run}", "cwd": folder}
            times["python -c pass"].append(cpu_ms(folder, "-c", "pass"))
            for name, (event, fields) in HOOKS.items():
                times[name].append(cpu_ms(folder, *hook, event, payload=common | fields))
    python = median(times["python -c pass"])
    for name, taken in times.items():
        print(f"{name:36} {median(taken):6.0f} ms {median(taken) / python:6.1f}x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
