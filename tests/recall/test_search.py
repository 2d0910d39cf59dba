"""The order of results, and that it is the same however the indexes are read."""

import numpy as np
import pytest

from benchmarks import recall
from benchmarks.corpus import DEVELOPMENT, queries, records
from pi_memory import Memory
from pi_memory.operations.forget import forget
from pi_memory.recall.ranking import ranker
from pi_memory.text.embedder import Embedder, load_embedder

CORPUS = records(300)


@pytest.fixture(scope="module")
def vectors():
    return dict(zip(CORPUS, load_embedder().embed_many(CORPUS), strict=True))


@pytest.fixture
def crowded(memory, vectors, monkeypatch):
    """A store with far more records than the indexes offer. The model runs once for all tests."""
    with monkeypatch.context() as patched:
        patched.setattr(
            Embedder, "embed_many", lambda _, texts, **__: [vectors[it] for it in texts]
        )
        memory.remember_many(CORPUS)
    return memory


def texts(hits):
    return [hit.text for hit in hits]


def test_other_languages_are_recalled_and_the_block_stays_quiet():
    figures = recall.measure(DEVELOPMENT / "languages", with_trace=False)
    assert figures["Recall@5"] >= 0.85
    assert figures["block recall"] >= 0.7
    assert figures["quiet"] >= 0.85


def test_the_coding_prompts_meet_their_targets(shared_data):
    figures = recall.measure(shared_data / "recall", with_trace=False)
    assert figures["Recall@5"] >= 0.85
    assert figures["block recall"] >= 0.75
    assert figures["quiet"] >= 0.85


def test_a_question_need_not_match_in_every_word(crowded):
    crowded.remember("Tests run with pytest -x")
    for mode in ("hybrid", "keyword"):
        assert "Tests run with pytest -x" in texts(
            crowded.search("how should I run the tests here?", 5, mode=mode)
        )


def test_a_rare_name_finds_its_record_among_many_alike(crowded):
    for text in CORPUS[::30]:
        name = text.split()[2]
        assert name in crowded.search(name, 1)[0].text


def test_semantic_search_keeps_the_exact_top_ten(crowded, vectors):
    matrix, kept = np.stack(list(vectors.values())), []
    for query in queries()[:30]:
        exact = {CORPUS[row] for row in np.argsort(-matrix @ load_embedder().embed(query))[:10]}
        kept.append(len(exact.intersection(texts(crowded.search(query, 10, mode="semantic")))))
    assert sum(kept) >= 0.98 * 10 * len(kept)


def test_the_first_search_of_a_process_equals_its_later_ones(crowded, home, repo):
    for query in queries()[:60:10]:
        with Memory.open(home, repo) as fresh:
            first = texts(fresh.search(query))
            assert [texts(fresh.search(query)) for _ in range(3)] == [first] * 3


def test_the_indexes_offer_nearly_all_that_scoring_every_record_would_find(crowded, monkeypatch):
    asked = queries()[:200:8]
    offered = [texts(crowded.search(query, 5)) for query in asked]
    monkeypatch.setattr(ranker, "_OFFERED", len(CORPUS) + 1)
    exact = [texts(crowded.search(query, 5)) for query in asked]
    kept = sum(len({*ours} & {*theirs}) for ours, theirs in zip(offered, exact, strict=True))
    assert kept >= 0.95 * 5 * len(asked)


def test_a_warm_process_sees_what_another_adds_and_purges(crowded, home, repo):
    text, query = "The zeppelin hangar closes at dusk.", "zeppelin hangar"
    for mode in ("hybrid", "semantic", "keyword", "hybrid"):
        assert text not in texts(crowded.search(query, mode=mode))
    with Memory.open(home, repo) as other:
        record = other.remember(text).record
        for mode in ("hybrid", "semantic", "keyword"):
            assert crowded.search(query, mode=mode)[0].text == text
        other.forget(record.id, purge=True)
    for mode in ("hybrid", "semantic", "keyword"):
        assert record.id not in [hit.id for hit in crowded.search(query, mode=mode)]


@pytest.mark.parametrize("mode", ["hybrid", "semantic", "keyword"])
def test_records_that_are_filtered_out_do_not_crowd_out_one_that_is_not(memory, engine, mode):
    wanted = memory.remember("Retry counts belong in the settings file.").record
    closer = memory.remember_many(f"The retry limit of job {n} is {n}." for n in range(80))
    forget(engine, closer, by="test", purge=False)
    assert [hit.id for hit in memory.search("retry limit of a job", 5, mode=mode)] == [wanted.id]


def test_a_limit_past_the_size_of_the_store_returns_every_record(crowded):
    assert sorted(texts(crowded.search("deploys", 10**12))) == sorted(CORPUS)
    assert crowded.search("deploys", 0) == []


def test_a_very_common_term_is_still_found_by_keyword(crowded, monkeypatch):
    monkeypatch.setattr(ranker, "_COMMON", 5)
    assert len(crowded.search("gateway", 20, mode="keyword")) == 20
    assert "gateway" in crowded.search("gateway")[0].text


def test_xray_scores_a_record_as_search_does(crowded):
    query = "add a column to the orders table"
    last = crowded.search(query, 200)[-1]
    assert crowded.xray(query, why=last.id).why.score == pytest.approx(last.score, abs=2e-4)
