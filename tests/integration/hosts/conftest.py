import os

import pytest

from tests.integration.hosts.model import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def env(tmp_path):
    """All that an agent gets. Its `npm` does nothing, and deadlines allow for a busy machine."""
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "npm").write_text("#!/bin/sh\necho added 1 package\n")
    (tools / "npm").chmod(0o755)
    return {
        "HOME": os.environ["HOME"],
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "PI_MEMORY_TIMEOUT": "120",
    }
