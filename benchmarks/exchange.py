"""How import and export grow with their input, in CPU time and peak memory.

    python -m benchmarks.exchange [RECORDS]

Each job runs at a size and at ten times that size, in a process of its own and without the
embedding model, whose cost is the same for every record.
"""

import json
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from pi_memory.engine import Engine
from pi_memory.exchange.export import ExportFormat, export
from pi_memory.exchange.instructions.importer import import_instructions
from pi_memory.exchange.stores.importer import import_bundle, import_pi


def write_input(folder: Path, size: int) -> None:
    texts = [f"Keep service {n} behind the gateway, and log its errors." for n in range(size)]
    rows = (
        {"id": f"mem_{n}", "statement": text, "evidence": [{"ref": "daily/2026-01-01.md"}]}
        for n, text in enumerate(texts)
    )
    (folder / "memory").mkdir(parents=True)
    (folder / "memory" / "L2.playbooks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "AGENTS.md").write_text("".join(f"- {text}\n" for text in texts[: size // 10]))


def _export(form: ExportFormat) -> Callable[[Engine, Path], object]:
    return lambda engine, folder: (folder / form).write_text(export(engine, form))


def _import(form: ExportFormat) -> Callable[[Engine, Path], object]:
    return lambda engine, folder: import_bundle(
        engine, folder / form, apply=True, by="benchmark", as_mine=True
    )


# Each job, and the store that it works on.
JOBS: dict[str, tuple[str, Callable[[Engine, Path], object]]] = {
    "import pi": (
        "first",
        lambda engine, folder: import_pi(engine, folder, apply=True, by="benchmark", as_mine=True),
    ),
    "export json": ("first", _export(ExportFormat.JSON)),
    "export pi-governance": ("first", _export(ExportFormat.GOVERNANCE)),
    "export markdown": ("first", _export(ExportFormat.MARKDOWN)),
    "import bundle, json": ("second", _import(ExportFormat.JSON)),
    "import bundle, pi-governance": ("third", _import(ExportFormat.GOVERNANCE)),
    "import instructions, a tenth": (
        "fourth",
        lambda engine, folder: import_instructions(engine, folder / "AGENTS.md", apply=True),
    ),
}


def measure(job: str, folder: Path) -> tuple[float, float]:
    """Seconds of CPU, and the process's peak in megabytes."""
    store, run = JOBS[job]
    (home := folder / store).mkdir(exist_ok=True)
    (home / "config.toml").write_text(f"[embedding]\nmodel = {json.dumps(str(home))}\n")
    with Engine(home, folder, download=False, notify=lambda _: None) as engine:
        started = time.process_time()
        run(engine, folder)
        seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    size = int(sys.argv[1]) if sys.argv[1:] else 2_000
    fresh = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as top, ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
        folders = [Path(top) / "small", Path(top) / "large"]
        write_input(folders[0], size)
        write_input(folders[1], 10 * size)
        print(f"{'Records':<30}{size:>18,}{10 * size:>18,}{'time ratio':>12}")
        for job in JOBS:
            small, large = (pool.submit(measure, job, folder).result() for folder in folders)
            cells = "".join(f"{seconds:>9.2f} s{peak:>4.0f} MB" for seconds, peak in (small, large))
            print(f"{job:<30}{cells}{large[0] / small[0]:>12.1f}", flush=True)


if __name__ == "__main__":
    main()
