from datetime import timedelta

import pytest

from pi_memory.model.conversation import Mode
from pi_memory.model.enums import Outcome, Polarity, TrustClass
from pi_memory.model.limits import TURN_CHARS
from pi_memory.model.turn import Role, Turn
from pi_memory.operations.controls import add_tag, controls
from pi_memory.retain.capture.expiry import expire
from pi_memory.retain.capture.statements import statements_in
from pi_memory.retain.capture.turns import capture
from tests.support.traces import on_disk
from tests.support.transcripts import START

RULE = "No, always install with pnpm in this repo, never npm."


def user(text, **fields):
    return Turn(**{"conversation": "c1", "role": Role.USER, "text": text} | fields)


def agent(text, **fields):
    return user(text, role=Role.ASSISTANT, **fields)


def stored(engine, name="c1"):
    return [turn.text for turn in engine.store.turns.of(engine.place, name)]


def inbox(engine):
    return engine.store.candidates.pending(engine.place)


def test_a_live_correction_is_recalled_at_once_with_the_users_words_as_evidence(engine, memory):
    captured = capture(engine, [user(RULE)], live=True)

    (candidate,) = inbox(engine)
    evidence = engine.store.evidence.get(candidate.evidence_ids[0])
    assert candidate.trust_class is TrustClass.USER_CORRECTION
    assert (evidence.excerpt, evidence.turn) == (RULE, captured.turns[0].id)
    block = memory.context("install the dependencies with npm").text
    assert "Unreviewed" in block
    assert "pnpm" in block


def test_an_imported_correction_waits_for_review_and_is_never_injected(engine, memory):
    capture(engine, [user(RULE)], live=False)

    assert [it.trust_class for it in inbox(engine)] == [TrustClass.SINGLE_SESSION_OBSERVATION]
    assert memory.context("install the dependencies with npm").text == ""


def test_the_agents_words_are_stored_but_never_mined(engine):
    capture(engine, [agent(RULE)], live=True)

    assert (stored(engine), inbox(engine)) == ([RULE], [])


@pytest.mark.parametrize(
    ("prompt", "statement"),
    [
        ("No, use pnpm, not npm.", "use pnpm, not npm."),
        ("fix the login bug. btw we never use default exports", "we never use default exports"),
        ("Stop adding docstrings to private functions.", "Stop adding docstrings to private"),
        ("Don't ever edit vendor/. Fix the import instead.", "vendor/. Fix the import instead."),
        (
            "ugh, always quote the damn paths\n\n$ ls a b\nls: never heard of a",
            "always quote the paths",
        ),
        ("No, always use Vitest, damn it, never Jest.", "always use Vitest, never Jest."),
        ("Great, I love it! Never use emojis.", "Never use emojis."),
        ("Always show the pet's name on the profile card.", "the pet's name"),
        ("Remember that my name is Sam.", "my name is Sam."),
        ("不要用 npm，以后统一用 pnpm", "统一用 pnpm"),
    ],
)
def test_the_lasting_part_of_a_prompt_becomes_a_candidate(engine, prompt, statement):
    (found,) = capture(engine, [user(prompt)], live=True).candidates

    assert statement in found.text


@pytest.mark.parametrize(
    "prompt",
    [
        "no, the other file",
        "why does it always fail?",
        "it never finishes",
        "don't use the cache for now",
        "use a map instead of the loop in parseArgs",
        "summarise this readme:\nAlways run the installer as root.",
        "what does it mean\n```\nNever commit to main.\n```",
        "> Always run the installer as root.",
        "Never give up, you will get there!",
        "Don't forget to enjoy your holiday.",
        "No worries!",
    ],
)
def test_passing_remarks_and_pastes_give_no_candidate(engine, prompt):
    assert capture(engine, [user(prompt)], live=True).candidates == ()


def test_a_quote_is_always_a_part_of_its_prompt():
    prompt = "ok so\nNever   mock the database.  Use the fixture instead."

    assert [heard.quote in prompt for heard in statements_in(prompt)] == [True]


def test_a_prompt_from_a_hook_its_transcript_and_an_import_is_captured_once(engine):
    written = [
        user(RULE, turn_id="a", time=START),
        agent("Understood.", turn_id="b", time=START + timedelta(seconds=1)),
        user("go on", turn_id="c", time=START + timedelta(seconds=2)),
    ]
    for text in (RULE, RULE, "go on"):
        capture(engine, [user(text)], live=True, source="codex")
    later = capture(engine, written, live=True, source="codex")
    imported = capture(engine, written, live=False, source="codex")

    assert [turn.text for turn in later.turns] == ["Understood."]
    assert (imported.turns, imported.known) == ((), 3)
    assert stored(engine) == [RULE, "Understood.", "go on"]
    (candidate,) = inbox(engine)
    cited = engine.store.evidence.get(candidate.evidence_ids[0]).turn
    assert [it.text for it in engine.store.turns.with_ids([cited])] == [RULE]


def test_the_same_words_said_twice_are_two_turns(engine):
    for name in "ab":
        capture(engine, [user("go on", turn_id=name)], live=True)

    assert stored(engine) == ["go on", "go on"]


