"""Fits the model of memory-worth to the lines in worth/, one file for each decision."""

from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from pi_memory.judge.worth.model import BUCKETS, DECISIONS, dense_features, sparse_features
from pi_memory.judge.worth.signals import by_rules, signals_in
from pi_memory.text.embedder import Embedder

EXAMPLES = Path(__file__).parent / "worth"


def examples() -> tuple[list[str], np.ndarray]:
    """The texts, and for each the position of its label in DECISIONS."""
    labelled = [
        (line, label)
        for label, decision in enumerate(DECISIONS)
        for line in lines_of(EXAMPLES / f"{decision}.txt")
    ]
    return [text for text, _ in labelled], np.array([label for _, label in labelled])


def lines_of(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("# ")]


def matrix(rows: list[tuple[list[int], list[float]]], width: int) -> sparse.csr_matrix:
    """From the columns and values of each row. Values that share a column add up."""
    numbers = [number for number, (columns, _) in enumerate(rows) for _ in columns]
    columns, values = (np.concatenate(part) for part in zip(*rows, strict=True))
    return sparse.csr_matrix((values, (numbers, columns)), shape=(len(rows), width))


def features(texts: list[str], embedder: Embedder) -> sparse.csr_matrix:
    hashed = matrix([sparse_features(text) for text in texts], BUCKETS)
    dense = np.array([dense_features(text, signals_in(text), embedder) for text in texts])
    return sparse.hstack([hashed, dense], format="csr")


def learner() -> LogisticRegression:
    return LogisticRegression(C=20, class_weight="balanced", max_iter=1000)


def train(embedder: Embedder, *, validate: bool) -> dict[str, np.ndarray]:
    texts, labels = examples()
    rows = features(texts, embedder)
    if validate:
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        guesses = cross_val_predict(learner(), rows, labels, cv=folds)
        print(classification_report(labels, guesses, target_names=DECISIONS, digits=3))
        ruled = [DECISIONS.index(by_rules(text, signals_in(text))) for text in texts]
        print(f"accuracy of the fallback rules: {np.mean(ruled == labels):.3f}")
    model = learner().fit(rows, labels)
    weights = model.coef_.T.astype(np.float16)
    print(f"worth: fitted to {len(texts):,} lines")
    return {"sparse": weights[:BUCKETS], "dense": weights[BUCKETS:], "bias": model.intercept_}
