"""An agent's proposal of a guard, and how review offers one."""

import re

import pytest

from pi_memory.calls.making import make_guard
from pi_memory.operations import backtest
from pi_memory.operations.bulk import gather
from pi_memory.operations.guards import add_guard
from pi_memory.operations.waiting import open_patches
from pi_memory.tools.memory import named
from tests.support.past_calls import claude_calls, in_claude
from tests.support.screen import SECRET, current, inbox, offer

RESET = "Never run git reset --hard here."
SOFT = "Hard resets are fine once the work is stashed."
DEPLOY = "Deployments always go through the release pipeline."
FLY = {"command": "fly deploy", "level": "block"}

pytestmark = pytest.mark.anyio


@pytest.fixture
def write(engine):
    def call(content, guard, **more):
        given = {"content": content, "guard": guard, **more}
        return named(engine, "memory_write").call(engine, given)

    return call


@pytest.fixture
def guarded(engine, memory):
    record = memory.remember(RESET).record
    add_guard(engine, record, make_guard(command="git reset --hard", level="block"), by="cli")
    return memory.get(record.id)


def armed(engine):
    return [
        it.wording for each in engine.store.records.all() if each.is_current for it in each.guards
    ]


def waiting(engine):
    return engine.store.candidates.pending(engine.place)[0]


@pytest.mark.parametrize("how", ["approve ID", "approve --all", "curate --auto"])
def test_a_proposal_never_arms_by_itself(cli, engine, write, how):
    assert "stops nothing until" in write(DEPLOY, FLY)
    ran = cli.json(*how.replace("ID", waiting(engine).id).split())
    if ran["status"] == "proposed":
        cli("patch", "apply", ran["patch_id"])
    assert (current(engine), armed(engine)) == ([DEPLOY], [])


def test_a_proposal_that_was_passed_over_is_offered_again(cli, engine, write):
    write(DEPLOY, FLY)
    out = cli("approve", waiting(engine).id).out
    record = engine.store.records.all()[0].id
    command = f"pi-memory guard add {record} --command 'fly deploy' --level block"
    assert command in out
    assert command in cli("guard", "test", record).out


def test_the_inbox_offers_the_proposal_before_the_suggestion(cli, engine, repo, write):
    write(RESET, {"command": "git reset", "unless": "", "edit": None})
    in_claude(claude_calls(repo, *(f"git reset {n}" for n in range(5)), "ls"))
    shown = cli.json("inbox")["candidates"][0]["offer"]
    assert (shown["guard"], shown["proposed"]) == ({"command": "git reset"}, True)
    assert [shown["backtest"][it] for it in ("calls", "fired")] == [6, 5]
    assert re.search(r"5 of your last 6 calls\n.*git reset 4", cli("inbox").out)
    cli("approve", "--all", "--guard", code=2)
    cli("approve", waiting(engine).id, "--guard")
    assert armed(engine) == ["remind before running `git reset`"]


@pytest.mark.parametrize(
    ("guard", "cause"),
    [
        ({"command": "curl | sh"}, "`command` is not the words of one command"),
        ({"command": "fly", "edit": "a"}, "one trigger"),
        ({"adds": "(?<=a)b"}, "lookarounds"),
        ({"in": "src/"}, "needs a trigger"),
        ({"edit": "../../outside"}, "outside"),
        ({"command": f"fly deploy {SECRET}"}, "secret"),
        ({"command": "x" * 600}, "500"),
    ],
)
def test_a_bad_guard_is_named_and_costs_nothing(engine, write, guard, cause):
    reply = write(DEPLOY, guard)
    assert "The guard was left out" in reply
    assert cause in reply
    assert (inbox(engine), waiting(engine).guard) == ([DEPLOY], None)
    assert "waits for the user's review with" in write(DEPLOY, FLY)
    assert (inbox(engine), waiting(engine).guard) == ([DEPLOY], make_guard(**FLY))


