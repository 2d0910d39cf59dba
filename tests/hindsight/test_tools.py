"""The rules that hold for every tool, before and after its request."""

import json

import pytest

from pi_memory.hindsight.api.replies import OUTPUT_BYTES
from pi_memory.model.conversation import Mode
from pi_memory.model.errors import BadInput, BadUsage, NotFound, PiMemoryError, Refused
from pi_memory.retain import conversation
from pi_memory.tools.hindsight.surface import SURFACE
from pi_memory.tools.memory import named
from tests.support.hindsight.machines import OTHER, RULE, SECRET

NEED_CONFIRMATION = """
    delete_document update_document_tags regenerate_entity update_bank_config update_bank_profile
    update_bank_disposition add_bank_background reset_bank_config cancel_operation delete_directive
    delete_mental_model clear_observations delete_memory_observations"""


@pytest.fixture
def engine(laptop):
    laptop.set("tools", ["all"])
    with laptop.engine(thread="talk") as opened:
        yield opened


@pytest.fixture
def call(engine):
    def call(name, /, **arguments):
        return json.loads(named(engine, f"hindsight_{name}").call(engine, arguments))

    return call


def least(name):
    """The arguments that a tool cannot do without."""
    schema = SURFACE[f"hindsight_{name}"].schema
    values = {"string": "x", "array": ["x"], "object": {"x": 1}}
    return {key: values[schema["properties"][key]["type"]] for key in schema.get("required", ())}


def test_nothing_is_altered_without_confirmation(call, server):
    for name in NEED_CONFIRMATION.split():
        for given in ({}, {"confirm": False}):
            with pytest.raises(Refused, match="confirm: true"):
                call(name, **least(name), **given)
    with pytest.raises(Refused, match="confirmApply"):
        call("import_bank_template", manifestJson="{}", dryRun=False)
    for sources in ({}, {"manifestJson": "{}", "sourceFile": "a.json"}):
        with pytest.raises(BadUsage, match="exactly one"):
            call("import_bank_template", **sources)
    with pytest.raises(BadUsage, match="bank"):
        call("delete_document", documentId="x", confirm=True)
    assert server.requests == []


@pytest.mark.parametrize("bad", ["..", ".", "", "a/../..", "a\nb", "x" * 2_000])
def test_an_id_cannot_address_something_else(call, server, bad):
    tried = 0
    for name in {it.removeprefix("hindsight_") for it in SURFACE} - {"regenerate_entity"}:
        arguments = least(name) | ({"confirm": True} if name in NEED_CONFIRMATION.split() else {})
        for key in [key for key in arguments if key.endswith("Id")]:
            change = {"name": "x"} if name in ("update_directive", "update_mental_model") else {}
            tried += 1
            with pytest.raises(BadInput):
                call(name, **arguments | change | {key: bad})
    with pytest.raises(BadInput):
        call("clear_observations", bank=bad, confirm=True)
    assert (tried, server.requests) == (18, [])


def test_a_records_document_changes_only_by_patch(call, laptop, server):
    document = {"documentId": f"pi-record:{laptop.remember(RULE)}", "bank": "project"}
    for name, more in (
        ("retain", {"content": OTHER}),
        ("delete_document", {"confirm": True}),
        ("update_document_tags", {"tags": [], "confirm": True}),
    ):
        with pytest.raises(Refused, match="only by patch"):
            call(name, **document, **more)
    assert server.requests == []


def test_no_secret_forgotten_text_or_foreign_scope_goes_out(call, laptop, server):
    laptop("forget", laptop.remember(RULE), "--yes")
    for name, arguments in (
        ("retain", {"content": RULE}),
        ("retain", {"content": f"<pi-memory>{OTHER}</pi-memory>"}),
        ("retain", {"content": OTHER, "documentId": SECRET}),
        ("retain", {"content": OTHER, "observationScopes": [["repo:other"]]}),
        ("retain_global", {"content": OTHER}),
        ("create_directive", {"name": "x", "content": f"Use {SECRET}"}),
        ("update_bank_config", {"updates": {"llm_password": "c0rrect-h0rse"}, "confirm": True}),
        ("retain_files", {"files": ["../home/memory.db"]}),
        ("retain_files", {"files": [".git/config"]}),
    ):
        with pytest.raises(PiMemoryError):
            call(name, **arguments)
    assert server.sent("POST .*") + server.sent("PATCH .*") == []

    call("retain", content=f"It is {SECRET}", tags=["repo:other", SECRET], metadata={"cwd": "/x"})
    (item,) = server.sent("POST /memories")[0].json["items"]
    assert ("repo:other" in item["tags"], item["metadata"]["cwd"]) == (False, str(laptop.repo))
    assert SECRET not in server.heard


def test_a_long_list_is_paged_without_a_gap(call, server):
    items = [{"id": n, "text": "word " * 500, "context": "word " * 500} for n in range(100)]
    server.fail("GET /list", (200, {"items": items, "total": 300}))
    page = call("list_memories", limit=100, offset=7)
    assert len(json.dumps(page, ensure_ascii=False, separators=(",", ":")).encode()) <= OUTPUT_BYTES
    assert [it["id"] for it in page["items"]] == list(range(page["nextOffset"] - 7))


def test_a_reply_is_bounded_and_holds_nothing_secret_or_forgotten(call, laptop, server):
    laptop("forget", laptop.remember(RULE), "--purge", "--yes")
    reply = {
        "a": f"Hello. {RULE}",
        "b": f"It is {SECRET}",
        "nodes": [{"label": "x " * 900}] * 5_000,
    }
    server.fail("GET /graph", (200, reply))
    shown = call("get_graph")
    assert shown["a"] == "Hello. [forgotten]"
    assert SECRET not in shown["b"]
    assert shown["nodes"][-1].endswith("more]")
    assert len(json.dumps(shown)) <= OUTPUT_BYTES


def test_the_conversations_mode_and_the_settings_bind_an_agent(call, engine, laptop):
    conversation.update(engine, mode=Mode.READ_ONLY)
    assert call("recall", query="anything")["results"] == []
    with pytest.raises(Refused, match="read-only"):
        call("retain", content=OTHER)
    laptop.set("tools", ["core"])
    with pytest.raises(NotFound, match="no tool 'hindsight_list_tags'"):
        call("list_tags")


def test_a_shell_passes_arguments_as_names_and_values(laptop, server):
    words = ("content=[a] = b", "tags=one", "tags=two", "async=false", 'metadata={"n": "1"}')
    assert laptop.json("hindsight", "tool", "hindsight-retain", *words)["status"] == "delivered"
    (item,) = server.sent("POST /memories")[0].json["items"]
    assert (item["content"], item["tags"][-2:]) == ("[a] = b", ["one", "two"])
    assert "Did you mean `hindsight_recall`?" in laptop.error("hindsight", "tool", "recal")
    assert "unknown field `limt`" in laptop.error("hindsight", "tool", "list_tags", "limt=1")
