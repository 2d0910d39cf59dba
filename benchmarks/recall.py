"""Recall@5, and the recall and quiet of the block, on a set of coding prompts.

A set is a folder with memories.jsonl and prompts.jsonl. Each project in it gets its own store.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.corpus import DEVELOPMENT, read_lines
from benchmarks.workers import started
from pi_memory.memory import Memory
from pi_memory.model.enums import SearchMode
from pi_memory.model.recall import Request
from pi_memory.operations.opening import open_engine
from pi_memory.operations.recall import context, search

# Given a row of prompts.jsonl, returns the texts that came back for it.
Recaller = Callable[[dict], list[str]]


def measure(
    folder: Path, mode: SearchMode = SearchMode.HYBRID, *, with_trace: bool = True
) -> dict[str, float]:
    memories, prompts = _read(folder)
    with TemporaryDirectory() as scratch, ExitStack() as stores:
        engines, texts = {}, {}
        for at, (project, its_texts) in enumerate(memories.items()):
            engines[project] = stores.enter_context(open_engine(Path(scratch, str(at)), scratch))
            records = Memory(engines[project]).remember_many(its_texts)
            texts |= {record.id: text for record, text in zip(records, its_texts, strict=True)}

        def first_five(row: dict) -> list[str]:
            request = Request(query=row["prompt"], search_mode=mode)
            return [texts[hit.id] for hit in search(engines[row["project"]], request, 5)]

        def block(row: dict) -> list[str]:
            request = Request(query=row["prompt"], search_mode=mode)
            return [texts[id_] for id_ in context(engines[row["project"]], request).ids]

        blocks = [(row, block(row)) for row in prompts]
        return _search_figures(prompts, first_five, with_trace) | {
            "block recall": fmean(_share(row, found) for row, found in blocks if row["relevant"]),
            "block size": fmean(len(found) for row, found in blocks if row["relevant"]),
            "quiet": fmean(not found for row, found in blocks if not row["relevant"]),
        }


def measure_other(folder: Path, contender: str) -> dict[str, float]:
    memories, prompts = _read(folder)
    with TemporaryDirectory() as scratch, ExitStack() as running:
        asks = {}
        for at, (project, texts) in enumerate(memories.items()):
            asks[project] = running.enter_context(started(contender, Path(scratch, str(at))))
            asks[project]("load", texts, None)
        return _search_figures(
            prompts, lambda row: asks[row["project"]]("search", row["prompt"], 5).result
        )


def _read(folder: Path) -> tuple[dict[str, list[str]], list[dict]]:
    """The texts of each project, and the prompts with the texts that are relevant to them."""
    memories, texts = defaultdict(list), {}
    for row in read_lines(folder / "memories.jsonl"):
        memories[row["project"]].append(row["text"])
        texts[row["project"], row["id"]] = row["text"]
    return memories, [
        row | {"relevant": {texts[row["project"], id_] for id_ in row["relevant"]}}
        for row in read_lines(folder / "prompts.jsonl")
    ]


def _search_figures(
    prompts: list[dict], first_five: Recaller, with_trace: bool = True
) -> dict[str, float]:
    answerable = [row for row in prompts if row["relevant"]]
    by_type = defaultdict(list)
    for row in answerable:
        by_type[row["type"]].append(_share(row, first_five(row)))
    figures = {"Recall@5": fmean(share for shares in by_type.values() for share in shares)}
    figures |= {f"Recall@5, {name}": fmean(shares) for name, shares in sorted(by_type.items())}
    if with_trace:
        shares = (_share(row, first_five(row)) for row in _buried(answerable))
        figures["Recall@5, after a trace"] = fmean(shares)
    return figures


def _buried(prompts: list[dict]) -> Iterator[dict]:
    """Each prompt under a stack trace that has nothing to do with it."""
    trace = (DEVELOPMENT / "trace.txt").read_text(encoding="utf-8")
    return (row | {"prompt": f"{trace}\n{row['prompt']}"} for row in prompts)


def _share(row: dict, found: list[str]) -> float:
    return len(row["relevant"].intersection(found)) / len(row["relevant"])
