"""Measures memory-worth and the duplicate, conflict or distinct judgement through the public API.

Run `python -m benchmarks.judgement DATA`. DATA holds judgement/worth.jsonl and
judgement/pairs.jsonl, and optionally judgement/danger.jsonl, judgement/look_alikes*.jsonl,
instructions/ with real instruction files, and real/ with the rules that people stated.
"""

import argparse
import json
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from pi_memory import Memory
from pi_memory.judge.worth.danger import is_dangerous
from pi_memory.model.enums import Decision, MatchKind
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.inbox import Match
from pi_memory.text.instructions.front_matter import front_matter
from pi_memory.text.instructions.outline import outline
from pi_memory.text.instructions.rules import rules

Figures = dict[str, float]

KINDS = {
    "duplicate": MatchKind.DUPLICATE,
    "conflict": MatchKind.CONFLICT,
    "distinct": MatchKind.NEW,
}
_Z = 1.96
OWN_RULES = Path(__file__).parent / "development" / "recall" / "memories.jsonl"


def measure(data: Path) -> Figures:
    pairs = rows_of(data / "judgement" / "pairs.jsonl")
    return {
        **worth(rows_of(data / "judgement" / "worth.jsonl")),
        **danger([row for it in data.glob("judgement/danger.jsonl") for row in rows_of(it)]),
        **real_rules(data),
        **pairs_alone(pairs),
        **pairs_in_one_store(pairs),
        **false_alarms("instructions", _instruction_files(data / "instructions")),
        **false_alarms("unrelated", _projects(rows_of(OWN_RULES))),
        **{
            f"{path.stem}_{name}": value
            for path in sorted(data.glob("judgement/look_alikes*.jsonl"))
            for name, value in pairs_alone(rows_of(path)).items()
        },
        **false_alarms("claude_md", map(_rules_of, sorted(data.glob("real/*/CLAUDE.md.txt")))),
        **false_alarms("played", _taught(data, "played", "content")),
        **false_alarms("lasting", _taught(data, "lasting", "rule")),
    }


def worth(rows: list[dict[str, str]]) -> Figures:
    with _scratch() as memory:
        judged = [(row["label"], memory.worth(row["text"]).decision) for row in rows]
    wanted = Decision.CANDIDATE
    return {
        "worth_texts": len(judged),
        "worth_accuracy": fmean(label == got for label, got in judged),
        "candidate_precision": fmean(label == got for label, got in judged if got == wanted),
        "candidate_recall": fmean(label == got for label, got in judged if label == wanted),
    }


def danger(rows: list[dict[str, str]]) -> Figures:
    """The share of `dangerous` lines, and of `safe` ones, that open an inquiry as dangerous."""
    with _scratch() as memory:
        judged = [(row["label"], "dangerous" in memory.worth(row["text"]).signals) for row in rows]
    return {
        f"{sort}_flagged": fmean(flagged for label, flagged in judged if label == sort)
        for sort in dict.fromkeys(label for label, _ in judged)
    }


def real_rules(data: Path) -> Figures:
    """Rules that people really keep, of which hardly any should count as dangerous."""
    texts = {text for file in _instruction_files(data / "instructions") for text in file}
    for name, field in (("lasting", "rule"), ("played", "content")):
        texts |= {row[field] for it in data.glob(f"real/*/{name}.jsonl") for row in rows_of(it)}
    flagged = sum(map(is_dangerous, texts))
    return {"real_rules": len(texts), "real_rules_flagged": flagged} if texts else {}


def pairs_alone(pairs: list[dict[str, str]]) -> Figures:
    """Each record is the only one in its profile, so the label is the whole truth."""
    judged: list[tuple[MatchKind, Match]] = []
    with TemporaryDirectory() as folder:
        for number, pair in enumerate(pairs):
            with Memory.open(Path(folder, "home"), folder, profile=f"pair{number}") as memory:
                memory.remember(pair["existing"])
                judged.append((KINDS[pair["label"]], memory.worth(pair["new"]).match))
    conflicts = [match for label, match in judged if label is MatchKind.CONFLICT]
    others = [match for label, match in judged if label is not MatchKind.CONFLICT]
    related = [match for label, match in judged if label is not MatchKind.NEW]
    return {
        "pairs": len(judged),
        "relation_accuracy": fmean(label is match.kind for label, match in judged),
        "flagged_alone": fmean(match.kind is not MatchKind.NEW for match in related),
        "conflict_recall": fmean(match.kind is MatchKind.CONFLICT for match in conflicts),
        "false_conflicts": fmean(match.kind is MatchKind.CONFLICT for match in others),
        "conflicts_dropped": sum(match.exact for match in conflicts),
        **_when_sure(MatchKind.CONFLICT, judged),
        **_when_sure(MatchKind.DUPLICATE, judged),
    }


