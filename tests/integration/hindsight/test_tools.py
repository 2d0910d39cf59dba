"""Each of the 55 tools, called as an agent calls it."""

import json
import re
from pathlib import Path

import pytest

from pi_memory.model.errors import PiMemoryError
from pi_memory.tools.hindsight.offer import hindsight_tools
from pi_memory.tools.hindsight.surface import SURFACE
from tests.integration.hindsight.waiting import eventually, settle
from tests.support.hindsight.machines import SECRET, pi_session, write_lines

pytestmark = pytest.mark.integration

FACT = "Marta moved the Checkout service to Postgres in Lisbon."


@pytest.fixture
def agent(laptop, server, global_bank):
    laptop.join(server, "--global-bank", global_bank).set("tools", ["all"])
    with laptop.engine(thread="talk") as engine:
        offered = {tool.name: tool for tool in hindsight_tools(engine)}

        def call(name, /, **arguments):
            return json.loads(offered[f"hindsight_{name}"].call(engine, arguments))

        yield call


@pytest.fixture
def fact(agent, laptop, server):
    """One fact that has been consolidated, as the server lists it."""
    entities = [{"text": "Marta", "type": "person"}, {"text": "Checkout"}]
    agent("retain", content=FACT, documentId="a/b #1", entities=entities, **{"async": False})
    eventually(lambda: agent("list_memories", type="observation")["total"])
    settle(server, laptop.bank)
    return agent("list_memories", type="world", q="Marta")["items"][0]


def test_this_file_calls_every_tool():
    called = re.findall(r'agent\(\s*"(\w+)"', Path(__file__).read_text())
    assert {f"hindsight_{name}" for name in called} == set(SURFACE)


def test_retain_options_receipts_and_deletion(agent, laptop, server, global_bank):
    first = agent("retain", content=FACT, context="chat")
    again = agent("retain", content=FACT, context="chat", **{"async": False})
    assert re.fullmatch(r"pi-explicit:[0-9a-f]{16}:[0-9a-f]{16}", first["documentId"])
    assert first["operationId"]
    assert (again["documentId"], again["status"]) == (first["documentId"], "delivered")

    options = {
        "documentId": "log",
        "updateMode": "append",
        "timestamp": "unset",
        "metadata": {"source": "forged", "ticket": "7", "password": "c0rrect-h0rse-battery"},
        "observationScopes": "combined",
        "tags": ["one"],
        "documentTags": ["two"],
        "async": False,
    }
    agent("retain", content="First line.", **options)
    agent("retain", content="Second line.", **options)
    log = agent("get_document", documentId="log")
    assert log["original_text"] == "First line.\nSecond line."
    assert {"one", "two", "source:pi"} <= set(log["tags"])
    assert [log["document_metadata"][key] for key in ("source", "ticket")] == ["pi-memory", "7"]
    assert "h0rse" not in server.heard

    agent("retain_global", content="The user likes tea.", **{"async": False})
    assert list(server.texts(global_bank).values()) == ["The user likes tea."]
    assert agent("route_memory", content="I prefer tea.")["bankIds"] == [global_bank]

    receipt = agent("retain_receipts", limit=2)["receipts"][1]
    ids = {"bank": receipt["bankId"], "documentId": receipt["documentId"]}
    assert agent("delete_document", **ids, confirm=True)["found"] is True
    assert list(server.texts(laptop.bank)) == [first["documentId"]]


