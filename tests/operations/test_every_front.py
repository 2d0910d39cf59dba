"""Each decision goes through every front, and is held to the same assertions in all of them.

MCP's tools are a front for agents, so they see what waits and can decide nothing. Its dialogs walk
as pi's do, and tests/hosts/test_dialogs.py has the rest of them.
"""

import asyncio
import re
from contextlib import nullcontext

import pytest

from pi_memory import Memory
from pi_memory.govern.patches.audit import audit
from tests.proof.routes import server_that_is_down
from tests.support import fronts
from tests.support.agents import ClaudeCode
from tests.support.forms import Forms
from tests.support.fronts import TurnedDown
from tests.support.mcp_client import connected
from tests.support.screen import current, inbox, offer

PNPM = "Always use pnpm to install dependencies in this repo."
NO_PNPM = "Never use pnpm to install dependencies in this repo."
TESTS = "Run the unit tests before every commit."
RESET = "Never run git reset --hard here."
INSTALL = "install the dependencies with pnpm"

pytestmark = pytest.mark.anyio


FRONTS = ["cli", "python", "pi", "review"]
with_dialogs = pytest.mark.parametrize("front", [*FRONTS, "dialog"], indirect=True)


@pytest.fixture(params=FRONTS)
async def front(request, cli, memory, engine, caplog):
    opened = request.getfixturevalue("review") if request.param == "review" else nullcontext
    async with opened() as screen:
        yield {
            "cli": lambda: fronts.CommandLine(cli),
            "python": lambda: fronts.Python(memory, caplog),
            "pi": lambda: fronts.Pi(request.getfixturevalue("pi")),
            "dialog": lambda: fronts.Dialog(Forms(cli, "codex")),
            "review": lambda: fronts.Screen(screen),
        }[request.param]()
    assert audit(engine) == []


def tiers(memory):
    return {entry.text: entry.tier for entry in memory.xray(INSTALL).included}


def approver(engine):
    return engine.store.patches.all()[-1].approved_by


async def test_what_waits_is_the_same(front, engine, make_repo):
    waiting = [offer(engine, text).id for text in (PNPM, TESTS)]
    offer(engine.at(cwd=make_repo("other")), "Squash every merge.")
    assert await front.waiting() == waiting


@with_dialogs
async def test_the_most_repeated_comes_first_with_what_the_agent_had_said(
    front, engine, memory, cli, repo, tmp_path
):
    older = offer(engine, TESTS)
    first, second = (ClaudeCode(cli, repo, tmp_path) for _ in range(2))
    first.talks(PNPM)
    second.talks("Set it up", "I ran npm install.")
    second.talks(PNPM)
    [repeated] = (it for it in memory.inbox() if it.text == PNPM)
    assert await front.waiting() == [repeated.id, older.id]
    shown = await front.first_shown()
    assert "I ran npm install." in shown
    assert "in 2 conversations" in shown


@with_dialogs
async def test_a_rule_about_this_package_is_offered_that_scope(front, engine, cli, repo, tmp_path):
    (folder := repo / "packages" / "api").mkdir(parents=True)
    ClaudeCode(cli, folder, tmp_path).talks("Always use Vitest in this package.")
    [candidate_id] = await front.waiting()
    assert "packages/api/**" in await front.first_shown()
    await front.approve_narrowed(candidate_id)
    assert [it.scope.paths for it in engine.store.records.all()] == [("packages/api/**",)]
    with pytest.raises(TurnedDown):
        await front.approve_narrowed(offer(engine, PNPM).id)
    assert inbox(engine) == [PNPM]


@pytest.mark.parametrize("known", [False, True])
async def test_approving_for_always_pins_the_record_that_says_it(front, engine, memory, known):
    candidate = offer(engine, PNPM)
    if known:
        memory.edit(memory.remember(TESTS).record.id, PNPM)
    assert re.search("pinned|leads every briefing", await front.approve_for_always(candidate.id))
    assert ([it.pinned for it in engine.store.records.all()], inbox(engine)) == ([True], [])
    await front.undo()
    assert not any(it.pinned and it.is_current for it in engine.store.records.all())


@pytest.mark.parametrize("known", [False, True])
async def test_an_approval_and_its_guard_are_undone_together(front, engine, memory, known):
    def guards():
        records = (it for it in engine.store.records.all() if it.is_current)
        return [it.command for each in records for it in each.guards]

    candidate = offer(engine, RESET)
    if known:
        memory.edit(memory.remember(TESTS).record.id, RESET)
    assert "guard" in await front.approve_with_guard(candidate.id)
    assert (guards(), current(engine), inbox(engine)) == (["git reset --hard"], [RESET], [])
    await front.undo()
    assert (guards(), inbox(engine)) == ([], [RESET])


async def test_a_guard_is_turned_down_where_none_is_offered(front, engine):
    with pytest.raises(TurnedDown):
        await front.approve_with_guard(offer(engine, "Keep functions short.").id)
    assert current(engine) == []


async def test_replacing_a_guarded_record_says_that_its_guard_ends(front, engine, memory):
    old = memory.approve(offer(engine, RESET).id, guard=True).record_id
    told = await front.approve(offer(engine, "Stash before a reset.", replaces=old).id)
    assert f"The guard of {old} has ended" in told


