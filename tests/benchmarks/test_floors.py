"""Floors a little under the documented figures of the development sets, which every clone has."""

from benchmarks import judgement, recall
from benchmarks.corpus import DEVELOPMENT, read_lines

JUDGEMENT = DEVELOPMENT / "judgement"


def test_recall_finds_what_a_prompt_needs_and_stays_quiet_otherwise():
    figures = recall.measure(DEVELOPMENT / "recall", with_trace=False)
    assert figures["Recall@5"] >= 0.9
    assert figures["block recall"] >= 0.8
    assert figures["quiet"] >= 0.92


def test_worth_tells_the_four_decisions_apart():
    figures = judgement.worth(read_lines(JUDGEMENT / "worth.jsonl"))
    assert figures["worth_accuracy"] >= 0.88
    assert figures["candidate_precision"] >= 0.86
    assert figures["candidate_recall"] >= 0.76


def test_relation_tells_duplicates_conflicts_and_distinct_rules_apart():
    figures = judgement.pairs_alone(read_lines(JUDGEMENT / "pairs.jsonl"))
    assert figures["relation_accuracy"] >= 0.71
    assert figures["conflict_recall"] >= 0.6
    assert figures["false_conflicts"] <= 0.17
    assert figures["conflicts_dropped"] == 0
    assert figures["sure_conflict_precision"] >= 0.85
    assert figures["sure_conflict_coverage"] >= 0.3


def test_a_duplicate_or_conflict_is_found_among_other_records():
    figures = judgement.pairs_in_one_store(read_lines(JUDGEMENT / "pairs.jsonl"))
    assert figures["shown_beside_record"] >= 0.95
    assert figures["flagged_beside_record"] >= 0.91
    assert figures["distinct_flagged"] <= 0.37
