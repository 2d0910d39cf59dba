"""Starts each contender in a process of its own, and the peers in an environment of their own."""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
CACHE = ROOT / ".cache" / "benchmarks"
PEERS = {"mem0": "mem0ai==2.2.1", "mempalace": "mempalace==3.11.0"}


class Answer(NamedTuple):
    result: Any
    wall: float
    cpu: float


Ask = Callable[..., Answer]


@contextmanager
def started(name: str, folder: Path) -> Iterator[Ask]:
    """Yields `ask(method, *arguments)`. The contender keeps all its files in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    python = _peers_python() if name in PEERS else sys.executable
    with subprocess.Popen(
        [python, "-m", "benchmarks.contenders", name, str(folder)],
        cwd=ROOT,
        env=environment(folder),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def ask(method: str, *arguments: object) -> Answer:
            print(json.dumps([method, arguments]), file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                raise SystemExit(f"{name} stopped during `{method}`. Its error is above.")
            return Answer(*json.loads(line))

        yield ask


def environment(folder: Path) -> dict[str, str]:
    """No telemetry, none of the user's settings, and one thread for matrix products."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    own = ("PI_MEMORY", "MEM0", "MEMPAL", "XDG_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(own)} | {
        "HOME": str(folder),
        "HF_HOME": os.environ.get("HF_HOME") or str(caches / "huggingface"),
        "PI_MEMORY_HOME": str(folder / "home"),
        # A folder in the cache is not part of this repository's project.
        "GIT_CEILING_DIRECTORIES": str(folder.parent),
        "MEM0_TELEMETRY": "False",
        "ANONYMIZED_TELEMETRY": "False",
        "OPENBLAS_NUM_THREADS": "1",
    }


def _peers_python() -> str:
    folder = CACHE / "peers"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    same_model = [f"{name}=={version(name)}" for name in ("onnxruntime", "tokenizers")]
    wanted = [*PEERS.values(), *same_model]
    if not installed.exists() or installed.read_text().split() != wanted:
        print(f"Installing {' and '.join(PEERS.values())} into {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
        installed.write_text("\n".join(wanted))
    return str(python)
