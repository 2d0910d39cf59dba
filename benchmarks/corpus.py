"""Generated records for the speed benchmark, and their vectors."""

import hashlib
import json
import random
from pathlib import Path

import numpy as np

from pi_memory.text.embedder import Embedder

DEVELOPMENT = Path(__file__).parent / "development"

# Fixed, so that the development set can grow without changing the corpus.
_SOURCES = 250
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
_PARTS = ["service", "worker", "module", "job", "client", "gateway", "screen", "pipeline"]


def read_lines(path: Path) -> list[dict]:
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    return [json.loads(line) for line in lines if line.strip()]


def records(count: int, seed: int = 0) -> list[str]:
    """Distinct texts: a made-up component, then halves of two development records.

    A longer list begins with the shorter one.
    """
    rows = read_lines(DEVELOPMENT / "recall" / "memories.jsonl")[:_SOURCES]
    sources = [row["text"] for row in rows]
    worded = [text.split() for text in sources if text.isascii()]
    chance = random.Random(seed)
    texts: dict[str, None] = {}
    while len(texts) < count:
        name = "".join(chance.choices(_SYLLABLES, k=3))
        head, tail = chance.sample(worded, 2)
        body = " ".join(head[: len(head) // 2] + tail[len(tail) // 2 :])
        texts[f"For the {name} {chance.choice(_PARTS)}: {body}"] = None
    return list(texts)


def queries() -> list[str]:
    """The development prompts that something should answer, stack traces included."""
    prompts = read_lines(DEVELOPMENT / "recall" / "prompts.jsonl")
    return list(dict.fromkeys(row["prompt"] for row in prompts if row["relevant"]))


def digest(texts: list[str], embedder: Embedder) -> str:
    return hashlib.sha256("\n".join([embedder.fingerprint, *texts]).encode()).hexdigest()[:12]


def vectors_file(texts: list[str], embedder: Embedder, cache: Path) -> Path:
    """Embed the texts once for every contender and every later run."""
    path = cache / f"vectors-{digest(texts, embedder)}.npy"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.npy")
        np.save(partial, np.stack(embedder.embed_many(texts)))
        partial.replace(path)
    return path
