"""Recall with a model other than the default one."""

import numpy as np
import pytest

from pi_memory import Memory
from pi_memory.engine import embedding
from pi_memory.text.embedder import load_embedder

RULES = ["Use pnpm; npm writes a second lockfile.", "Money is an integer number of cents."]


class Narrow:
    """The real model, squeezed as e5 is: any two texts have a cosine of about .75."""

    fingerprint = "narrow"

    def __init__(self, width):
        self._width = width

    def embed(self, text):
        real = load_embedder().embed(text)[: self._width - 1]
        return np.append(0.5 * real / np.linalg.norm(real), 0.75**0.5).astype(np.float32)

    def embed_many(self, texts, threads=1):
        return [self.embed(text) for text in texts]


@pytest.fixture
def use_model(monkeypatch):
    return lambda model: monkeypatch.setattr(embedding, "load_embedder", lambda *_, **__: model)


def test_the_threshold_suits_a_model_whose_cosines_are_all_high(home, repo, use_model):
    use_model(Narrow(384))
    with Memory.open(home, repo) as memory:
        pnpm, money = memory.remember_many(RULES)
        assert memory.xray("add lodash").semantic
        assert memory.context("add lodash").ids == [pnpm.id]
        assert memory.context("can a price be a float?").ids == [money.id]
        assert memory.context("who painted the Night Watch?").ids == []


@pytest.mark.parametrize("width", [384, 128])
def test_after_a_change_of_model_recall_is_by_keyword_until_a_reindex(cli, use_model, width):
    for rule in RULES:
        cli("remember", rule)
    use_model(Narrow(width))
    ran = cli("search", "cents")
    assert RULES[1] in ran.out
    assert "reindex" in ran.err
    assert not cli.json("xray", "cents")["semantic"]
    cli("reindex")
    assert cli.json("search", "currency", "--mode", "semantic")["results"][0]["text"] == RULES[1]
