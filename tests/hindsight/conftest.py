import threading
from uuid import uuid4

import pytest

from pi_memory.hindsight.api.client import THREAD
from tests.support.hindsight.gate import API_KEY, gate_to
from tests.support.hindsight.machines import Machine
from tests.support.hindsight.stand_in import StandIn


@pytest.fixture
def server():
    with gate_to(StandIn()) as gate:
        yield gate
        # A request that was given up on must not reach the next test's server on the same port.
        for thread in threading.enumerate():
            if thread.name == THREAD:
                thread.join()


@pytest.fixture
def machine(tmp_path, cli, git, make_repo, monkeypatch):
    """Makes a machine with a clone of the one project, whose remote is never contacted."""
    monkeypatch.setenv("HINDSIGHT_API_KEY", API_KEY)
    # The deadlines that no setting moves, and that a busy machine can miss.
    monkeypatch.setattr("pi_memory.hindsight.status._PROBE_SECONDS", 120)
    monkeypatch.setattr("pi_memory.hindsight.live._FORGETTING_SECONDS", 120)
    origin = make_repo("origin", {"README.md": "The shop."})
    remote = f"git@git.example:acme/shop-{uuid4().hex[:8]}.git"

    def make(name):
        git(tmp_path, "clone", origin, clone := tmp_path / name / "checkout")
        git(clone, "remote", "set-url", "origin", remote)
        return Machine(tmp_path / name / "home", clone, cli, monkeypatch)

    return make


@pytest.fixture
def laptop(machine, server):
    return machine("laptop").join(server)


@pytest.fixture
def desktop(machine, server):
    return machine("desktop").join(server)


@pytest.fixture
def global_bank():
    return f"global-{uuid4().hex[:8]}"
