"""Sorts records into topics by meaning, and names each by the words that set it apart."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pi_memory.engine import Engine
from pi_memory.model.record import Record
from pi_memory.reflect.similarity import Matrix, Space
from pi_memory.text.secrets.scan import redact
from pi_memory.text.terms import STOP_WORDS, terms

_ONE_TOPIC_UP_TO = 24
_MOST_TOPICS = 30
_ROUNDS = 12
_WORD = re.compile(r"\[redacted_secret:[^]]*]|([^\W\d_][\w+#-]{1,23})")
_IN_ANY_RULE = frozenset(terms("use always never must run every instead before after keep new"))


def topics(engine: Engine, records: Sequence[Record]) -> dict[str, str]:
    """The topic of each record, by id. A screenful of records needs none."""
    if len(records) <= _ONE_TOPIC_UP_TO:
        return {}
    wanted = min(_MOST_TOPICS, round(math.sqrt(len(records) / 2)))
    labels = _k_means(Space(engine, records).vectors, wanted)
    groups = [
        [records[int(row)] for row in np.flatnonzero(labels == it)] for it in np.unique(labels)
    ]
    names = names_for([[record.text for record in group] for group in groups])
    return {record.id: name for group, name in zip(groups, names, strict=True) for record in group}


def names_for(groups: Sequence[Sequence[str]]) -> list[str]:
    """For each group of texts, the two words that are common in it and rare in the others."""
    spellings: dict[str, str] = {}
    counts = [Counter(it for text in group for it in _stems(text, spellings)) for group in groups]
    overall: Counter[str] = Counter()
    for found in counts:
        overall.update(found)
    names = []
    for found in counts:
        weights = {stem: times**2 / (overall[stem] + 1) for stem, times in found.items()}
        best = sorted(weights, key=weights.__getitem__, reverse=True)[:2]
        names.append(", ".join(spellings[stem] for stem in best) or "other")
    return names


def _stems(text: str, spellings: dict[str, str]) -> list[str]:
    stems: dict[str, None] = {}
    for word in _WORD.findall(redact(text).lower()):
        if len(word) > 2 and word not in STOP_WORDS and (stem := " ".join(terms(word))):
            spellings.setdefault(stem, word)
            stems[stem] = None
    return [stem for stem in stems if stem not in _IN_ANY_RULE]


def _k_means(vectors: Matrix, k: int) -> np.ndarray:
    """On the sphere, from a fixed start, so that one store always gives one picture."""
    centres = vectors[np.random.default_rng(0).choice(len(vectors), k, replace=False)]
    for _ in range(_ROUNDS):
        labels: np.ndarray = (vectors @ centres.T).argmax(axis=1)
        sums = np.stack([vectors[labels == label].sum(axis=0) for label in range(k)])
        centres = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
    return labels
