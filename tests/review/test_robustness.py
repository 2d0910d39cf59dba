"""Odd text, other processes, large queues and no terminal."""

import subprocess
import sys

import pytest
from msgspec.structs import replace

from pi_memory.govern.inquiries import open_inquiry
from pi_memory.govern.patches.propose import op_on, propose
from pi_memory.model.enums import OpKind
from pi_memory.operations.inbox import reject
from pi_memory.operations.opening import open_engine
from pi_memory.review.panes import pane
from tests.support.screen import SECRET, current, inbox, offer

pytestmark = pytest.mark.anyio

CENTS = "Store prices as integer cents."
REDIS = "The checkout tests need Redis on port 6380."
ODD = "[/][b]x[/b] [@click=app.quit] :+1: \x1b[2J\u202e"
SHOWN = r"[/][b]x[/b] [@click=app.quit] :+1: \x1b[2J\u202e"


async def test_stored_text_stays_text_in_every_view(engine, memory, review):
    record = memory.remember(f"{ODD} one", layer="L1").record
    offer(engine, f"{ODD} two", tags=(ODD,), replaces=record.id)
    propose(engine, "maintain", ODD, [op_on(record, OpKind.DELETE, ODD)])
    open_inquiry(engine, ODD, engine.place.scope, context=ODD)
    tour = ("", "a", "ne", "\0Xr", "n\0j", "a", "ne", "\0j", "\td", "n")
    async with review((160, 40)) as screen:
        for keys in tour:
            await screen.press(*({"\0": "escape", "\t": "tab"}.get(key, key) for key in keys))
            assert SHOWN in screen.text, keys
            assert not {"\x1b", "\u202e"} & set(screen.text), keys


async def test_a_secret_that_reached_the_file_is_not_shown(engine, review):
    offer(engine, CENTS)
    engine.store.db.rows("UPDATE candidates SET text = ?", (f"Push with {SECRET}",))
    async with review() as screen:
        for keys in ((), ("e",), ("escape", "a")):
            await screen.press(*keys)
            assert "Push with [redacted_secret:" in screen.text
            assert SECRET[:12] not in screen.text
    assert current(engine) == []


async def test_an_item_settled_elsewhere_is_a_message(engine, review):
    first = offer(engine, CENTS)
    offer(engine, REDIS)
    async with review() as screen:
        reject(engine, [first], by="cli")
        await screen.press("a")
        assert "has been settled since" in screen.text
        assert (current(engine), screen.listed) == ([], [REDIS])


async def test_a_conflict_that_arrived_unseen_stops_the_approval(engine, memory, review):
    offer(engine, "Never use tabs for indentation.")
    async with review() as screen:
        record = memory.remember("Use tabs for indentation.").record
        await screen.press("a")
        assert "Look again" in screen.text
        assert f"Contradicts {record.id}" in screen.text
        assert current(engine) == [record.text]


async def test_a_locked_store_is_a_message_and_loses_no_undo(engine, review, home, monkeypatch):
    monkeypatch.setattr(pane, "LOCK_SECONDS", 0.01)
    offer(engine, CENTS)
    offer(engine, REDIS)
    async with review() as screen:
        await screen.press("a")
        with open_engine(home) as other, other.write():
            for key in "aru":
                await screen.press("j", key)
                assert "Another process has kept" in screen.text
        await screen.press("u")
        assert inbox(engine) == [CENTS, REDIS]


async def test_what_cannot_be_undone_does_not_block_earlier_undos(engine, memory, review):
    offer(engine, CENTS)
    offer(engine, REDIS)
    async with review() as screen:
        await screen.press("a", "a")
        memory.forget(engine.store.records.all()[1].id, purge=True)
        await screen.press("u")
        assert "a purge is final" in screen.text
        await screen.press("u")
        assert (current(engine), inbox(engine)) == ([], [CENTS])


async def test_a_thousand_items_can_be_walked_filtered_and_cleared(engine, review):
    model = offer(engine, CENTS)
    more = (replace(model, id=f"cap_{n:012}", text=f"Queue {n:04} is durable.") for n in range(999))
    with engine.write():
        engine.store.candidates.add(*more)
    async with review() as screen:
        await screen.press("G")
        assert any(line.startswith("▌") and "Queue 0998" in line for line in screen.lines)
        await screen.pilot.resize_terminal(30, 8)
        await screen.pilot.resize_terminal(140, 40)
        await screen.press("g")
        await screen.pilot.click(offset=(30, 4))
        assert screen.app.queue.listing.current.text == "Queue 0001 is durable."
        await screen.press("/", *"durable", "enter", "X", "r", "y")
        assert inbox(engine) == [CENTS]
        await screen.press("u")
        assert "Queue 1,000" in screen.text


async def test_the_help_fits_and_names_the_keys(review):
    async with review() as screen:
        await screen.press("?")
        assert "p b n Approve it for always, with its guard, or for its folder only" in screen.text
        assert "q Quit" in screen.text


def test_without_a_terminal_it_points_to_the_plain_commands(cli):
    assert "`pi-memory inbox`" in cli("review", code=1).err
    assert "patch list" in cli.json("review", code=1)["error"]["message"]


def test_declaring_the_command_does_not_import_textual():
    check = "import sys, pi_memory.review.commands; sys.exit('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
