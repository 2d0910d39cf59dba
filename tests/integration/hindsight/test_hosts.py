"""The real pi and the official MCP client, in front of the real server."""

import json
from uuid import uuid4

import pytest

from tests.integration.hindsight.waiting import eventually
from tests.integration.hosts.test_pi import env, program, start  # noqa: F401
from tests.support.hindsight.gate import API_KEY
from tests.support.hindsight.machines import Machine
from tests.support.mcp_client import connected

pytestmark = pytest.mark.integration

FACT = "The staging deploy fails when the ferrule cache is cold."


@pytest.fixture
def here(home, repo, cli, monkeypatch, server):
    monkeypatch.setenv("HINDSIGHT_API_KEY", API_KEY)
    return Machine(home, repo, cli, monkeypatch).join(server, "--bank", f"hosts-{uuid4().hex[:8]}")


def test_pi_retains_recalls_and_runs_the_menu(here, server, start, model):  # noqa: F811
    def offered():
        names = (tool["function"]["name"] for tool in model.requests[-1]["tools"])
        return {name for name in names if name.startswith("hindsight_")}

    pi = start(HINDSIGHT_API_KEY=API_KEY, PI_MEMORY_HOME=str(here.home))
    model.will_call("hindsight_retain", content=FACT, context="An incident", **{"async": False})
    pi.say("Write that down")
    assert offered() == {"hindsight_recall", "hindsight_retain", "hindsight_reflect"}
    assert list(server.texts(here.bank).values()) == [FACT]

    pi.run("/hindsight:config tools all")
    pi.run("/hindsight:config retain.enabled on")
    pi.run("/hindsight:next-opt-out")
    pi.say("This is off the record")
    assert len(offered()) == 55
    model.will_call("bash", command="echo The cache is cold; exit 3")
    pi.say("Why does the staging deploy fail?")
    assert "Remote (from Hindsight" in model.seen()

    eventually(lambda: "pi-session:" in here("hindsight", "receipts").out)
    pi.run("/hindsight", "[f] Flush the queue", "[q] Close")
    assert "Queue: nothing queued" in pi.dialogs[-1]["title"]
    talk = "".join(text for id_, text in server.texts(here.bank).items() if "pi-session:" in id_)
    assert json.loads(talk)[0]["content"] == "Why does the staging deploy fail?"
    assert [it["role"] for it in json.loads(talk)] == ["user", "toolCall", "toolError", "assistant"]
    assert "ferrule" not in talk
    assert "Would send 1 document" in pi.run("/hindsight:import-current --dry-run")


def test_an_mcp_client_is_offered_every_tool(here):
    async def talk(tools, call):
        hints = {it.name: it.annotations for it in tools if it.name.startswith("hindsight_")}
        assert len(hints) == 55
        assert hints["hindsight_delete_document"].destructive_hint
        assert hints["hindsight_recall"].read_only_hint

        receipt = json.loads(await call("hindsight_retain", content=FACT, **{"async": False}))
        assert FACT in await call("hindsight_recall", query="staging deploy")
        named = {"bank": "project", "documentId": receipt["documentId"]}
        assert "confirm: true" in await call("hindsight_delete_document", fails=True, **named)
        await call("hindsight_delete_document", confirm=True, **named)
        assert json.loads(await call("hindsight_list_documents"))["total"] == 0

    here.set("tools", ["all"])
    connected(talk, cwd=here.repo)
