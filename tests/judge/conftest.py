import pytest

from pi_memory.text.embedder import load_embedder


class Reversed:
    """Another model of the same width."""

    def __init__(self, real):
        self._real = real

    def embed(self, text):
        return self._real.embed(text)[::-1]


class Narrow(Reversed):
    def embed(self, text):
        return self._real.embed(text)[:128]


class Failing(Reversed):
    """Passes for the default model, then fails."""

    ran = False

    def embed(self, text):
        if self.ran:
            raise RuntimeError("out of memory")
        self.ran = True
        return self._real.embed(text)

    embed_tokens = embed


@pytest.fixture(scope="session")
def model():
    return load_embedder()


@pytest.fixture(
    params=[None, Reversed, Narrow, Failing], ids=["none", "other", "narrow", "failing"]
)
def unusable_model(request, model):
    return request.param(model) if request.param else None
