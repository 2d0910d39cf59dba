"""Fits the model of what a prompt asks for to the lines in intent/."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from pi_memory.recall.ranking.intent import likeness
from pi_memory.recall.ranking.vocabulary import actions
from pi_memory.text.embedder import Embedder

EXAMPLES = Path(__file__).parent / "intent"

_RIDGE = 0.3


def sections(name: str) -> dict[str, list[str]]:
    """The lines of a file, under the last `[heading]` before each."""
    found, heading = defaultdict(list), ""
    for line in (EXAMPLES / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            heading = line.strip("[]")
        elif line and not line.startswith("# "):
            found[heading].append(line)
    return found


def train(embedder: Embedder, *, validate: bool) -> dict[str, np.ndarray]:
    """Kernel ridge regression, with a column for each action and a last one for asides."""

    def embed(texts: list[str]) -> np.ndarray:
        return np.stack(embedder.embed_many(texts))

    prompts = sections("actions")
    by_action = [embed(prompts[action.name]) for action in actions()]
    groups = [*by_action, embed(sections("asides")[""]), embed(sections("work")[""])]
    examples = np.vstack(groups)
    labels = np.repeat(np.eye(len(groups))[:, :-1], [len(group) for group in groups], axis=0)
    is_aside = labels[:, -1] == 1
    inverse = np.linalg.inv(likeness(examples @ examples.T) + _RIDGE * np.eye(len(examples)))
    votes = inverse @ labels
    if validate:
        left_out = labels - votes / np.diag(inverse)[:, None]
        acts = labels[:, :-1].any(axis=1)
        named = left_out[acts, :-1].argmax(axis=1) == labels[acts].argmax(axis=1)
        print(f"aside or not, leaving one out: {np.mean((left_out[:, -1] > 0.5) == is_aside):.3f}")
        print(f"which action, leaving one out: {named.mean():.3f}")
    topics = embed([action.about for action in actions()]) + [it.mean(axis=0) for it in by_action]
    languages = np.stack([embed(lines).mean(axis=0) for lines in sections("languages").values()])
    print(f"intent: fitted to {len(examples):,} lines")
    weights = {
        "examples": examples,
        "votes": votes,
        "topics": topics / np.linalg.norm(topics, axis=1, keepdims=True),
        "usual": examples[~is_aside].mean(axis=0),
        "languages": np.linalg.qr(languages.T)[0].T,
    }
    # Rounding changes no result, and makes the compressed file smaller.
    return {name: (np.round(it * 1024) / 1024).astype(np.float16) for name, it in weights.items()}