def test_recall_and_reflect_stay_in_scope(agent, fact, laptop, server):
    server.plant(laptop.bank, "foreign", "Marta of another project likes Postgres.", ["repo:other"])
    server.plant(laptop.bank, "untagged", "Marta with no project likes Postgres.", [])
    found = agent(
        "recall",
        query="Marta Postgres",
        budget="low",
        queryTimestamp="2030-01-01",
        includeChunks=True,
        recallChunksMaxTokens=500,
        includeSourceFacts=True,
        maxSourceFactsTokens=500,
        includeEntities=True,
        trace=True,
    )
    assert {it["type"] for it in found["results"]} == {"world", "observation"}
    assert list(found["chunks"]) == [fact["chunk_id"]]
    assert list(found["sourceFacts"]) == [fact["id"]]
    assert "Marta" in found["entities"]
    assert found["trace"]
    assert "likes Postgres" not in json.dumps(found)

    only_chunks = agent("recall", query="Marta", maxTokens=0, includeChunks=True, types=["world"])
    assert (only_chunks["results"], list(only_chunks["chunks"])) == ([], [fact["chunk_id"]])
    assert agent("recall", query="Marta", tags=["repo:other"], tagsMatch="any")["results"] == []
    negated = [{"not": {"tags": ["source:pi"]}}]
    assert agent("recall", query="Marta", types=["world"], tagGroups=negated)["results"] == []

    schema = {"type": "object", "properties": {"who": {"type": "string"}}}
    extras = {"includeFacts": True, "includeToolCalls": True, "responseSchema": schema}
    answer = agent("reflect", query="Who moved Checkout to Postgres?", context="history", **extras)
    assert {"text", "based_on", "trace", "structured_output"} <= set(answer)
    assert "likes Postgres" not in json.dumps(answer)
    assert "text" in agent("reflect", query="Who?", maxTokens=0, budget="low")
    with pytest.raises(PiMemoryError, match="has no bank"):
        agent("reflect", query="Who?", bank=f"{laptop.bank}-typo")


def test_inspection(agent, fact, laptop, server):
    server.plant(laptop.bank, "leak", f"The token is {SECRET}. " + "Padding. " * 3_000, ["x"])
    first = agent("list_documents", limit=1)
    rest = agent("list_documents", offset=first["nextOffset"])
    assert {it["id"] for it in first["items"] + rest["items"]} == {"a/b #1", "leak"}
    assert (first["total"], rest["nextOffset"]) == (2, None)
    text = agent("get_document", documentId="leak")["original_text"]
    assert SECRET not in text
    assert text.endswith("characters]")

    retagged = agent("update_document_tags", documentId="a/b #1", tags=["moved"], confirm=True)
    assert any(tag.startswith("repo:") for tag in retagged["tags"])
    assert agent("list_documents", q="a/", tags=["moved"], tagsMatch="all_strict")["total"] == 1
    assert [it["tag"] for it in agent("list_tags", q="mov*")["items"]] == ["moved"]

    assert agent("get_memory", memoryId=fact["id"])["text"] == FACT
    assert agent("get_memory_history", memoryId=fact["id"])["items"] == []
    assert agent("get_chunk", chunkId=fact["chunk_id"])["chunk_text"] == FACT
    marta = next(it for it in agent("list_entities")["items"] if it["canonical_name"] == "Marta")
    assert agent("get_entity", entityId=marta["id"])["canonical_name"] == "Marta"
    assert "Marta" in json.dumps(agent("get_entity_graph", minCount=1)["nodes"])
    assert len(agent("get_graph", type="world", documentId="a/b #1")["nodes"]) == 1
    with pytest.raises(PiMemoryError, match="removed entity regeneration"):
        agent("regenerate_entity", entityId=marta["id"], confirm=True)
    assert agent("list_documents", bank=f"{laptop.bank}-empty")["items"] == []


def test_consolidation(agent, fact, laptop, server):
    def observations():
        settle(server, laptop.bank)
        return agent("list_memories", type="observation")["total"]

    assert agent("delete_memory_observations", memoryId=fact["id"], confirm=True)["deleted_count"]
    assert agent("trigger_consolidation")["operation_id"]
    assert observations() == 1
    agent("clear_observations", confirm=True)
    assert observations() == 0
    assert agent("recover_consolidation")["retried_count"] == 0


def test_operations_are_cancelled_with_their_children_and_retried(
    agent, fact, laptop, server, hindsight
):
    with hindsight.stalled():
        # Writes to one document run in order, so the second stays pending behind the first.
        same = {"documentId": "log", "updateMode": "append"}
        item = {"content": "First.", "document_id": "log"}
        server.ask(
            "POST", f"/v1/default/banks/{laptop.bank}/memories", {"items": [item], "async": True}
        )
        operation_id = agent("retain", content="Second.", **same)["operationId"]
        cancelled = agent("cancel_operation", operationId=operation_id, confirm=True)["cancelled"]
    settle(server, laptop.bank)
    assert len(cancelled) == 2
    listed = agent("list_operations", status="cancelled", taskType="retain")
    assert [it["id"] for it in listed["items"]] == cancelled[1:]
    assert server.texts(laptop.bank)["log"] == "First."

    assert agent("retry_operation", operationId=operation_id)["success"]
    eventually(lambda: server.texts(laptop.bank)["log"] == "First.\nSecond.")