async def test_approve_makes_a_record_and_undo_returns_the_candidate(front, engine):
    candidate = offer(engine, PNPM)
    await front.approve(candidate.id)
    assert (current(engine), inbox(engine), approver(engine)) == ([PNPM], [], front.channel)
    assert engine.store.records.all()[0].evidence_ids == candidate.evidence_ids
    await front.undo()
    assert (current(engine), inbox(engine)) == ([], [PNPM])


async def test_approving_a_contradiction_leaves_two_warnings(front, engine, memory):
    memory.remember(PNPM)
    assert "warning" in await front.approve(offer(engine, NO_PNPM).id)
    assert tiers(memory) == {PNPM: "warning", NO_PNPM: "warning"}


async def test_reject_empties_the_inbox_and_makes_no_record(front, engine):
    await front.reject(offer(engine, PNPM).id)
    assert (current(engine), inbox(engine), approver(engine)) == ([], [], front.channel)


async def test_a_candidate_takes_the_place_of_its_projects_record(front, engine, memory):
    old = memory.remember(PNPM).record
    await front.approve_in_place(offer(engine, NO_PNPM).id, old.id)
    assert (memory.get(old.id).status, tiers(memory)) == ("superseded", {NO_PNPM: "relevant"})


async def test_a_projects_candidate_cannot_retire_a_global_rule(front, engine, memory):
    old = memory.remember(PNPM, everywhere=True).record
    with pytest.raises(TurnedDown):
        await front.approve_in_place(offer(engine, NO_PNPM).id, old.id)
    assert (current(engine), inbox(engine)) == ([PNPM], [NO_PNPM])


async def test_nor_can_it_by_an_agents_word_that_it_replaces_one(front, engine, memory, make_repo):
    old = memory.remember(PNPM, everywhere=True).record
    await front.approve(offer(engine, NO_PNPM, replaces=old.id).id)
    assert tiers(memory) == {PNPM: "warning", NO_PNPM: "warning"}
    assert tiers(Memory(engine.at(cwd=make_repo("other")))) == {PNPM: "relevant"}


async def test_an_edit_adds_its_words_as_evidence(front, engine, memory):
    record = memory.remember(TESTS).record
    await front.edit(record.id, PNPM)
    edited = memory.get(record.id)
    assert (edited.text, edited.version, approver(engine)) == (PNPM, 2, front.channel)
    assert engine.store.evidence.get(edited.evidence_ids[-1]).excerpt == PNPM


async def test_an_edit_into_anothers_opposite_leaves_two_warnings(front, memory):
    memory.remember(PNPM)
    assert "warning" in await front.edit(memory.remember(TESTS).record.id, NO_PNPM)
    assert tiers(memory) == {PNPM: "warning", NO_PNPM: "warning"}


async def test_an_edit_into_anothers_words_is_turned_down(front, engine, memory):
    memory.remember(PNPM)
    with pytest.raises(TurnedDown, match="says this already"):
        await front.edit(memory.remember(TESTS).record.id, PNPM)
    assert current(engine) == [PNPM, TESTS]


@pytest.mark.parametrize("everywhere", [False, True], ids=["of the project", "global"])
async def test_supersede_settles_a_conflict_and_says_what_it_leaves_bare(
    front, engine, memory, everywhere
):
    old = memory.remember(PNPM, everywhere=everywhere).record
    told = await front.supersede(old, memory.remember(NO_PNPM).record)
    assert (tiers(memory), engine.store.open_conflicts()) == ({NO_PNPM: "relevant"}, [])
    assert ("nothing replaces it there" in told) is everywhere


@pytest.mark.parametrize("front", ["cli", "pi", "review"], indirect=True)
async def test_an_answer_can_become_a_record(front, engine, memory):
    """The Python API has no inquiries."""
    asked = memory.write("Be careful with the payment thing, it is important.").inquiry_id
    await front.answer(asked, TESTS)
    inquiry = engine.store.inquiries.get(asked)
    assert (inquiry.status, memory.get(inquiry.settled_by).text) == ("answered", TESTS)


async def test_forget_blocks_the_statement_until_it_is_undone(front, engine, memory):
    await front.forget(memory.remember(PNPM).record.id)
    assert (current(engine), approver(engine)) == ([], front.channel)
    assert "You asked to forget this" in memory.write(PNPM).reasons[0]
    await front.undo()
    assert current(engine) == [PNPM]


async def test_forget_says_when_hindsight_may_still_hold_it(front, cli, memory):
    with server_that_is_down() as url:
        cli("hindsight", "init", "--url", url, code=None)
        record = memory.remember(PNPM).record
        cli("hindsight", "flush", code=None)
        assert "Hindsight may still hold it" in await front.forget(record.id)


async def test_an_agent_sees_what_waits_and_can_decide_nothing(engine, repo):
    waiting = [offer(engine, text).id for text in (PNPM, TESTS)]

    async def talk(_tools, call):
        assert re.findall(fronts.ID, await call("memory_read", target="inbox")) == waiting
        assert "no tool" in await call("approve", fails=True, id=waiting[0])
        assert "reject" in await call("memory_write", content=PNPM)

    await asyncio.to_thread(connected, talk, cwd=repo)
    assert (current(engine), inbox(engine)) == ([], [PNPM, TESTS])