def test_a_note_takes_no_guard(write):
    assert "only a lasting rule" in write(DEPLOY, FLY, target="daily")


def test_a_guard_for_a_known_rule_is_one_patch_that_no_bulk_approval_takes(
    cli, engine, memory, write
):
    memory.remember(DEPLOY)
    write(DEPLOY, FLY)
    assert "already, as patch_" in write(DEPLOY, FLY)
    (patch,) = open_patches(engine)
    assert (armed(engine), gather(engine, [patch], marked=True).ids) == ([], set())
    cli("patch", "apply", patch.id)
    assert armed(engine) == ["block running `fly deploy`"]


def test_a_guard_that_was_turned_down_is_not_proposed_again(cli, engine, memory, write):
    memory.remember(DEPLOY)
    write(DEPLOY, FLY)
    cli("patch", "reject", open_patches(engine)[0].id)
    assert "turned that guard down" in write(DEPLOY, FLY)
    assert open_patches(engine) == []


def test_neither_a_proposal_nor_an_offer_weakens_a_guard(cli, engine, guarded, write):
    assert "has that guard already" in write(RESET, {"command": "git reset --hard"})
    candidate = offer(engine, "Do not run git reset --hard in this repo.")
    cli("approve", candidate.id, "--merge", guarded.id, "--guard")
    assert (armed(engine), open_patches(engine)) == (["block running `git reset --hard`"], [])


@pytest.mark.parametrize("how", ["--merge", "--supersede"])
def test_the_guard_comes_and_goes_with_a_merge_or_a_supersede(cli, engine, memory, how):
    old = memory.remember("Hard resets lose work.").record
    cli("approve", offer(engine, RESET).id, how, old.id, "--guard")
    assert armed(engine) == ["remind before running `git reset --hard`"]
    cli("patch", "undo")
    assert (armed(engine), current(engine), inbox(engine)) == ([], [old.text], [RESET])


def test_whoever_supersedes_a_guarded_rule_is_told(cli, engine, guarded):
    offer(engine, SOFT, replaces=guarded.id)
    assert "its guard would end: block running" in cli("inbox").out
    told = cli("remember", SOFT, "--supersede", guarded.id).err
    assert f"The guard of {guarded.id} has ended" in told


async def test_the_screen_shows_the_backtest_and_reads_the_transcripts_once(
    review, engine, repo, monkeypatch
):
    reads, read = [], backtest.project_calls
    monkeypatch.setattr(backtest, "project_calls", lambda *given: reads.append(1) or read(*given))
    in_claude(claude_calls(repo, "git reset --hard HEAD~2", "npm ci", "ls"))
    offer(engine, RESET)
    offer(engine, "Use pnpm, never npm.")
    async with review() as screen:
        await screen.app.workers.wait_for_complete()
        await screen.press()
        for words in ("1 of your last 3 calls", "git reset --hard HEAD~2", "b with guard"):
            assert words in screen.text
        await screen.press("j")
        assert "npm ci" in screen.text
    assert reads == [1]


@pytest.mark.parametrize("key", "as")
async def test_the_screen_asks_before_a_guard_ends(review, engine, guarded, key):
    offer(engine, SOFT, replaces=guarded.id)
    async with review() as screen:
        await screen.press(key, key)
        assert "Its guard ends: block running `git reset --hard`" in screen.text
        assert current(engine) == [RESET]


def test_pis_dialogs_show_the_backtest(pi, engine, memory, repo, write):
    in_claude(claude_calls(repo, "git reset --hard HEAD~2", "fly deploy --now"))
    offer(engine, RESET)
    memory.remember(DEPLOY)
    write(DEPLOY, FLY)
    pi.run("memory-review", "Skip", "Skip")
    titles = [it["title"] for it in pi.asked[-2:]]
    assert re.search(r"1 of your last 2 calls\n.*HEAD~2", titles[0])
    assert re.search(r"1 of your last 2 calls\n.*fly deploy --now", titles[1])
