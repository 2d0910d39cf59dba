"""Turns text into unit vectors with an ONNX sentence model."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from pi_memory.model.errors import ModelUnavailable
from pi_memory.text import hub

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vector = NDArray[np.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
# The tokenizer reads all that it is given before it truncates.
_MAX_CHARS = MAX_TOKENS * 12

_loading = threading.Lock()


class Embedder:
    """Each text is run alone: a quantized model's output depends on the rest of its batch."""

    def __init__(self, name: str, weights: Path, tokenizer: Path) -> None:
        onnxruntime, tokenizers = _runtime()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1
        # It would keep for good what the longest text needed.
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = {node.name for node in self._session.get_inputs()}
        self._tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        # A new statement is read twice: for its vector, and word by word beside its neighbour.
        self._output = lru_cache(maxsize=4)(self._run)
        self.name = name
        self.fingerprint = _fingerprint(weights)

    def embed(self, text: str) -> Vector:
        import numpy as np

        pooled = self.embed_tokens(text)[1].mean(axis=0)
        vector: Vector = (pooled / (np.linalg.norm(pooled) or 1.0)).astype(np.float32)
        return vector

    def embed_tokens(self, text: str) -> tuple[list[tuple[int, int]], Vector]:
        """Each token's span in the text, and its vector in context.

        Special tokens have empty spans. A model that pools by itself gives one vector in all.
        """
        encoding = self._tokenizer.encode(text[:_MAX_CHARS].encode(errors="replace").decode())
        output = self._output(tuple(encoding.ids))
        return (encoding.offsets, output) if output.ndim == 2 else ([(0, 0)], output[None])

    def embed_many(self, texts: Sequence[str], threads: int = 8) -> list[Vector]:
        if len(texts) < 8:
            return [self.embed(text) for text in texts]
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(os.cpu_count() or 1, threads)) as pool:
            return list(pool.map(self.embed, texts))

    def _run(self, tokens: tuple[int, ...]) -> Vector:
        import numpy as np

        ids = np.array([tokens], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        output: Vector = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        output.flags.writeable = False
        return output


def load_embedder(
    name: str = DEFAULT_MODEL,
    *,
    download: bool = True,
    notify: Callable[[str], None] = lambda _message: None,
) -> Embedder:
    """Load a model by its Hugging Face name or from a folder. One copy serves the process."""
    if package := missing_runtime():
        raise ModelUnavailable(f"No model can run here, since {package} is not installed.")
    folders = [Path(name).expanduser(), *hub.snapshots(name)]
    files = next(filter(None, map(_files_in, folders)), None)
    if files is None:
        if not hub.is_name(name):
            raise ModelUnavailable(f"The folder {name} holds no model.onnx and {_TOKENIZER}.")
        if not download:
            raise ModelUnavailable(f"The model {name} has not been downloaded.")
        # On a terminal, the hub's client goes on to draw a bar.
        notify(f"Downloading the model {name}. This happens once.")
        files = _download(name)
    try:
        with _loading:
            return _load(name, *files, files[0].stat().st_mtime_ns)
    except Exception as error:  # onnxruntime and tokenizers share no narrower class
        raise ModelUnavailable(f"The model {name} could not be loaded: {error}") from error


def load_meanwhile(name: str) -> None:
    """Start on a model that is at hand. onnxruntime lets other threads run while it loads one."""

    def load() -> None:
        with suppress(ModelUnavailable):
            load_embedder(name, download=False)

    if not (missing_runtime() or _load.cache_info().currsize):
        # Here, since two threads that import at once can each get half of a package.
        _runtime()
        threading.Thread(target=load).start()


def missing_runtime() -> str | None:
    """A package that runs the model, and is left out on a platform that it has no wheel for."""
    return next((name for name in ("onnxruntime", "tokenizers") if not find_spec(name)), None)


def _runtime() -> tuple[ModuleType, ModuleType]:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    import tokenizers

    onnxruntime.disable_telemetry_events()
    return onnxruntime, tokenizers


@lru_cache(maxsize=2)
def _load(name: str, weights: Path, tokenizer: Path, _modified: int) -> Embedder:
    return Embedder(name, weights, tokenizer)


def _files_in(folder: Path) -> tuple[Path, Path] | None:
    if not (folder / _TOKENIZER).is_file():
        return None
    weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
    return (weights, folder / _TOKENIZER) if weights else None


def _download(name: str) -> tuple[Path, Path]:
    return hub.download(name, _TOKENIZER, _WEIGHTS)


def _fingerprint(weights: Path) -> str:
    """Tells models apart, whatever they are called, without reading the whole file."""
    size = weights.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with weights.open("rb") as file:
        for part in range(16):
            file.seek(size * part // 16)
            digest.update(file.read(4096))
    return digest.hexdigest()[:16]
