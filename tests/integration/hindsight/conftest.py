"""The fixtures of tests/hindsight, with the real server behind the gate."""

import httpx
import pytest

from tests.hindsight.conftest import desktop, global_bank, laptop, machine  # noqa: F401
from tests.integration.hindsight.contract import Contract
from tests.integration.hindsight.server import running
from tests.integration.hosts.conftest import env, model  # noqa: F401
from tests.support.hindsight.gate import HANG_UP, gate_to


@pytest.fixture(scope="session")
def hindsight():
    with running() as started:
        yield started


@pytest.fixture(scope="session")
def http(hindsight):
    # No connection is kept, since a test may restart the server.
    limits = httpx.Limits(max_keepalive_connections=0)
    with httpx.Client(
        base_url=hindsight.url, timeout=300, limits=limits, trust_env=False
    ) as client:
        yield client


@pytest.fixture(scope="session")
def contract(http):
    return Contract(http.get("/openapi.json").json())


@pytest.fixture
def server(http, contract):
    """Whatever a test has the product send is checked against the server's /openapi.json."""
    ignored = []

    def forward(request):
        kept = ("Authorization", "Content-Type")
        headers = {name: request.headers[name] for name in kept if name in request.headers}
        try:
            reply = http.request(
                request.method, request.target, headers=headers, content=request.body
            )
        except httpx.TransportError:
            return HANG_UP
        ignored.extend(reply.headers.get_list("X-Ignored-Params"))
        is_json = "json" in reply.headers.get("Content-Type", "")
        return reply.status_code, reply.json() if is_json else reply.content

    with gate_to(forward) as gate:
        yield gate
    assert [fault for request in gate.requests for fault in contract.faults(request)] == []
    assert ignored == []
