import itertools
from contextlib import ExitStack

import pytest

from pi_memory.operations.opening import open_engine


@pytest.fixture
def another(tmp_path, repo):
    """Opens a new, empty store, by default for the same repository."""
    numbers = itertools.count()
    with ExitStack() as stack:
        yield lambda cwd=repo, **options: stack.enter_context(
            open_engine(tmp_path / f"home-{next(numbers)}", cwd, **options)
        )
