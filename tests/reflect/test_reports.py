"""What holds for every report."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pi_memory import Memory
from pi_memory.commands.framework import Call
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.slash import run_slash, slash_commands
from pi_memory.govern.reinforce import reinforce
from pi_memory.model.enums import Outcome
from pi_memory.reflect.background import KINDS
from pi_memory.reflect.graph import graph
from pi_memory.reflect.markdown import markdown
from pi_memory.reflect.report import Item, Outline, sections
from pi_memory.reflect.saving import publish
from tests.support.stores import HOSTILE, TOKEN, remember_before_its_shape_was_known

WITH_PAGE = ("maintain", "graph", "timeline")
RELEASE = [
    "Before a release, run `make test`.",
    "To ship: 1. Update the changelog. 2. Tag the release.",
    "Never release on a Friday.",
]


def everything_said(cli):
    """What every report prints and saves."""
    said = []
    for kind in KINDS:
        report = cli.json(kind, "--save")
        said += [json.dumps(report, ensure_ascii=False), cli(kind).out]
        said += [Path(path).read_text(encoding="utf-8") for path in report["saved"]]
    for procedure in cli.json("procedure-candidates")["candidates"]:
        said += [
            Path(it).read_text() for it in cli.json("skill", "draft", procedure["id"])["saved"]
        ]
    return "\n".join(said)


def test_reflection_leaves_l1_and_l2_unchanged(cli, engine, memory, clock, make_repo, commit):
    commit({"old.py": "x = 1\n"})
    memory.remember("Prefer small changes.", layer="L1")
    memory.remember("The limits are in old.py.")
    corrected, *_ = memory.remember_many(["Use pnpm.", "Never use pnpm.", *RELEASE])
    for place in (memory, Memory(engine.at(cwd=make_repo("other")))):
        place.remember("Timestamps are stored in UTC.")
    reinforce(engine, corrected.id, Outcome.EXPLICIT_CORRECTION)
    commit({"old.py": None})
    clock.advance(days=300)
    cli("config", "set", "governance.auto_apply", "true")
    before = (engine.store.records.all(), engine.store.ledger.entries())

    added = cli.json("evidence", "add-codebase-analysis", "--tool", "tsc", "--exit-code", "2")
    cli("evidence", "link", added["evidence_id"], "Always run tsc before you commit.")
    everything_said(cli)
    for kind in KINDS:
        cli("background", "enqueue", kind)
    cli("background", "run")

    assert (engine.store.records.all(), engine.store.ledger.entries()) == before
    proposed = engine.store.patches.all(status="proposed")
    assert sorted(patch.source for patch in proposed) == ["maintain", "meta-consolidation"]
    assert engine.store.candidates.count(status="new") == 2


@pytest.mark.parametrize("kind", KINDS)
def test_even_an_empty_report_is_saved_privately_under_the_home(cli, home, kind):
    assert cli.json(kind)["saved"] == []
    assert not (home / "reports").exists()
    report = cli.json(kind, "--save")
    paths = {path.suffix: path for path in map(Path, report["saved"])}
    assert set(paths) == {".md", ".json"} | ({".html"} if kind in WITH_PAGE else set())
    assert {(it.parent, it.stat().st_mode & 0o077) for it in paths.values()} == {
        (home / "reports", 0)
    }
    assert json.loads(paths[".json"].read_text()) == report


@pytest.mark.parametrize(
    "typed",
    [
        "memory-diagnostics",
        "memory-graph --save",
        "memory-timeline --save",
        "maintain-memory --report",
        "meta-consolidation",
        "procedure-candidates --save",
        "memory-background enqueue diagnostics",
        "memory-background run",
        "memory-failures analyze --save",
        'memory-handoff --goal "ship it"',
        "memory-evidence add-codebase-analysis --tool tsc --exit-code 0",
    ],
)
def test_each_is_a_slash_command_too(engine, typed):
    name, _, rest = typed.partition(" ")
    catalogue, call = Catalogue(), Call(lambda: engine, channel="pi", notify=print)
    reply = run_slash(catalogue, slash_commands(catalogue)[name], call, rest)
    assert not reply.failed, reply.text
    assert ("Saved " in reply.text) == rest.endswith(("--save", "--report"))


def test_maintain_report_saves_too(cli):
    assert len(cli.json("maintain", "--report")["saved"]) == 3


def test_a_report_that_cannot_be_saved_says_why(cli, engine, home):
    (home / "reports").write_text("")
    assert "could not be saved" in cli.json("graph", "--save", code=1)["error"]["message"]


def test_no_report_shows_a_secret(cli, memory, clock):
    memory.remember_many(RELEASE)
    remember_before_its_shape_was_known(memory, f"To release, run `publish --key {TOKEN}`.")
    remember_before_its_shape_was_known(memory, f"To use {TOKEN}: 1. Copy {TOKEN} 2. Run it.")
    remember_before_its_shape_was_known(memory, f"Release as {TOKEN}", pin=True)
    clock.advance(days=300)
    said = everything_said(cli)
    assert "To release, run" in said
    assert TOKEN[4:16].lower() not in said.lower()


def test_no_report_shows_what_was_forgotten(cli, memory):
    candidate = memory.write("Always deploy through the wombat gateway.").candidate_id
    cli("approve", candidate)
    record = cli.json("list")["records"][0]
    cli("edit", record["id"], "Always deploy through the second wombat gateway.")
    assert "wombat" in everything_said(cli)
    memory.forget(record["id"])
    assert "wombat" not in everything_said(cli)


def test_a_purge_reaches_saved_reports_and_jobs(cli, memory, home):
    record = memory.remember("Deploy through the wombat gateway.").record
    for kind in KINDS:
        cli("background", "enqueue", kind)
    cli("background", "run")

    def holders():
        return [it for it in home.rglob("*.*") if b"wombat" in it.read_bytes()]

    assert home / "reports" in {path.parent for path in holders()}
    memory.forget(record.id, purge=True)
    assert holders() == []
    assert "wombat" not in everything_said(cli)


def test_a_purge_while_a_report_is_being_made_keeps_the_text_out_of_it(engine, memory):
    waiting = [memory.remember("Deploy through the wombat gateway.").record]

    def overtaken(engine):
        report = graph(engine)
        if waiting:
            memory.forget(waiting.pop().id, purge=True)
        return report

    saved = publish(engine, overtaken, save=True).saved
    assert [path for path in saved if "wombat" in Path(path).read_text()] == []


def test_stored_text_cannot_drive_the_terminal(cli, memory, clock):
    memory.remember(HOSTILE, pin=True)
    clock.advance(days=300)
    for kind in ("maintain", "timeline", "handoff"):
        out = cli(kind).out
        assert "[red]loud[/red]" in out
        assert not {"\x1b", "\x07", "\u202e"} & set(out)
        assert "\n# Heading" not in out


@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>!#&|~-+=.1 a\n:", "&amp;", "<b>", "``"])).map("".join)
)
def test_stored_text_stays_text_in_markdown(text):
    item = Item(text=text, details=(text,), command=f"pi-memory {text}")
    outline = Outline(title="T", summary="S", sections=sections(("H", "", [item])))
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown(outline))
    inline = [token for token in tokens if token.type == "inline"]
    assert {it.type for token in inline for it in token.children} <= {"text", "code_inline"}
    if text.strip():
        assert [it.tag for it in tokens if it.nesting == 1 and it.tag != "p"] == [
            *("h1", "h2", "ul", "li", "ul", "li", "li")
        ]
        shown = "".join(it.content for it in inline[3].children)
        assert "".join(shown.replace("`", "").split()) == "".join(text.replace("`", "").split())


def test_a_long_list_is_cut_on_screen_and_whole_in_json(cli, memory):
    for number in range(18):
        memory.remember(f"Warehouse {number} ships on demand.", pin=True)
    events = cli.json("timeline")["events"]
    assert f"And {len(events) - 15} more" in cli("timeline").out
    assert sum(event["kind"] == "created" for event in events) == 18
    assert len(cli.json("timeline", "--limit", "3")["events"]) == 3
