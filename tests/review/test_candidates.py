import pytest

from pi_memory.govern.patches.audit import audit
from pi_memory.model.enums import Layer, Status
from pi_memory.operations import bulk
from pi_memory.retain.write import citations
from tests.support.screen import AGENT, SECRET, current, inbox, offer

pytestmark = pytest.mark.anyio

CENTS = "Store prices as integer cents."
EMAIL = "Never log a customer's email address."
REDIS = "The checkout tests need Redis on port 6380."
TABS, NO_TABS = "Use tabs for indentation.", "Never use tabs for indentation."


async def test_one_screen_of_80_by_24_holds_all_that_a_decision_needs(engine, memory, review):
    old = memory.remember(TABS).record
    offer(engine, NO_TABS, said="no! never use tabs for indentation here")
    async with review() as screen:
        for fact in (
            f"Contradicts {old.id}",
            f"- {TABS}",
            f"+ {NO_TABS}",
            "Risk medium",
            "Trust user correction",
            "“no! never use tabs for indentation here”",
        ):
            assert fact in screen.text
        assert "p always  r reject  e edit  s supersede  m merge  c scope" in screen.lines[-1]


async def test_one_key_settles_an_item_and_undo_walks_back(engine, review):
    for text in (CENTS, EMAIL, REDIS):
        offer(engine, text)
    async with review() as screen:
        await screen.press("a", "r", "a")
        assert (current(engine), inbox(engine)) == ([CENTS, REDIS], [])
        assert {patch.approved_by for patch in engine.store.patches.all()} == {"review"}
        assert "All clear" in screen.text
        await screen.press("a", "r", "e", "s", "m", "c", " ", "x", "X", "A", "u", "u")
        assert (current(engine), screen.listed) == ([CENTS], [EMAIL, REDIS])
        assert screen.app.queue.listing.current.text == EMAIL
        assert screen.lines[-1].rstrip().endswith("u undo")
        await screen.press("u", "u")
        assert (current(engine), inbox(engine)) == ([], [CENTS, EMAIL, REDIS])
    assert audit(engine) == []


async def test_a_skipped_item_waits_at_the_end(engine, review):
    for text in (CENTS, EMAIL, REDIS):
        offer(engine, text)
    async with review() as screen:
        await screen.press(" ", "a")
        assert (current(engine), screen.listed) == ([EMAIL], [REDIS, CENTS])


async def test_an_edit_is_shown_first_and_stored_only_by_approval(engine, review):
    offer(engine, REDIS)
    async with review() as screen:
        await screen.press("e", *" Start it early.", "enter")
        assert f"Your edit - {REDIS} + {REDIS} Start it early." in screen.text
        assert (current(engine), inbox(engine)) == ([], [REDIS])
        await screen.press("q")
        assert "Quit and drop 1 edit?" in screen.text
        await screen.press("n", "a")
        assert current(engine) == [f"{REDIS} Start it early."]


async def test_an_edit_outlasts_the_record_that_its_candidate_resembled(engine, memory, review):
    old = memory.remember(TABS).record
    offer(engine, CENTS)
    assert offer(engine, NO_TABS).match.record_id == old.id
    async with review() as screen:
        await screen.press("j", "e", *" Not in YAML either.", "enter")
        memory.forget(old.id)
        await screen.press("k", "r", "a")
    assert current(engine) == [f"{NO_TABS} Not in YAML either."]


async def test_a_secret_in_an_edit_is_refused_and_the_typing_is_kept(engine, review, home):
    offer(engine, REDIS)
    async with review() as screen:
        await screen.press("e", " ", *SECRET, "enter")
        assert "looks like a secret" in screen.text
        assert REDIS in screen.app.focused.text
        await screen.rewrite(" ")
        assert "The statement is empty" in screen.text
        await screen.press("escape", "a")
    assert current(engine) == [REDIS]
    assert not any(SECRET.encode() in it.read_bytes() for it in home.rglob("*") if it.is_file())


@pytest.mark.parametrize(
    ("keys", "is_global", "branch", "paths"),
    [
        ("2", True, None, ()),
        (["3", *"api/** web/*.ts", "enter"], False, None, ("api/**", "web/*.ts")),
        ("4", False, "main", ()),
    ],
)
async def test_the_scope_can_be_changed(engine, review, keys, is_global, branch, paths):
    offer(engine, CENTS)
    async with review() as screen:
        await screen.press("c", *keys, "a")
    (scope,) = (record.scope for record in engine.store.records.all())
    assert (scope.project is None, scope.branch, scope.paths) == (is_global, branch, paths)


