"""What erasing costs, and what it leaves others to pay, at two sizes.

python -m benchmarks.erasure [TURNS ...]

Each figure is CPU time, and is compared with another job of the same run.
"""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import corpus
from benchmarks.table import table
from pi_memory import Memory

PURGES = 20
RUNS = 3
# Stops the purge as Ctrl-C would, once it has committed.
INTERRUPTED = """
import sys
from pi_memory import cli
from pi_memory.store.store import Store
def interrupt(_): raise KeyboardInterrupt
Store.compact = interrupt
sys.exit(cli.main(sys.argv[1:]))
"""
VACUUM = """
import os, pathlib
from pi_memory.store.database import Database
Database(pathlib.Path(os.environ["PI_MEMORY_HOME"], "memory.db")).rows("VACUUM")
"""
# Vectors would hide the cost of checking the turns.
IMPORT = """
import sys
from pi_memory import cli
from pi_memory.exchange.transcripts import importer
importer.VECTORS_PER_IMPORT = 0
sys.exit(cli.main(sys.argv[1:]))
"""


class Machine:
    def __init__(self, folder: Path) -> None:
        self.folder, self.home = folder, folder / "home"
        self.output = ""

    def run(self, *words: object, code: str = "", stdin: str = "", exits: int = 0) -> float:
        """Seconds of CPU time. `code` takes the place of the command line's entry point."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        ran = subprocess.run(
            [sys.executable, *(("-c", code) if code else ("-m", "pi_memory")), *map(str, words)],
            cwd=self.folder,
            env={**os.environ, "PI_MEMORY_HOME": str(self.home), "PI_MEMORY_TIMEOUT": "600"},
            input=stdin,
            text=True,
            capture_output=True,
            check=False,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if ran.returncode != exits:
            raise RuntimeError(ran.stderr)
        self.output = ran.stdout
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def purge(self, text: str, **options: object) -> float:
        self.run("remember", text, "--json")
        record = json.loads(self.output)["record"]["id"]
        return self.run("forget", record, "--purge", "--yes", **options)

    def prompt(self) -> float:
        seconds = []
        for _ in range(RUNS):
            event = {"session_id": os.urandom(4).hex(), "prompt": "Install lodash with npm"}
            seconds.append(self.run("hook", "codex", "UserPromptSubmit", stdin=json.dumps(event)))
            if "pnpm" not in self.output:
                raise RuntimeError("The hook gave no block.")
        return max(seconds)


def write_chat(path: Path, turns: int) -> Path:
    sentences, chance = corpus.records(2_000), random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for number in range(turns):
            text = " ".join(chance.choices(sentences, k=3))
            turn = {"session": f"s{number // 100}", "id": f"m{number}", "role": "assistant"}
            file.write(json.dumps(turn | {"text": text}) + "\n")
    return path


def made_up(words: int) -> str:
    chance = random.Random(words)
    return " ".join("".join(chance.choices("bdfgklmnprstvzaeiou", k=7)) for _ in range(words))


def measure(turns: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        machine, chat = Machine(Path(name)), write_chat(Path(name, "chat.jsonl"), turns)
        importing = ("import", "transcript", chat, "--apply")
        # Half are statements and half are phrases, each of another length.
        for words in range(1, 1 + PURGES // 2):
            machine.purge(f"{made_up(words + PURGES // 2)}.")
            machine.run("forget", "--matching", made_up(words), "--purge", "--yes")
        after_purges = machine.run(*importing, code=IMPORT)
        shutil.rmtree(machine.home)

        with Memory.open(machine.home, name) as memory:
            memory.remember_many([*corpus.records(turns // 50), "Use pnpm, never npm."])
        imported = machine.run(*importing, code=IMPORT)
        rewrite, prompt = machine.run(code=VACUUM), machine.prompt()
        alone = machine.purge("Our takeover of Quillfeather stays confidential.")
        machine.run("remember", "Zanzibrite signs the contract in March.")
        machine.run("backup")
        machine.run("backup")
        backed_up = machine.purge("Zanzibrite signs the contract in March.")
        machine.purge("Ombrelune audits us in May.", code=INTERRUPTED, exits=128 + signal.SIGINT)
        return {
            "Store, MB": (machine.home / "memory.db").stat().st_size // 10**6,
            "Start and rewrite the file, s": rewrite,
            "Purge, s": alone,
            "Purge / rewrite": alone / rewrite,
            "Purge with two backups, s": backed_up,
            "With two backups / without": backed_up / alone,
            "Prompt hook after an interrupted purge / before": machine.prompt() / prompt,
            "Import, s": imported,
            f"Import after {PURGES} purges / before": after_purges / imported,
        }


if __name__ == "__main__":
    sizes = [int(size) for size in sys.argv[1:]] or [50_000, 500_000]
    print(table({f"{size:,} turns": measure(size) for size in sizes}))
