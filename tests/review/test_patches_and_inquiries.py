import pytest

from pi_memory.govern.inquiries import open_inquiry
from pi_memory.govern.patches.propose import op_on, propose
from pi_memory.model.enums import InquiryStatus, OpKind
from pi_memory.operations.inbox import curate
from tests.support.changes import revise
from tests.support.screen import AGENT, current, inbox, offer

pytestmark = pytest.mark.anyio

DEPLOY, MOVED = "Deploy with scripts/deploy.sh.", "Deploy with tools/deploy.sh."
STAGING = "Staging is reset on Mondays."
TABS, NO_TABS = "Use tabs for indentation.", "Never use tabs for indentation."
QUESTION = "Which provider handles refunds?"


@pytest.fixture
def patch(engine, memory):
    deploy, staging = memory.remember_many([DEPLOY, STAGING])
    ops = [
        op_on(deploy, OpKind.UPDATE, "It was renamed.", text=MOVED),
        op_on(staging, OpKind.DELETE),
    ]
    return propose(engine, "maintain", "Maintain 2 records", ops)


async def test_a_patch_shows_its_diff_and_a_deletion_needs_confirming(engine, patch, review):
    async with review() as screen:
        assert f"- {DEPLOY} + {MOVED} reason: It was renamed." in screen.text
        await screen.press("A", "x", "a", "escape")
        assert current(engine) == [DEPLOY, STAGING]
        await screen.press("a")
        assert "This deletes a record" in screen.text
        await screen.press("y")
        assert current(engine) == [MOVED]
        await screen.press("u")
        assert current(engine) == [DEPLOY, STAGING]


async def test_ops_that_were_not_chosen_stay_pending(engine, patch, review):
    async with review() as screen:
        await screen.press("e")
        await screen.press("down", " ")
        await screen.press("enter")
        assert current(engine) == [MOVED, STAGING]
        assert "1 pending op" in screen.text


async def test_a_rejected_patch_comes_back_with_undo(engine, patch, review):
    async with review() as screen:
        await screen.press("r")
        assert engine.store.patches.get(patch.id).status == "rejected"
        await screen.press("u", "a", "y")
        assert current(engine) == [MOVED]


async def test_an_outdated_op_is_reported_and_the_rest_applied(engine, patch, review):
    async with review() as screen:
        record = engine.store.records.get(patch.ops[0].record_id)
        revise(engine, record, OpKind.UPDATE, by="cli", text="Deploy from CI.")
        await screen.press("a", "y")
        assert f"1 could not be: {record.id} was changed by someone else" in screen.text
        assert current(engine) == ["Deploy from CI."]


async def test_a_curated_patch_leaves_the_queue_with_its_candidates(engine, review):
    offer(engine, STAGING)
    offer(engine, DEPLOY, AGENT)
    curate(engine)
    async with review() as screen:
        await screen.press("A", "y")
        assert (inbox(engine), screen.listed) == ([DEPLOY], [DEPLOY, "Curate 2 candidates"])
        await screen.press("g", "r")
        assert screen.listed == []


@pytest.mark.parametrize(("key", "left"), [("s", [NO_TABS]), ("r", [TABS]), ("a", [TABS, NO_TABS])])
async def test_a_conflict_is_settled_by_one_key(engine, memory, review, key, left):
    memory.remember(TABS)
    offer(engine, NO_TABS)
    async with review() as screen:
        await screen.press("a")
        assert "Does the newer record replace the older?" in screen.text
        await screen.press(key)
        assert (current(engine), screen.listed) == (left, [])
        await screen.press("u")
        assert (current(engine), screen.listed) == ([TABS, NO_TABS], [f"{TABS} ≠ {NO_TABS}"])


async def test_an_inquiry_is_answered_withdrawn_or_made_a_record(engine, review):
    asked = open_inquiry(engine, QUESTION, engine.place.scope)
    stored = engine.store.inquiries.get
    async with review() as screen:
        await screen.press("a", "enter")
        assert "The answer is empty" in screen.text
        await screen.press(*"Adyen", "enter")
        assert (stored(asked.id).answer, current(engine)) == ("Adyen", [])
        await screen.press("u", "r")
        assert stored(asked.id).status is InquiryStatus.WITHDRAWN
        await screen.press("u", "e")
        await screen.rewrite("Adyen handles refunds.")
        assert (current(engine), screen.listed) == (["Adyen handles refunds."], [])
        await screen.press("u")
        assert (current(engine), screen.listed) == ([], [QUESTION])
