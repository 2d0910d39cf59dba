"""Fits the model that chooses which prompts get the reminder to save.

It learns from the lines in reminder/ and worth/, and from real prompts, which are not in this
repository. Each project's folder of those has prompts.jsonl, lasting.jsonl and played.jsonl.
"""

from functools import cache
from pathlib import Path

import numpy as np
from msgspec import Struct
from sklearn.linear_model import LogisticRegression

from benchmarks.judgement import rows_of
from pi_memory.exchange.transcripts.content import typed_words
from pi_memory.judge.reminder import features, parts, score
from pi_memory.judge.worth.model import BUCKETS, DECISIONS
from pi_memory.judge.worth.signals import signal_names
from pi_memory.model.enums import Decision
from pi_memory.retain.capture.statements import own_sentences
from training import train_worth

EXAMPLES = Path(__file__).parent / "reminder"
# The share of an average project's prompts that the bar lets through.
SHARE = 0.31

# What the examples weigh: a line, a line, all real sentences of a sort, and a factor among those.
_OWN_LINE = 3
_WORTH_LINE = 0.5
_REAL_PASSING = 2000
_REAL_LASTING = 600
_CLEAR = 3
_QUOTE_END_CHARS = 25

_features = cache(features)


class Prompt(Struct):
    sentences: list[str]
    # The words that a label or a played call quotes.
    quotes: list[str]
    clear: bool


Projects = dict[str, list[Prompt]]


def train(real: Path, *, validate: bool) -> dict[str, np.ndarray]:
    projects = {it.parent.name: _prompts(it.parent) for it in sorted(real.glob("*/prompts.jsonl"))}
    if len(projects) < 3:
        raise SystemExit(f"{real} has {len(projects)} projects. Give a folder with at least three.")
    if validate:
        _validate(projects)
    print(f"reminder: fitted to {sum(map(len, projects.values())):,} prompts")
    return {"wording": _fit(projects).astype(np.float16), "bar": np.array(_bar(projects))}


def _prompts(folder: Path) -> list[Prompt]:
    labels = rows_of(folder / "lasting.jsonl") + rows_of(folder / "played.jsonl")
    prompts = []
    for row in rows_of(folder / "prompts.jsonl"):
        own = [label for label in labels if label["prompt"] == row["id"]]
        clear = any(label.get("grade") == "clear" for label in own)
        sentences = own_sentences(typed_words(row["text"]))
        prompts.append(Prompt(sentences, [label["quote"] for label in own], clear))
    return prompts


def _fit(projects: Projects) -> np.ndarray:
    """A weight for each column, and then the intercept."""
    examples = [*_written(), *_real([it for prompts in projects.values() for it in prompts])]
    texts, labels, weights = zip(*examples, strict=True)
    rows = train_worth.matrix(list(map(_features, texts)), BUCKETS + len(signal_names()))
    model = LogisticRegression(C=0.4, max_iter=1000).fit(rows, labels, weights)
    return np.append(model.coef_[0], model.intercept_)


def _written() -> list[tuple[str, bool, float]]:
    worth = zip(*train_worth.examples(), strict=True)
    return [(text, DECISIONS[it] is Decision.CANDIDATE, _WORTH_LINE) for text, it in worth] + [
        (line, name == "lasting", _OWN_LINE)
        for name in ("lasting", "passing")
        for line in train_worth.lines_of(EXAMPLES / f"{name}.txt")
    ]


def _real(prompts: list[Prompt]) -> list[tuple[str, bool, float]]:
    """What else a labelled prompt says is neither sort for sure, and is left out."""
    passing = [part for it in prompts if not it.quotes for part in parts(it.sentences)]
    lasting = [
        (part, _CLEAR if prompt.clear else 1)
        for prompt in prompts
        for part in parts(prompt.sentences)
        if any(_overlaps(part, quote) for quote in prompt.quotes)
    ]
    unit = _REAL_LASTING / sum(weight for _, weight in lasting)
    return [(part, False, _REAL_PASSING / len(passing)) for part in passing] + [
        (part, True, weight * unit) for part, weight in lasting
    ]


def _overlaps(part: str, quote: str) -> bool:
    part, quote = " ".join(part.split()), " ".join(quote.split())
    ends = quote[:_QUOTE_END_CHARS], quote[-_QUOTE_END_CHARS:]
    return any(end in part for end in ends) or (part in quote and part.count(" ") > 1)


def _bar(projects: Projects) -> float:
    """Set on projects that the scoring weights have not seen, as a user's will be."""
    scores = [_left_out(projects, name) for name in projects]
    weights = np.concatenate([np.full(len(it), 1 / len(it)) for it in scores])
    everyone = np.concatenate(scores)
    return float(np.quantile(everyone, 1 - SHARE, weights=weights, method="inverted_cdf"))


def _left_out(projects: Projects, name: str) -> np.ndarray:
    weights = _fit(_without(projects, name))
    return np.array([score(prompt.sentences, weights) for prompt in projects[name]])


def _without(projects: Projects, name: str) -> Projects:
    return {other: prompts for other, prompts in projects.items() if other != name}


def _validate(projects: Projects) -> None:
    """Neither the weights nor the bar have seen the project that they are judged on."""
    judged = {}
    for name, prompts in projects.items():
        reminded = _left_out(projects, name) > _bar(_without(projects, name))
        judged[name] = list(zip(prompts, reminded, strict=True))
    judged["together"] = [pair for pairs in judged.values() for pair in pairs]
    for name, pairs in judged.items():
        clear = [reminded for prompt, reminded in pairs if prompt.clear]
        print(
            f"{name:<12} reminded: {np.mean([it for _, it in pairs]):.2f} of {len(pairs)} prompts,"
            f" {np.mean(clear):.2f} of {len(clear)} clear ones"
        )
