"""How fast search, `remember` and a cold `context` are, beside their floors and two peers.

The contenders take turns on each query, so that a busy machine slows them alike. The first run
embeds the corpus and installs the peers; later runs reuse both.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, median, quantiles

from benchmarks import corpus
from benchmarks.table import table
from benchmarks.workers import CACHE, PEERS, Ask, environment, started
from pi_memory.text.embedder import load_embedder

_LIMIT = 10
_WARM_UP = 5
_REMEMBERED = 50
_COLD_STARTS = 11
# mem0's local store takes seconds for each search at the larger size.
_MOST_FOR_PEERS = 10_000
_COLD_FLOOR = (
    "import numpy, onnxruntime, sqlalchemy\n"
    "from pi_memory.text.embedder import load_embedder\n"
    "load_embedder()"
)

Times = dict[str, list[float]]


def measure(size: int, peers: bool, clock: str) -> dict[str, float]:
    texts = corpus.records(size)
    vectors = str(corpus.vectors_file(texts, load_embedder(), CACHE))
    queries = corpus.queries()
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch, ExitStack() as running:
        ours = Path(scratch, "pi-memory")
        # In a process of its own, so that the memory measured is that of searching.
        with started("pi-memory", ours) as ask:
            figures = {"load without embedding, s": getattr(ask("load", texts, vectors), clock)}
        figures["file, MB"] = (ours / "home" / "memory.db").stat().st_size / 1e6
        names = ["pi-memory", "floor", *(PEERS if peers and size <= _MOST_FOR_PEERS else ())]
        asks = {name: running.enter_context(started(name, Path(scratch, name))) for name in names}
        for name in names[1:]:
            asks[name]("load", texts, vectors)
        for ask in asks.values():
            for number in range(_WARM_UP):
                ask("search", f"warm up {number}", _LIMIT)
        searches = _in_turns(asks, "search", [(query, _LIMIT) for query in queries], clock)
        figures |= _search_figures(searches)
        pair = {name: asks[name] for name in names[:2]}
        figures["exact top 10 kept"] = _kept(asks["pi-memory"], asks["floor"], queries)
        figures |= _remember_figures(pair, median(searches["pi-memory"]), clock)
        figures["peak memory, MB"] = asks["pi-memory"]("peak_megabytes").result
        return figures | _cold_figures(ours, queries, clock)


def _in_turns(asks: dict[str, Ask], method: str, calls: Sequence[tuple], clock: str) -> Times:
    times: Times = {name: [] for name in asks}
    for arguments in calls:
        for name, ask in asks.items():
            times[name].append(1000 * getattr(ask(method, *arguments), clock))
    return times


def _search_figures(times: Times) -> dict[str, float]:
    medians = {name: median(it) for name, it in times.items()}
    ours = medians["pi-memory"]
    return {
        **{f"search, {name}, ms": it for name, it in medians.items()},
        "search, pi-memory, 95th percentile, ms": quantiles(times["pi-memory"], n=20)[-1],
        "search / floor": ours / medians["floor"],
        **{f"{name} / search": medians[name] / ours for name in PEERS if name in medians},
    }


def _kept(ours: Ask, floor: Ask, queries: Sequence[str]) -> float:
    """The index holds 8-bit vectors. The floor's are the model's own."""
    shares = []
    for query in queries:
        exact = set(floor("search", query, _LIMIT).result)
        shares.append(len(exact & set(ours("search", query, _LIMIT, "semantic").result)) / _LIMIT)
    return fmean(shares)


def _remember_figures(pair: dict[str, Ask], search: float, clock: str) -> dict[str, float]:
    fresh = [(text,) for text in corpus.records(_REMEMBERED, seed=1)]
    remember, commit = map(median, _in_turns(pair, "remember", fresh, clock).values())
    return {
        "remember, ms": remember,
        "synced commit, ms": commit,
        "(remember - commit) / search": (remember - commit) / search,
    }


def _cold_figures(folder: Path, queries: Sequence[str], clock: str) -> dict[str, float]:
    context, floor = [], []
    # An installed package has its bytecode compiled.
    _process(folder, clock, "-m", "pi_memory", "context", "warm up")
    for query in queries[:: len(queries) // _COLD_STARTS][:_COLD_STARTS]:
        context.append(_process(folder, clock, "-m", "pi_memory", "context", "--", query))
        floor.append(_process(folder, clock, "-c", _COLD_FLOOR))
    return {
        "cold context, ms": median(context),
        "cold floor, ms": median(floor),
        "cold context / floor": median(context) / median(floor),
    }


def _process(folder: Path, clock: str, *arguments: str) -> float:
    def now() -> float:
        return time.perf_counter() if clock == "wall" else sum(os.times()[2:4])

    start = now()
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=environment(folder), check=True, capture_output=True)
    return 1000 * (now() - start)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000], metavar="N")
    parser.add_argument("--no-peers", action="store_true", help="leave out mem0 and mempalace")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_args()
    if min(arguments.sizes) <= _LIMIT:
        parser.error(f"a size is a number of records above {_LIMIT}")
    results = {
        f"{size:,} records": measure(size, not arguments.no_peers, arguments.clock)
        for size in arguments.sizes
    }
    print(json.dumps(results, indent=2) if arguments.json else table(results))


if __name__ == "__main__":
    main()