def test_bank_config_and_profile(agent, fact):
    agent("update_bank_config", updates={"retain_chunk_size": 2_000}, confirm=True)
    assert agent("get_bank_config")["overrides"]["retain_chunk_size"] == 2_000
    agent("update_bank_config", updates={"retain_chunk_size": None}, confirm=True)
    assert "retain_chunk_size" not in agent("get_bank_config")["overrides"]

    missions = {"reflectMission": "Sell.", "retainMission": "Keep."}
    agent("update_bank_profile", name="Shop", **missions, confirm=True)
    changed = agent("update_bank_disposition", skepticism=5, confirm=True)
    assert [changed[it]["disposition"]["skepticism"] for it in ("before", "after")] == [3, 5]
    for _ in range(2):
        agent("add_bank_background", content="Founded in Porto.", confirm=True)
    profile = agent("get_bank_profile")
    assert (profile["name"], profile["retain_mission"]) == ("Shop", "Keep.")
    assert profile["reflect_mission"] == "Sell.\nFounded in Porto."

    agent("reset_bank_config", confirm=True)
    assert agent("get_bank_config")["overrides"] == {}
    assert agent("configure", projectBankId="another")["enabled"] is True
    assert agent("list_tags")["bankId"] == "another"


def test_directives_and_templates(agent, fact, laptop):
    made = agent("create_directive", name="Tone", content="Be brief.", priority=2, tags=["style"])
    agent("update_directive", directiveId=made["id"], isActive=False)
    assert agent("get_directive", directiveId=made["id"])["is_active"] is False
    assert agent("list_directives")["items"] == []
    assert len(agent("list_directives", activeOnly=False, tags=["style"])["items"]) == 1

    assert "directives" in agent("get_bank_template_schema")["properties"]
    manifest = agent("export_bank_template")["manifest"]
    agent("export_bank_template", outputFile="template.json")
    assert json.loads((laptop.repo / "template.json").read_text()) == manifest
    agent("delete_directive", directiveId=made["id"], confirm=True)

    assert agent("import_bank_template", manifestJson=json.dumps(manifest))["dry_run"] is True
    assert agent("list_directives", activeOnly=False)["items"] == []
    agent("import_bank_template", sourceFile="template.json", dryRun=False, confirmApply=True)
    assert agent("list_directives", activeOnly=False)["items"][0]["content"] == "Be brief."


def test_mental_models(agent, fact, laptop, server):
    trigger = {"refresh_after_consolidation": False}
    agent("create_mental_model", id="who", name="Who", sourceQuery="Who is Marta?", trigger=trigger)
    agent("promote_reflect_query_to_mental_model", name="Where", query="Where?", maxTokens=256)
    settle(server, laptop.bank)
    assert {it["name"] for it in agent("list_mental_models")["items"]} == {"Who", "Where"}

    agent("update_mental_model", mentalModelId="who", name="People", maxTokens=512)
    assert agent("refresh_mental_model", mentalModelId="who")["operation_id"]
    settle(server, laptop.bank)
    model = agent("get_mental_model", mentalModelId="who")
    assert (model["name"], model["max_tokens"]) == ("People", 512)
    assert model["content"].strip() in laptop("hindsight", "models", "who").out
    assert isinstance(agent("get_mental_model_history", mentalModelId="who")["items"], list)

    agent("delete_mental_model", mentalModelId="who", confirm=True)
    assert [it["name"] for it in laptop.json("hindsight", "models")["models"]] == ["Where"]


def test_imports_and_files(agent, laptop, server, tmp_path, global_bank):
    session = pi_session(tmp_path / "s.jsonl", ("user", "Hello."))
    chat = write_lines(tmp_path / "c.jsonl", [{"role": "user", "text": "I like tea."}])
    (laptop.repo / "page.html").write_text(f"<p>The kiln opens at six. The token is {SECRET}</p>")

    assert agent("import", sessionFile=str(session))["status"] == "imported"
    assert agent("import_seed_content", paths=["README.md"], dryRun=False)["status"] == "imported"
    assert agent("import_chat_transcript", sourceFile=str(chat))["bankId"] == global_bank
    sent = agent("retain_files", files=["page.html"], tags=["upload"])
    assert sent["operationIds"]
    page = eventually(lambda: server.document(laptop.bank, sent["documentIds"][0]))
    assert page["original_text"].startswith("The kiln opens at six.")
    assert "upload" in page["tags"]
    assert SECRET not in server.heard
