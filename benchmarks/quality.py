"""How well pi-memory recalls and judges, beside two peers.

DATA is a folder with recall/, judgement/, instructions/ and locomo/. Without it, only the
project's own development sets are measured.
"""

import argparse
import json
from pathlib import Path

from benchmarks import judgement, locomo, recall
from benchmarks.corpus import DEVELOPMENT
from benchmarks.table import table
from benchmarks.workers import PEERS
from pi_memory.model.enums import SearchMode

_FOLDERS = {"recall": "recall", "judgement": "judgement", "conversations": "locomo"}

Columns = dict[str, dict[str, float]]


def coding_prompts(folder: Path, peers: bool) -> Columns:
    return {
        "pi-memory": recall.measure(folder),
        "without the model": recall.measure(folder, SearchMode.KEYWORD),
        "MiniLM alone": recall.measure_other(folder, "floor"),
        **{name: recall.measure_other(folder, name) for name in (PEERS if peers else ())},
    }


def measure(data: Path | None, parts: list[str], peers: bool) -> dict[str, Columns]:
    if data is None:
        sets = ("recall", "languages")
        return {f"development/{it}": coding_prompts(DEVELOPMENT / it, peers) for it in sets}
    measures = {
        "recall": lambda: coding_prompts(data / "recall", peers),
        "judgement": lambda: {"pi-memory": judgement.measure(data)},
        "conversations": lambda: {"pi-memory": locomo.measure(data)},
    }
    return {part: measures[part]() for part in parts}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA")
    parser.add_argument("--only", choices=_FOLDERS, nargs="+", default=list(_FOLDERS))
    parser.add_argument("--no-peers", action="store_true", help="leave out mem0 and mempalace")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_args()
    for part in arguments.only if arguments.data else ():
        if not (arguments.data / _FOLDERS[part]).is_dir():
            parser.error(f"{arguments.data} has no folder {_FOLDERS[part]}/. See --only.")
    results = measure(arguments.data, arguments.only, not arguments.no_peers)
    tables = (f"{name}\n\n{table(columns)}" for name, columns in results.items())
    print(json.dumps(results, indent=2) if arguments.json else "\n\n".join(tables))


if __name__ == "__main__":
    main()
