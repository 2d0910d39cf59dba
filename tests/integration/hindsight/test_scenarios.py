"""The scenarios that `make test` runs against a stand-in, here against the real server."""

import pytest

from tests.hindsight.test_erasures import *  # noqa: F403
from tests.hindsight.test_guards import *  # noqa: F403
from tests.hindsight.test_imports import *  # noqa: F403
from tests.hindsight.test_sync import *  # noqa: F403
from tests.hindsight.test_textless import *  # noqa: F403
from tests.hindsight.test_tool_use import (  # noqa: F401
    retaining,
    test_a_purge_and_an_erasure_reach_the_calls_on_the_server,
)

pytestmark = pytest.mark.integration