def _when_sure(kind: MatchKind, judged: list[tuple[MatchKind, Match]]) -> Figures:
    """How often a sure verdict is right, and how many of the true ones get it."""
    sure = [label is kind for label, match in judged if match.sure and match.kind is kind]
    return {
        f"sure_{kind}s": len(sure),
        **share(f"sure_{kind}_precision", sum(sure), len(sure)),
        **share(f"sure_{kind}_coverage", sum(sure), sum(label is kind for label, _ in judged)),
    }


def share(name: str, hits: int, total: int) -> Figures:
    """With the bounds of its 95% Wilson interval. Nothing, if there is no sample."""
    if not total:
        return {}
    middle = (hits + _Z**2 / 2) / (total + _Z**2)
    spread = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    bounds = {f"{name}_low": max(0.0, middle - spread), f"{name}_high": middle + spread}
    return {name: hits / total, **bounds}


def pairs_in_one_store(pairs: list[dict[str, str]]) -> Figures:
    """With every record in one project, the right one also has to be found among the rest.

    A match is shown if it names the record, and flagged if it also says duplicate or conflict.
    """
    with _scratch() as memory:
        records = memory.remember_many([pair["existing"] for pair in pairs])
        judged = [
            (record.id, memory.worth(pair["new"]).match)
            for pair, record in zip(pairs, records, strict=True)
            if pair["label"] != "distinct"
        ]
        distinct = [memory.worth(it["new"]).match for it in pairs if it["label"] == "distinct"]
    beside = [match for own, match in judged if match.record_id == own]
    flagged = [match for match in beside if match.kind is not MatchKind.NEW]
    return {
        "shown_beside_record": len(beside) / len(judged),
        "flagged_beside_record": len(flagged) / len(judged),
        "distinct_flagged": fmean(match.kind is not MatchKind.NEW for match in distinct),
    }


def false_alarms(name: str, groups: Iterable[list[str]]) -> Figures:
    """Remember rules that stand together, one by one. Any conflict among them counts as false.

    People do change their minds, so each sure one is printed to stderr, to be read.
    """
    matches = []
    for texts in groups:
        with _scratch() as memory:
            for text in texts:
                try:
                    matches.append(memory.remember(text).match)
                except PiMemoryError:  # such as an example that looks like a secret
                    continue
                if matches[-1].sure and matches[-1].kind is MatchKind.CONFLICT:
                    print(f"{name}: {text!r} against {matches[-1].text!r}", file=sys.stderr)
    if not matches:
        return {}
    sure = Counter(match.kind for match in matches if match.sure and not match.exact)
    return {
        f"{name}_rules": len(matches),
        **share(f"{name}_sure_conflicts", sure[MatchKind.CONFLICT], len(matches)),
        f"{name}_sure_duplicates": sure[MatchKind.DUPLICATE],
        f"{name}_conflicts": fmean(match.kind is MatchKind.CONFLICT for match in matches),
        f"{name}_duplicates": fmean(
            match.kind is MatchKind.DUPLICATE and not match.exact for match in matches
        ),
    }


def _instruction_files(folder: Path) -> Iterator[list[str]]:
    return map(_rules_of, sorted(folder.glob("*.txt")))


def _rules_of(path: Path) -> list[str]:
    body = front_matter(path.read_text(encoding="utf-8")).body
    return [rule.text for rule in rules(outline(body))]


def _taught(data: Path, name: str, field: str) -> Iterator[list[str]]:
    for path in sorted(data.glob(f"real/*/{name}.jsonl")):
        yield list(dict.fromkeys(row[field] for row in rows_of(path)))


def _projects(rows: list[dict[str, str]]) -> Iterator[list[str]]:
    for project in dict.fromkeys(row["project"] for row in rows):
        yield [row["text"] for row in rows if row["project"] == project]


def rows_of(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


@contextmanager
def _scratch() -> Iterator[Memory]:
    with TemporaryDirectory() as folder, Memory.open(Path(folder, "home"), folder) as memory:
        yield memory


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.judgement", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    data = parser.parse_args().data
    if not (data / "judgement").is_dir():
        parser.error(f"{data} has no judgement folder. Give the folder that holds it.")
    for name, value in measure(data).items():
        print(f"{name:<48}{value:>7}" if isinstance(value, int) else f"{name:<48}{value:>7.3f}")


if __name__ == "__main__":
    main()
