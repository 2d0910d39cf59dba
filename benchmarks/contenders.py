"""What the benchmarks compare, each behind `add` and `search`. Run as a worker, one per process.

The peers run in an environment of their own, so this module imports each one where it is used.
"""

import json
import os
import resource
import sys
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np

from pi_memory.text.embedder import Embedder, load_embedder


class PiMemory:
    def __init__(self, folder: Path, embedder: Embedder) -> None:
        from pi_memory import Memory

        self._folder = folder
        self._memory = Memory.open(folder / "home", folder)

    def add(self, texts: list[str]) -> None:
        self._memory.remember_many(texts)

    def search(self, query: str, limit: int, mode: str = "hybrid") -> list[str]:
        return [hit.text for hit in self._memory.search(query, limit, mode=mode)]

    def remember(self, text: str) -> str:
        return self._memory.remember(text).record.id


class Floor:
    """The least that an exact search does: embed the query, and multiply it with every vector."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        from pi_memory.store.database import Database

        self._embedder = embedder
        self._db = Database(folder / "floor.db")
        self._db.rows("PRAGMA journal_mode = WAL")
        self._db.rows("CREATE TABLE IF NOT EXISTS said (text)")

    def add(self, texts: list[str]) -> None:
        self._texts = texts
        self._vectors = np.stack(self._embedder.embed_many(texts))

    def search(self, query: str, limit: int) -> list[str]:
        cosines = self._vectors @ self._embedder.embed(query)
        best = np.argpartition(cosines, -limit)[-limit:]
        return [self._texts[row] for row in best[np.argsort(-cosines[best])]]

    def remember(self, text: str) -> None:
        """One synced commit."""
        self._db.raw.execute("INSERT INTO said VALUES (?)", (text,))


class Mem0:
    """With its default local store. `infer=False` keeps its LLM out."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        from mem0 import Memory

        class Model:
            def embed(self, text: str, memory_action: str | None = None) -> list[float]:
                return embedder.embed(text).tolist()

        store = {"path": str(folder / "qdrant"), "on_disk": True}
        store["embedding_model_dims"] = len(embedder.embed(""))
        settings = {
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": str(folder / "history.db"),
        }
        with (
            patch("mem0.memory.main.EmbedderFactory.create", return_value=Model()),
            patch("mem0.memory.main.LlmFactory.create", return_value=Mock(spec=[])),
        ):
            self._memory = Memory.from_config(settings)

    def add(self, texts: list[str]) -> None:
        messages = [{"role": "user", "content": text} for text in texts]
        self._memory.add(messages, user_id="developer", infer=False)

    def search(self, query: str, limit: int) -> list[str]:
        found = self._memory.search(query, filters={"user_id": "developer"}, top_k=limit)
        return [hit["memory"] for hit in found["results"]]


class Mempalace:
    """With its default store, Chroma, and the search that its MCP server calls."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2

        def embed(self: object, input: list[str]) -> list[np.ndarray]:  # noqa: A002 - Chroma's names
            return [embedder.embed(text) for text in input]

        ONNXMiniLM_L6_V2.__call__ = embed
        self._palace = str(folder / "palace")

    def add(self, texts: list[str]) -> None:
        from mempalace.palace import get_collection

        drawers = get_collection(self._palace)
        for start in range(0, len(texts), 1000):
            batch = texts[start : start + 1000]
            ids = [f"drawer_{start + at}" for at in range(len(batch))]
            places = [{"wing": "project", "room": "rules", "source_file": id_} for id_ in ids]
            drawers.add(ids=ids, documents=batch, metadatas=places)

    def search(self, query: str, limit: int) -> list[str]:
        from mempalace.searcher import search_memories

        found = search_memories(query, self._palace, n_results=limit)
        return [hit["text"] for hit in found["results"]]


CONTENDERS = {"pi-memory": PiMemory, "floor": Floor, "mem0": Mem0, "mempalace": Mempalace}


def recalling(
    embedder: Embedder, texts: Sequence[str], vectors_file: str | Path
) -> AbstractContextManager[object]:
    """Within it, these texts' vectors come from the file."""
    known = dict(zip(texts, np.load(vectors_file, mmap_mode="r"), strict=False))
    embed = embedder.embed

    def recalled(text: str) -> np.ndarray:
        return np.asarray(known[text]) if text in known else embed(text)

    return patch.object(embedder, "embed", new=recalled)


class Worker:
    def __init__(self, name: str, folder: Path) -> None:
        self._embedder = load_embedder()
        self.contender = CONTENDERS[name](folder, self._embedder)

    def load(self, texts: Sequence[str], vectors_file: str | None) -> None:
        """Add texts. With a file of their vectors, the model need not run for each contender."""
        if vectors_file is None:
            self.contender.add(texts)
            return
        with recalling(self._embedder, texts, vectors_file):
            self.contender.add(texts)

    def peak_megabytes(self) -> float:
        status = Path("/proc/self/status")
        if status.exists():  # on Linux, getrusage would count the parent's memory too
            return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def serve(name: str, folder: str) -> None:
    """Answer each line `[method, arguments]` with `[result, wall seconds, CPU seconds]`."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    worker = Worker(name, Path(folder))
    for line in sys.stdin:
        method, arguments = json.loads(line)
        call = getattr(worker, method, None) or getattr(worker.contender, method)
        wall, cpu = time.perf_counter(), time.process_time()
        result = call(*arguments)
        answer = (result, time.perf_counter() - wall, time.process_time() - cpu)
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
