"""Recall@5, and the recall and quiet of the block, on a set of coding prompts."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from benchmarks.corpus import DEVELOPMENT, read_lines
from pi_memory.memory import Memory, open_engine
from pi_memory.model.enums import SearchMode
from pi_memory.model.recall import Request
from pi_memory.recall.pipeline import build_block, search

# Given a project and a prompt, returns ids of the set's memories.
Recaller = Callable[[str, str], list[str]]

_TRACE = (DEVELOPMENT / "trace.txt").read_text(encoding="utf-8")


def recall_of(prompts: list[dict], recaller: Recaller) -> float:
    """The share of a prompt's relevant memories that come back, over the prompts that have any."""
    return fmean(
        len({*row["relevant"]} & {*recaller(row["project"], row["prompt"])}) / len(row["relevant"])
        for row in prompts
        if row["relevant"]
    )


def measure(folder: Path, mode: SearchMode = SearchMode.HYBRID) -> dict[str, float]:
    """`folder` holds memories.jsonl and prompts.jsonl. Each project gets a store of its own."""
    prompts = read_lines(folder / "prompts.jsonl")
    by_type = defaultdict(list)
    for row in prompts:
        by_type[row["type"]].append(row)
    unrelated = by_type.pop("none")
    buried = [row | {"prompt": f"{_TRACE}\n{row['prompt']}"} for row in prompts]
    with _recallers(read_lines(folder / "memories.jsonl"), mode) as (first_five, block):
        sizes = [len(block(row["project"], row["prompt"])) for row in prompts if row["relevant"]]
        return {
            "recall_at_5": recall_of(prompts, first_five),
            **{name: recall_of(rows, first_five) for name, rows in sorted(by_type.items())},
            "after_a_trace": recall_of(buried, first_five),
            "block_recall": recall_of(prompts, block),
            "block_records": fmean(sizes),
            "quiet": fmean(not block(row["project"], row["prompt"]) for row in unrelated),
        }


@contextmanager
def _recallers(memories: list[dict], mode: SearchMode) -> Iterator[tuple[Recaller, Recaller]]:
    with tempfile.TemporaryDirectory() as scratch:
        engines, names = {}, {}
        for project in dict.fromkeys(row["project"] for row in memories):
            engines[project] = engine = open_engine(Path(scratch, project), scratch)
            rows = [row for row in memories if row["project"] == project]
            records = Memory(engine).remember_many(row["text"] for row in rows)
            names |= {record.id: row["id"] for record, row in zip(records, rows, strict=True)}

        def first_five(project: str, prompt: str) -> list[str]:
            hits = search(engines[project], Request(query=prompt, search_mode=mode), 5)
            return [names[hit.id] for hit in hits]

        def block(project: str, prompt: str) -> list[str]:
            built = build_block(engines[project], Request(query=prompt, search_mode=mode))
            return [names[id_] for id_ in built.ids]

        try:
            yield first_five, block
        finally:
            for engine in engines.values():
                engine.close()
