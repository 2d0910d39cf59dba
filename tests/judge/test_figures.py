"""Floors a little under the published figures, to catch weights that no longer fit."""

from benchmarks import judgement
from pi_memory.judge.relation.verdict import relate


def test_worth_keeps_its_accuracy(shared_data):
    figures = judgement.worth(judgement.rows_of(shared_data / "judgement" / "worth.jsonl"))
    assert figures["worth_accuracy"] >= 0.87
    assert min(figures["candidate_precision"], figures["candidate_recall"]) >= 0.85


def test_relation_keeps_its_accuracy(shared_data, model):
    pairs = judgement.rows_of(shared_data / "judgement" / "pairs.jsonl")
    right = [
        relate(pair["new"], pair["existing"], None, model)[0] is judgement.KINDS[pair["label"]]
        for pair in pairs
    ]
    assert sum(right) / len(pairs) >= 0.73
    assert judgement.pairs_in_one_store(pairs)["shown_beside_record"] >= 0.88
