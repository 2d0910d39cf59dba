"""graph, timeline and handoff."""

from itertools import combinations

from pi_memory import Memory
from pi_memory.reflect.graph import graph
from pi_memory.reflect.pages.graph_layout import lay_out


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


def test_topics_part_subjects_and_no_two_cards_overlap(engine, memory):
    tables = [f"The Postgres table number {n} is vacuumed nightly." for n in range(15)]
    buttons = [f"Button style {n} has rounded corners and a blue border." for n in range(15)]
    chain = memory.remember_many([*tables, *buttons])[0]
    for number in range(9):
        chain = memory.remember(f"Postgres is at version {number}.", supersede=chain.id).record
    report = graph(engine)
    topics = [{it.topic for it in report.nodes if it.text in texts} for texts in (tables, buttons)]
    assert not topics[0] & topics[1]
    assert report == graph(engine)
    layout = lay_out(report)
    boxes = [box for _, box in (*layout.cards, *layout.dots)]
    assert len(boxes) == len(report.nodes)
    for one, two in combinations(boxes, 2):
        beside = one.x + one.width <= two.x or two.x + two.width <= one.x
        assert beside or one.y + one.height <= two.y or two.y + two.height <= one.y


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
