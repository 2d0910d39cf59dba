"""The vector index gives the same answers from SQLite and from memory."""

from contextlib import suppress

import numpy as np
import pytest

from pi_memory.store.vectors import VectorIndex

SHELF, OTHER = 1, 2


@pytest.fixture
def vectors():
    rows = np.random.default_rng(0).normal(size=(400, 32)).astype(np.float32)
    return dict(enumerate(rows / np.linalg.norm(rows, axis=1, keepdims=True), 1))


@pytest.fixture
def index(engine, vectors):
    """Holds the first 300 vectors, a third of them on another shelf."""
    index = VectorIndex(engine.store.db, "record")
    with engine.store.write():
        index.expect((seq, SHELF if seq % 3 else OTHER) for seq in range(1, 301))
        index.put({seq: vectors[seq] for seq in range(1, 301)})
    return index


def nearest(index, vector, limit=5):
    return [seq for seq, _ in index.nearest([SHELF], vector, limit)]


def test_memory_and_sqlite_agree_after_rows_come_and_go(engine, index, vectors):
    nearest(index, vectors[1]), nearest(index, vectors[1])
    with engine.store.write():
        index.remove(range(10, 90))
        index.expect([(5, SHELF), (301, SHELF)])
        index.put({5: vectors[390], 301: vectors[301]})
    for seq in (1, 5, 11, 301, 390):
        in_sqlite = VectorIndex(engine.store.db, "record").nearest([SHELF], vectors[seq], 5)
        assert index.nearest([SHELF], vectors[seq], 5) == in_sqlite
    assert nearest(index, vectors[390])[0] == 5
    kept = {seq for seq in (*range(1, 10), *range(90, 301)) if seq % 3}
    assert set(nearest(index, vectors[1], 1000)) == kept | {301}


def test_a_row_removed_while_sqlite_vec_was_away_is_not_found(engine, index, vectors):
    db = engine.store.db
    db.has_vectors = False
    with engine.store.write():
        index.remove([1])
    db.has_vectors = True
    for _ in ("in SQLite", "in memory"):
        assert 1 not in nearest(index, vectors[1], 250)


def test_a_write_that_was_rolled_back_leaves_no_vector_in_memory(engine, index, vectors):
    nearest(index, vectors[1])
    with suppress(InterruptedError), engine.store.write():
        index.expect([(301, SHELF)])
        index.put({301: vectors[301]})
        assert nearest(index, vectors[301])[0] == 301
        raise InterruptedError
    with engine.store.write():
        index.expect([(301, SHELF)])
        index.put({301: vectors[302]})
    assert nearest(index, vectors[302])[0] == 301
    assert dict(index.nearest([SHELF], vectors[301], 300))[301] < 0.9


def test_a_removal_that_was_rolled_back_leaves_the_vector_in_memory(engine, index, vectors):
    nearest(index, vectors[1])
    with suppress(InterruptedError), engine.store.write():
        index.remove([1])
        assert 1 not in nearest(index, vectors[1])
        raise InterruptedError
    assert nearest(index, vectors[1])[0] == 1


def test_memory_follows_another_writer_without_being_loaded_again(engine, index, vectors):
    db, chance = engine.store.db, np.random.default_rng(1)
    writer, turns = VectorIndex(db, "record"), VectorIndex(db, "turn")
    nearest(index, vectors[1]), nearest(index, vectors[1])
    for step in range(1, 30):
        gone, changed = chance.choice(np.arange(1, 321), (2, step % 7), replace=False).tolist()
        with engine.store.write():
            writer.remove(gone)
            writer.expect((seq, SHELF) for seq in changed)
            writer.put({seq: vectors[seq + step] for seq in changed[1:]})
            turns.expect([(1, SHELF)])
            turns.put({1: vectors[step]})
        statements = []
        db.raw.set_trace_callback(statements.append)
        kept = index.nearest([SHELF], vectors[step], 400)
        db.raw.set_trace_callback(None)
        assert not any("partition00 = 1" in it for it in statements)
        assert kept == VectorIndex(db, "record").nearest([SHELF], vectors[step], 400)
