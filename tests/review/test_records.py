import pytest

from pi_memory import Memory
from tests.support.screen import current

pytestmark = pytest.mark.anyio

CENTS = "Store prices as integer cents."
REDIS = "The checkout tests need Redis on port 6380."


async def test_typing_a_prompt_shows_what_it_would_recall(engine, memory, review, home, make_repo):
    memory.remember_many([CENTS, REDIS])
    with Memory.open(home, make_repo("other")) as other:
        other.remember("Store prices as decimal strings.")
    prompt = "how to store prices"
    async with review() as screen:
        await screen.press("tab")
        assert "2 records." in screen.text
        changes = engine.store.db.raw.total_changes
        await screen.press("/", *prompt)
        await screen.app.workers.wait_for_complete()
        await screen.press()
        recalled = [row.id for row in screen.app.records.listing.rows if row.included]
        assert recalled == [entry.id for entry in memory.xray(prompt).included] != []
        assert "Recalled It is relevant to the prompt." in screen.text
        assert "decimal" not in screen.text
        await screen.press("down")
        assert f"{REDIS} Left out" in screen.text
        assert engine.store.db.raw.total_changes == changes


async def test_a_deletion_needs_confirming_and_can_be_undone(engine, memory, review):
    memory.remember(CENTS)
    async with review() as screen:
        await screen.press("tab", "d", "d", "enter", "escape")
        assert current(engine) == [CENTS]
        await screen.press("d", "y")
        assert current(engine) == []
        assert CENTS not in screen.text
        await screen.press("e", "d", "u")
        assert current(engine) == [CENTS]


@pytest.mark.parametrize("layer", ["L1", "L2"])
async def test_an_edit_of_a_record_is_confirmed_for_l1(engine, memory, review, layer):
    memory.remember(CENTS, layer=layer)
    async with review() as screen:
        await screen.press("tab", "e", *" Always.", "enter")
        assert (current(engine) == [CENTS]) is (layer == "L1")
        await screen.press("y")
        assert current(engine) == [f"{CENTS} Always."]
