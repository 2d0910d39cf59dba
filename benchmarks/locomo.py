"""How well session search finds the evidence for LoCoMo's questions.

LoCoMo (Maharana et al., 2024) is labelled by its authors. Each conversation is imported into a
store of its own, with default settings.
"""

import argparse
import json
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.importer import import_transcripts
from pi_memory.model.enums import SearchMode
from pi_memory.operations.sessions import search_turns


def measure(data: Path) -> dict[str, float | int]:
    """`data` holds the folder `locomo`, with conversation-N.jsonl and questions.jsonl."""
    folder = data / "locomo"
    lines = (folder / "questions.jsonl").read_text("utf-8-sig").splitlines()
    questions = [it for line in lines if line.strip() if (it := json.loads(line))["evidence"]]
    found: dict[SearchMode, list[tuple[list[str | None], set[str]]]] = {}
    for number in sorted({it["conversation"] for it in questions}):
        with TemporaryDirectory() as scratch, Engine(Path(scratch, "home"), scratch) as engine:
            import_transcripts(engine, folder / f"conversation-{number}.jsonl", apply=True)
            engine.embedding.catch_up(engine.store.turns)
            for question in (it for it in questions if it["conversation"] == number):
                for mode in (SearchMode.HYBRID, SearchMode.KEYWORD):
                    hits = search_turns(engine, question["question"], 10, mode)
                    result = [hit.turn_id for hit in hits], set(question["evidence"])
                    found.setdefault(mode, []).append(result)

    def recall(mode: SearchMode, k: int) -> float:
        return fmean(len(wanted & set(ids[:k])) / len(wanted) for ids, wanted in found[mode])

    return {
        "questions": len(questions),
        "recall_at_5": recall(SearchMode.HYBRID, 5),
        "recall_at_10": recall(SearchMode.HYBRID, 10),
        "keyword_recall_at_10": recall(SearchMode.KEYWORD, 10),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.locomo", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    data = parser.parse_args().data
    if not (data / "locomo").is_dir():
        parser.error(f"{data} has no locomo folder. Give the folder that holds it.")
    for name, value in measure(data).items():
        print(f"{name:<24}{value:>7}" if isinstance(value, int) else f"{name:<24}{value:>7.3f}")


if __name__ == "__main__":
    main()
