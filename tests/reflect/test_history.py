"""graph, timeline and handoff."""

import re

from pi_memory import Memory
from pi_memory.govern.reinforce import reinforce
from pi_memory.reflect.graph import graph


def test_the_graph_ties_every_kind_of_node_to_its_records(cli, memory):
    old = memory.remember("CI runs on Jenkins.").record
    new = memory.remember("CI runs on Buildkite.", supersede=old.id).record
    rule = memory.remember("Always squash commits.").record
    rival = memory.remember("Never squash commits.").record
    memory.forget((gone := memory.remember("Use tabs.").record).id)
    candidate = memory.write("Our CI always runs on Buildkite.").candidate_id
    report = cli.json("graph")
    ids = {node["kind"]: node["id"] for node in report["nodes"]}
    assert set(ids) == {"record", "evidence", "candidate", "inquiry", "tombstone"}
    edges = {(edge["source"], edge["kind"], edge["target"]) for edge in report["edges"]}
    assert (new.id, "supported_by", new.evidence_ids[0]) in edges
    assert {edge for edge in edges if edge[1] != "supported_by"} == {
        (old.id, "superseded_by", new.id),
        (rival.id, "conflicts_with", rule.id),
        (ids["inquiry"], "asks_about", rule.id),
        (ids["inquiry"], "asks_about", rival.id),
        (gone.id, "tombstoned_by", ids["tombstone"]),
        (candidate, "resembles", new.id),
    }


def test_reports_keep_to_this_project(cli, engine, make_repo):
    Memory(engine.at(cwd=make_repo("other"))).remember("The wombat gateway is slow.", pin=True)
    for kind in ("graph", "timeline", "handoff", "maintain"):
        assert "wombat" not in cli(kind, "--json").out


def test_many_records_without_a_heading_are_sorted_by_meaning(engine, memory):
    tables = [f"The Postgres table number {n} is vacuumed nightly." for n in range(31)]
    buttons = [f"Button style {n} has rounded corners and a blue border." for n in range(31)]
    memory.remember_many([*tables, *buttons])
    report = graph(engine)
    topics = [{it.topic for it in report.nodes if it.text in texts} for texts in (tables, buttons)]
    assert not topics[0] & topics[1]
    assert report == graph(engine)


def test_the_graph_tells_what_is_contested_repeated_guarded_and_replaced(
    cli, engine, memory, commit
):
    commit({"AGENTS.md": "# Money\n\n- Prices are kept in cents.\n"})
    cli("import", "instructions", "AGENTS.md", "--apply")
    cli("approve", "--all")
    memory.remember("CI runs on Buildkite.", supersede=memory.remember("CI is Jenkins.").record.id)
    memory.remember("Always squash commits.")
    memory.remember("Never squash commits.")
    pushing = memory.remember("Never force a push.").record
    cli("guard", "add", pushing.id, "--command", "git push --force", "--level", "block")
    for name in "ab":
        reinforce(engine.at(thread=name), pushing.id, repeat=True)
    outline = graph(engine).outline()
    assert outline.summary == "5 current records: 2 contested, 1 repeated and 1 guarded."
    told = {
        section.heading: [
            re.sub(r" mem_\w+", "", " | ".join((it.text, *it.details))) for it in section.items
        ]
        for section in outline.sections
    }
    guard = "block running `git push --force`"
    assert told.pop("Where they come from")[1] == "AGENTS.md: 1 record | Money: 1"
    assert told == {
        "Contested": ["Never squash commits. | may contradict: Always squash commits."],
        "Repeated": [f"Never force a push. | said again in 2 conversations | {guard}"],
        "Guarded": [f"Never force a push. | {guard}"],
        "Replaced": ["CI is Jenkins. | was replaced by: CI runs on Buildkite."],
    }
    handoff = cli.json("handoff")
    assert [it["details"] for it in handoff["guarded"]] == [[guard]]
    assert "cents" not in str(handoff["records"])
    assert "Always squash commits." in handoff["inquiries"][0]["details"][0]


def test_the_timeline_tells_a_bulk_change_in_one_line(cli, memory):
    memory.reject(memory.write("Always write comments in French.").candidate_id)
    memory.remember_many(f"Warehouse {number} ships on demand." for number in range(20))
    out = cli("timeline").out
    assert "20 records created, such as: Warehouse 0 ships" in out
    assert "rejected since): Always write comments in French." in out


def test_one_records_timeline_is_the_chain_that_it_belongs_to(cli, memory, clock):
    memory.remember("Use tabs.")
    first = memory.remember("CI runs on Jenkins.").record
    clock.advance(days=1)
    second = memory.remember("CI runs on Buildkite.", supersede=first.id).record
    clock.advance(days=1)
    cli("reinforce", second.id)
    cli("edit", second.id, "--stability", "stable")
    cli("contest", second.id)
    cli("uncontest", second.id)
    report = cli.json("timeline", first.id[:10])
    assert report == cli.json("timeline", "--memory", first.id)
    events = [(it["id"], it["kind"], it["detail"]) for it in report["events"]]
    assert [event for event in events if event[1] != "evidence_added"] == [
        (first.id, "created", ""),
        (second.id, "created", f"in place of {first.id}"),
        (first.id, "superseded", f"by {second.id}"),
        (second.id, "reinforced", ""),
        (second.id, "updated", "stability semi-stable → stable"),
        (second.id, "contested", ""),
        (second.id, "restored", ""),
    ]
    was, now = report["validity"]
    assert (was["end"][:16], now["end"]) == (now["start"][:16], None)
    assert cli.json("timeline", "mem_zzz", code=1)["error"]["code"] == "not_found"


def test_a_purged_record_is_in_the_timeline_without_its_words(cli, memory):
    memory.forget(memory.remember("Use tabs.").record.id, purge=True)
    events = cli.json("timeline")["events"]
    assert [(it["kind"], it["text"]) for it in events] == [
        ("created", "[forgotten]"),
        ("purged", "[forgotten]"),
    ]


def test_a_handoff_holds_what_the_next_person_needs(cli, memory):
    standing = memory.remember("Prefer small changes.", layer="L1").record
    relevant = memory.remember("Database migrations must be reversible.").record
    other = memory.remember("Buttons have rounded corners.").record
    doubted = memory.remember("Logs go to Loki.").record
    cli("contest", doubted.id)
    memory.write("#decision We keep the monolith for now.", target="daily")
    cli("scratchpad", "add", "Backfill the orders table")
    memory.write("Always write alt text for every photo.")
    cli("evidence", "add-codebase-analysis", "--tool", "tsc", "--exit-code", "2")

    def ids(report, name):
        return [item["id"] for item in report[name]]

    report = cli.json("handoff", "--goal", "write a database migration for orders")
    assert (ids(report, "standing"), ids(report, "records")) == ([standing.id], [relevant.id])
    assert ids(report, "warnings") == [doubted.id]
    assert ids(cli.json("handoff"), "records") == [relevant.id, other.id]
    out = cli("handoff").out
    for words in ("monolith", "Backfill", "tsc last failed", "pi-memory review"):
        assert words in out


def test_a_handoff_does_not_repeat_a_deleted_record_from_the_notes(cli, memory):
    text = "The wombat queue is flushed nightly."
    record = memory.remember(text).record
    cli("write", f"#decision {text}", "--target", "daily")
    cli("write", f"{text} #decision", "--target", "daily")
    cli("scratchpad", "add", text)
    assert cli("handoff").out.count("wombat") == 4
    memory.forget(record.id)
    assert "wombat" not in cli("handoff").out