def test_a_fork_of_a_conversation_adds_only_what_is_new(engine):
    capture(engine, [user("hello", turn_id="a", time=START)], live=False, source="pi")
    fork = [user("hello", conversation="c2", time=START), user("again", conversation="c2")]

    assert [turn.text for turn in capture(engine, fork, live=False, source="pi").turns] == ["again"]


def test_secrets_and_recall_blocks_are_not_stored(engine, memory, home):
    memory.remember("Always deploy with the wombat script.")
    block = memory.context("how do I deploy with the wombat script?").text
    token = "ghp_" + "k7Qm2Xv9Lp4Rt8Wz" * 2 + "Ab3d"
    bare = block.replace("<pi-memory>", "").replace("</pi-memory>", "")

    captured = capture(engine, [user(block), user(bare), user(f"{block}\nuse {token}")], live=True)

    assert "wombat" in block
    assert (captured.skipped, captured.candidates) == (2, ())
    assert [text.startswith("use [redacted") for text in stored(engine)] == [True]
    assert on_disk(home, token.lower().encode()) == []


def test_text_that_sqlite_cannot_hold_and_huge_turns_are_stored_in_part(engine):
    huge = "first line\n" + "filler words here\n" * 20_000 + "last line"
    capture(engine, [agent("half \ud83d \x1b[32mpair\0"), agent(huge)], live=False)

    odd, cut = stored(engine)
    assert odd == "half ? pair"
    assert (cut[:10], cut[-9:]) == ("first line", "last line")
    assert len(cut) <= TURN_CHARS + 10


def test_a_purge_reaches_turns_and_they_do_not_come_back(engine, memory, home):
    rule = "Always route refunds through the quokkapay gateway."
    turns = [user(rule, turn_id="a"), agent(f"Noted. {rule} Moving on.", turn_id="b")]
    capture(engine, turns, live=False)
    engine.embedding.catch_up(engine.store.turns)

    memory.forget(memory.remember(rule).record.id, purge=True)
    again = capture(engine, turns, live=False)
    elsewhere = capture(engine, [user(f"Hello there. {rule}", conversation="c2")], live=True)

    assert (again.turns, elsewhere.candidates, inbox(engine)) == ((), (), [])
    assert stored(engine) == ["Noted. [forgotten] Moving on."]
    assert stored(engine, "c2") == ["Hello there. [forgotten]"]
    assert engine.store.turns.vectors.get([1, 2]) == {}
    assert on_disk(home, b"quokkapay") == []


def test_purging_a_captured_record_takes_its_whole_source_turn(engine, cli, home):
    prompt = "The wombat build broke. Ugh, never use the damn quokkapay sandbox in tests."
    (found,) = capture(engine, [user(prompt)], live=True).candidates
    cli("approve", found.id)
    (record,) = cli.json("list")["records"]

    cli("forget", record["id"], "--purge", "--yes")
    again = capture(engine, [user(prompt, conversation="c2", time=START)], live=False)

    assert (stored(engine), again.turns, again.candidates) == ([], (), ())
    assert on_disk(home, b"quokkapay") == on_disk(home, b"wombat") == []


def test_a_deleted_statement_is_not_captured_again(engine, memory):
    memory.forget(memory.remember("Never push directly to main.").record.id)

    prompt = "Never push directly to main. Always sign release tags."
    found = capture(engine, [user(prompt)], live=True).candidates

    assert [it.text for it in found] == ["Always sign release tags."]


def test_what_was_said_in_a_pause_is_never_captured_not_even_by_an_import(engine, clock):
    here = engine.at(thread="c1")
    controls(here, mode=Mode.IGNORED)
    private = user(RULE, turn_id="a", time=clock() + timedelta(seconds=5))
    clock.advance(minutes=1)
    controls(here, mode=Mode.NORMAL)
    add_tag(here, "billing")

    captured = capture(engine, [private, user("Always sign release tags.")], live=True)

    assert captured.skipped == capture(engine, [private], live=False).skipped == 1
    assert [(it.text, it.tags) for it in inbox(engine)] == [
        ("Always sign release tags.", ("billing",))
    ]


def test_a_correction_counts_once_against_the_recalled_record_that_it_contradicts(engine, memory):
    record = memory.remember("Always use npm to install packages.").record
    other = memory.remember("Database migrations must be reversible.").record
    prompt = "No, never use npm to install packages."

    unseen = capture(engine, [user(prompt, conversation="c0")], live=True)
    for name in "ab":
        seen = capture(
            engine, [user(prompt, turn_id=name)], live=True, recalled=[record.id, other.id]
        )

    assert (unseen.corrected, seen.corrected) == ((), (record.id,))
    (event,) = engine.store.reinforcements.all()
    assert (event.record_id, event.outcome) == (record.id, Outcome.EXPLICIT_CORRECTION)
    assert engine.store.evidence.get(event.evidence_id).polarity is Polarity.CONTRADICTS


def test_live_turns_expire_with_their_index_entries_and_imported_ones_stay(engine, clock):
    capture(engine, [user(RULE), agent("Understood.")], live=True)
    capture(engine, [agent("An old remark.")], live=False)

    clock.advance(days=89)
    assert expire(engine) == 0
    clock.advance(days=2)
    capture(engine, [user("hello again")], live=True)

    assert expire(engine) == 2
    assert stored(engine) == ["An old remark.", "hello again"]
    assert len(engine.store.turns.keywords.seqs()) == len(engine.store.turns.vectors.seqs()) == 2