async def test_citations_follow_an_edit_and_a_move(engine, review, repo):
    for name in ("old.py", "new.py", "conf.py"):
        (repo / name).write_text("pass\n")
    for text, cited in (("Routes are in old.py.", ["conf.py"]), ("Keep new.py short.", [])):
        offer(engine, text, cites=citations(engine, text, engine.place.scope, cited))
    async with review() as screen:
        await screen.press("e")
        await screen.rewrite("Routes are in new.py.")
        await screen.press("a", "c", "2", "a")
    edited, moved = engine.store.records.all()
    assert {it.path for it in edited.cites} == {"conf.py", "new.py"}
    assert moved.cites == ()


async def test_supersede_retires_the_record_that_is_shown(engine, memory, review):
    old = memory.remember(TABS).record
    offer(engine, NO_TABS)
    async with review() as screen:
        await screen.press("s")
        assert (current(engine), screen.listed) == ([NO_TABS], [])
        assert engine.store.records.get(old.id).status is Status.SUPERSEDED
        await screen.press("u")
        assert (current(engine), screen.listed) == ([TABS], [NO_TABS])


async def test_a_project_candidate_cannot_retire_a_global_record(engine, memory, review):
    memory.remember(TABS, everywhere=True)
    offer(engine, NO_TABS)
    async with review() as screen:
        await screen.press("s")
        assert "holds in every project" in screen.text
        assert current(engine) == [TABS]
        await screen.press("c", "2", "s")
        assert current(engine) == [NO_TABS]


async def test_merge_offers_the_closest_records_when_none_was_matched(engine, memory, review):
    record = memory.remember(CENTS).record
    candidate = offer(engine, REDIS)
    async with review() as screen:
        await screen.press("m")
        assert f"Merge into which record? 1 {CENTS}" in screen.text
        await screen.press("7", "1")
    assert (current(engine), inbox(engine)) == ([CENTS], [])
    assert candidate.evidence_ids[0] in engine.store.records.get(record.id).evidence_ids


@pytest.mark.parametrize(
    ("key", "old_layer", "new_layer"), [("a", "L2", "L1"), ("s", "L1", "L2"), ("m", "L1", "L2")]
)
async def test_l1_needs_its_own_confirmation(engine, memory, review, key, old_layer, new_layer):
    memory.remember(TABS, layer=old_layer)
    offer(engine, NO_TABS, layer=Layer(new_layer))
    async with review() as screen:
        await screen.press(key, key, "enter", "A", "u")
        assert "This changes L1" in screen.text
        await screen.press("n")
        assert inbox(engine) == [NO_TABS]
        await screen.press(key, "y")
        assert inbox(engine) == []


async def test_bulk_approval_takes_only_low_risk_items(engine, memory, review):
    memory.remember(TABS)
    held = [
        offer(engine, REDIS, AGENT),
        offer(engine, NO_TABS),
        offer(engine, "Ask before deleting data.", layer=Layer.L1),
        offer(engine, "Releases go out on Tuesdays.", said="what a fine morning"),
        offer(engine, "Use semicolons in JavaScript."),
    ]
    # Low in risk when it was written, and no longer.
    memory.remember(later := "Never use semicolons in JavaScript.")
    offer(engine, CENTS)
    offer(engine, EMAIL)
    async with review() as screen:
        await screen.press("A")
        assert f"Approve 2 low-risk items? 5 will stay in the queue. · {CENTS}" in screen.text
        await screen.press("y")
        assert inbox(engine) == [it.text for it in held]
        await screen.press("u")
        assert current(engine) == [TABS, later]


async def test_a_bulk_approval_past_its_limit_goes_on_with_the_next(engine, review, monkeypatch):
    monkeypatch.setattr(bulk, "BULK_CANDIDATES", 2)
    for text in (CENTS, EMAIL, REDIS):
        offer(engine, text)
    async with review() as screen:
        await screen.press("A", "y")
        assert inbox(engine) == [REDIS]
        await screen.press("A", "y")
        assert current(engine) == [CENTS, EMAIL, REDIS]


async def test_marks_reach_neither_high_risk_nor_what_the_filter_hides(engine, review):
    offer(engine, REDIS, AGENT)
    offer(engine, rule := "Ask before deleting data.", AGENT, layer=Layer.L1)
    offer(engine, CENTS)
    async with review() as screen:
        await screen.press("X", "/", *"trust:agent", "enter", "a", "y")
        assert (current(engine), inbox(engine)) == ([REDIS], [rule, CENTS])
        await screen.press("r", "y")
        assert inbox(engine) == [CENTS]


async def test_what_is_typed_into_the_filter_is_never_a_command(engine, review):
    for text in (CENTS, EMAIL, REDIS):
        offer(engine, text)
    async with review() as screen:
        await screen.press("/", *"ADDRESS never")
        assert screen.listed == [EMAIL]
        await screen.press(*" q?", "enter")
        assert "The filter hides 3 items" in screen.text
        await screen.press("escape")
        assert screen.listed == inbox(engine) == [CENTS, EMAIL, REDIS]
