"""Fits the model of how two statements relate to the files in relation/.

A heading ("# ") starts a project, whose plain lines all hold together. Under a plain line, "= "
marks a rewording of it, "! " a contradiction and "~ " another rule on a nearby subject.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report, confusion_matrix

from pi_memory.judge.relation.features import features, read
from pi_memory.judge.relation.verdict import KINDS, by_wording, decide
from pi_memory.model.enums import MatchKind
from pi_memory.text.embedder import Embedder

EXAMPLES = Path(__file__).parent / "relation"
FOLDS = 5

_MARKS = {"=": MatchKind.DUPLICATE, "!": MatchKind.CONFLICT, "~": MatchKind.NEW}
# What two marked lines are to each other. A contradiction and a nearby rule could be anything.
_IMPLIED = {"==": "=", "!=": "!", "=~": "~", "~~": "~"}
_NEAR = 0.3
_VECTOR_COLUMNS = 2 * 384


class Group(NamedTuple):
    project: str
    statement: str
    marked: list[tuple[str, str]]


class Pair(NamedTuple):
    new: str
    existing: str
    kind: MatchKind
    group: int
    # Labelled in a file, rather than inferred from the labels there.
    written: bool = False


def groups() -> list[Group]:
    found: list[Group] = []
    for path in sorted(EXAMPLES.glob("*.txt")):
        project = ""
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("# "):
                project = line
            elif line[:2] in ("= ", "! ", "~ "):
                found[-1].marked.append((line[0], line[2:]))
            elif line:
                found.append(Group(project, line, []))
    return found


def labelled_pairs(found: list[Group]) -> Iterator[Pair]:
    for number, group in enumerate(found):
        for mark, text in group.marked:
            yield Pair(text, group.statement, _MARKS[mark], number, written=True)
        for (mark, text), (other_mark, other) in combinations(sorted(group.marked), 2):
            if implied := _IMPLIED.get(mark + other_mark):
                yield Pair(text, other, _MARKS[implied], number)


def neighbouring_pairs(found: list[Group], embedder: Embedder) -> Iterator[Pair]:
    """Each rule with the closest other rules of its project: what a store mostly compares."""
    for project in dict.fromkeys(group.project for group in found):
        rules = [
            (number, text)
            for number, group in enumerate(found)
            if group.project == project
            for mark, text in [("", group.statement), *group.marked]
            if mark != "!"
        ]
        vectors = np.array([embedder.embed(text) for _, text in rules])
        numbers = np.array([number for number, _ in rules])
        cosines = np.where(numbers[:, None] == numbers, 0, vectors @ vectors.T)
        near = {
            (min(row, other), max(row, other))
            for row, number in enumerate(numbers)
            for other in np.argsort(-cosines[row])[: 1 if found[number].marked else 3]
            if cosines[row, other] > _NEAR
        }
        for row, other in sorted(near):
            yield Pair(rules[row][1], rules[other][1], MatchKind.NEW, rules[row][0])


def fit(rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and bias, for features in their own units."""
    mean, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-6
    # Standardising the vectors too would let their many small parts outweigh the named signals.
    scale[-_VECTOR_COLUMNS:] = 0.67
    model = LogisticRegression(C=0.2, max_iter=1000).fit((rows - mean) / scale, labels, weights)
    coefficients = (model.coef_ / scale).T
    return coefficients, model.intercept_ - mean @ coefficients


def train(embedder: Embedder, *, validate: bool) -> dict[str, np.ndarray]:
    found = groups()
    pairs = [*labelled_pairs(found), *neighbouring_pairs(found, embedder)]
    reading = cache(lambda text: read(text, embedder))
    known, unknown = (
        np.array(
            [features(reading(it.new), reading(it.existing), vocabulary=vocabulary) for it in pairs]
        )
        for vocabulary in (True, False)
    )
    # Users name tools that the vocabulary lacks, so a pair that it helps is also shown without it.
    weights = np.array([1 if pair.written else 0.5 for pair in pairs])
    weights = np.concatenate([weights, weights * 0.3 * (known != unknown).any(axis=1)])
    rows = np.vstack([known, unknown])
    labels = np.array([KINDS.index(pair.kind) for pair in pairs] * 2)
    if validate:
        _validate(pairs, rows, labels, weights)
    coefficients, bias = fit(rows, labels, weights)
    print(f"relation: fitted to {len(pairs):,} pairs")
    return {"features": coefficients.astype(np.float32), "bias": bias.astype(np.float32)}


def _validate(pairs: list[Pair], rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
    folds = np.array([pair.group % FOLDS for pair in pairs] * 2)
    logits = np.zeros((len(rows), len(KINDS)))
    for fold in range(FOLDS):
        held = folds == fold
        coefficients, bias = fit(rows[~held], labels[~held], weights[~held])
        logits[held] = rows[held] @ coefficients + bias
    written = [row for row, pair in enumerate(pairs) if pair.written]
    truth = [pairs[row].kind for row in written]
    guesses = [decide(logits[row]).kind for row in written]
    print(classification_report(truth, guesses, digits=3))
    print(confusion_matrix(truth, guesses))
    others = {
        "without the vocabulary": [decide(logits[row + len(pairs)]).kind for row in written],
        "of the fallback rules": [
            by_wording(pairs[row].new, pairs[row].existing) for row in written
        ],
    }
    for name, guesses in others.items():
        print(f"accuracy {name}: {np.mean(np.array(guesses) == np.array(truth)):.3f}")
