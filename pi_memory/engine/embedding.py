"""The model as one store uses it: loaded on demand, checked against the index, and optional."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property, lru_cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pi_memory.engine.home import DOWNLOAD_FAILED
from pi_memory.files import write_file
from pi_memory.model.errors import ModelUnavailable, PiMemoryError, StoreUnavailable
from pi_memory.model.values import batches
from pi_memory.store.store import Collection, Store
from pi_memory.text.embedder import Embedder, load_embedder, missing_runtime

if TYPE_CHECKING:
    from pi_memory.text.embedder import Vector

# Given a label and a total, yields a function that advances the bar.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]

# How much of a backlog an ordinary operation takes on. `reindex` takes it all.
IN_PASSING = 200

_MODEL = "vector_model"
BY_KEYWORD = "Recall is by keyword and new vectors are pending"
# A download that was slow to fail leaves its reason in a file, and waits for a while.
_SLOW_SECONDS = 2
_WAIT_SECONDS = 3600


def no_progress(_label: str, _total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda _steps: None)


def left_out() -> str | None:
    """A package that recall by meaning needs, and that is not installed where it has no wheel."""
    return missing_runtime() or (None if find_spec("sqlite_vec") else "sqlite-vec")


class Embedding:
    def __init__(
        self,
        store: Store,
        model: str,
        *,
        download: bool,
        notify: Callable[[str], None],
        progress: Progress,
    ) -> None:
        self._store = store
        self._name = model
        self._download = download
        self._notify = notify
        self._progress = progress
        self._embed = lru_cache(maxsize=2 * IN_PASSING)(self._try_embed)
        self._failed = store.path.with_name(DOWNLOAD_FAILED)
        self.problem: str | None = None

    @cached_property
    def model(self) -> Embedder | None:
        try:
            return self._load()
        except ModelUnavailable as error:
            until = "" if missing_runtime() else " until `pi-memory reindex` can load it"
            self._give_up(f"{error} {BY_KEYWORD}{until}.")
            return None

    @property
    def usable(self) -> bool:
        """Whether this model's vectors can be stored and compared with the stored ones."""
        if not self._store.db.has_vectors:
            self._give_up(f"This Python's SQLite cannot load sqlite-vec. {BY_KEYWORD}.")
            return False
        if self.model is None:
            return False
        fingerprint, _, name = (self._store.meta.get(_MODEL) or "").partition(" ")
        if fingerprint not in ("", self.model.fingerprint):
            self._give_up(
                f"The stored vectors come from the model {name}, but the model is now "
                f"{self._name}. {BY_KEYWORD} until you run `pi-memory reindex`."
            )
            return False
        return True

    def vector(self, text: str) -> Vector | None:
        return self._embed(text) if self.usable else None

    def similarity(self, one: str, other: str) -> float | None:
        ours, theirs = self.vector(one), self.vector(other)
        return None if ours is None or theirs is None else float(ours @ theirs)

    def vectors(self, texts: Sequence[str]) -> Vector | None:
        """A row for each text. None if there are no texts, or any cannot be embedded."""
        import numpy as np

        made = [self._embed(text) for text in texts] if texts and self.usable else []
        rows = [vector for vector in made if vector is not None]
        return np.stack(rows) if rows and len(rows) == len(texts) else None

    def fill(self, collection: Collection, seqs: Sequence[int]) -> int:
        """Embed these waiting rows. The write lock is taken only to store the result."""
        if not seqs or not self.usable or self.model is None:
            return 0
        passages = collection.passages(seqs)
        texts = list(passages.values())
        # A thread takes 20 MB for a long text, which is too much for work done in passing.
        many = partial(self.model.embed_many, threads=2 if len(texts) <= IN_PASSING else 8)
        try:
            vectors = many(texts) if len(texts) > 8 else map(self._embed, texts)
        except Exception as error:  # the text is committed, and its vector can follow later
            self.failed(error)
            return 0
        made = {seq: it for seq, it in zip(passages, vectors, strict=True) if it is not None}
        with self._store.write():
            # Another process may have edited or purged a row in the meantime.
            now = collection.passages(seqs)
            made = {seq: it for seq, it in made.items() if now.get(seq) == passages[seq]}
            if made and self.claim():
                collection.vectors.put(made)
        return len(made)

    def catch_up(self, collection: Collection, most: int = -1) -> int:
        """Embed rows that wait for a vector, the newest first."""
        waiting = collection.vectors.pending(most)
        if not waiting or not self.usable:
            return 0
        done = 0
        progress = self._progress if len(waiting) > IN_PASSING else no_progress
        with progress("Embedding", len(waiting)) as advance:
            for batch in batches(reversed(waiting), 256):
                done += self.fill(collection, batch)
                advance(len(batch))
        return done

    def load(self) -> None:
        """Now, so that no download happens while the store is locked or a screen is drawn."""
        _ = self.usable

    @contextmanager
    def kept_up(self) -> Iterator[None]:
        """Around a write: the model is loaded before it, and vectors follow its commit."""
        records = self._store.records
        self.load()
        before = records.indexed
        yield
        if not self._store.db.in_transaction:
            with suppress(StoreUnavailable):  # the text is in, and its vectors can follow later
                self.catch_up(records, records.indexed - before + IN_PASSING)

    def claim(self) -> bool:
        """Note which model makes the store's vectors. Call within the write that stores one."""
        if not self.usable or self.model is None:
            return False
        if self._store.meta.get(_MODEL) is None:
            self._store.meta.set(_MODEL, f"{self.model.fingerprint} {self._name}")
        return True

    def start_over(self) -> None:
        """Drop every vector, so that this model can make them all."""
        with self._store.write():
            for collection in self._store.collections:
                collection.vectors.reset()
            self._store.candidates.drop_vectors()
            self._store.meta.set(_MODEL, None)
        self.problem = None

    def try_again(self) -> None:
        """Let the model be downloaded now, however lately that failed."""
        with suppress(OSError):
            self._failed.unlink()
        self.__dict__.pop("model", None)
        self.problem = None

    def _load(self) -> Embedder:
        earlier, began = self._recent_failure(), time.monotonic()
        download = self._download and not earlier
        try:
            return load_embedder(self._name, download=download, notify=self._notify)
        except ModelUnavailable as error:
            if earlier:
                raise ModelUnavailable(earlier) from None
            if download and time.monotonic() - began > _SLOW_SECONDS:
                with suppress(OSError, PiMemoryError):
                    write_file(self._failed, f"{self._name}\n{error}", private=True)
            raise

    def _recent_failure(self) -> str | None:
        with suppress(OSError, ValueError):
            if 0 <= time.time() - self._failed.stat().st_mtime < _WAIT_SECONDS:
                name, _, reason = self._failed.read_text(encoding="utf-8").partition("\n")
                return reason if name == self._name else None
        return None

    def _try_embed(self, text: str) -> Vector | None:
        try:
            return self.model.embed(text) if self.model else None
        except Exception as error:  # a broken model must not cost a write or a recall
            self.failed(error)
            return None

    def failed(self, error: Exception) -> None:
        self._give_up(f"The model {self._name} failed ({type(error).__name__}). {BY_KEYWORD}.")

    def _give_up(self, problem: str) -> None:
        if self.problem is None:
            self.problem = problem
            self._notify(problem)
