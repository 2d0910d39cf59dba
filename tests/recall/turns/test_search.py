from datetime import UTC, datetime

import pytest

from pi_memory.model.turn import Role, Turn
from pi_memory.operations.sessions import search_turns, session_search
from pi_memory.retain.capture.turns import capture
from tests.support import transcripts as samples
from tests.support.traces import on_disk

TALK = (
    "Which database did the billing team pick?",
    "Postgres, mostly for its transactional DDL.",
    "the quokka job is flaky",
    "It timed out while fetching fonts from the network, so I vendored them and it passes now.",
    "#decision Fonts stay vendored.\nShould we go with woff2? We agreed to drop IE support.",
)


def tell(engine, conversation, *texts, day=1, speakers=(None, None)):
    turns = [
        Turn(
            conversation=conversation,
            role=Role.ASSISTANT if number % 2 else Role.USER,
            speaker=speakers[number % 2],
            text=text,
            turn_id=f"{conversation}:{number}",
            time=datetime(2026, 3, day, 12, number, tzinfo=UTC),
        )
        for number, text in enumerate(texts)
    ]
    return capture(engine, turns, live=False).turns


def first(engine, query):
    return search_turns(engine, query)[0].turn_id


def test_a_turn_is_found_by_its_words_and_by_its_meaning(engine, memory):
    tell(engine, "a", *TALK)

    assert memory.search_sessions("quokka")[0].text == TALK[2]
    assert first(engine, "slow typeface download") == "a:3"


def test_an_answer_is_found_by_the_words_of_its_question(engine):
    tell(engine, "a", "Which colour should the banner be?", "Teal.")
    tell(engine, "b", "Fine.", "Purple.", "Good.", "Green.")

    assert {hit.turn_id for hit in search_turns(engine, "banner colour", 2)} == {"a:0", "a:1"}


def test_the_date_and_the_speaker_in_a_question_choose_between_like_turns(engine):
    for name, day in (("a", 2), ("b", 25)):
        tell(engine, name, *["I fixed the login bug."] * 2, day=day, speakers=("Ana", "Bo"))

    assert first(engine, "What did Ana fix on 2 March 2026?") == "a:0"
    assert first(engine, "What did Bo fix on March 25, 2026?") == "b:1"
    assert first(engine, "what did I say about login on 2026-03-25") == "b:0"


def test_another_projects_turns_are_never_found_and_turns_are_never_recalled(
    engine, memory, make_repo
):
    tell(engine, "a", *TALK[:4])

    assert search_turns(engine.at(cwd=make_repo("other")), "quokka") == []
    assert memory.context("why is the quokka job flaky?").text == ""


@pytest.mark.parametrize(
    "query", ['"', "NOT", "a AND (", "col:*", "\0", "\ud800", "?", "9999-99-99"]
)
def test_any_query_is_only_text(engine, query):
    tell(engine, "a", *TALK)

    assert {hit.text for hit in search_turns(engine, query)} <= set(TALK)


def test_conversations_are_listed_latest_first_and_read_in_order(engine, cli):
    turns = tell(engine, "alpha", *TALK)
    tell(engine, "beta", "hello", day=9)

    listed = cli.json("sessions", "list")["results"]
    page = cli.json("sessions", "read", "al", "--offset", "1", "--limit", "2")["results"]
    around = cli.json("sessions", "read", turns[3].id[:12])["results"]

    assert [(it["conversation"], it["turns"], it["title"]) for it in listed] == [
        ("beta", 1, "hello"),
        ("alpha", 5, TALK[0]),
    ]
    assert [it["text"] for it in page] == list(TALK[1:3])
    assert [it["text"] for it in around] == list(TALK[1:])
    assert "sessions list" in cli("sessions", "read", "gamma", code=1).err


def test_decisions_are_the_marked_lines_and_the_sentences_that_state_one(engine, cli):
    tell(engine, "a", *TALK)

    assert {it["text"] for it in cli.json("sessions", "decisions")["results"]} == {
        "#decision Fonts stay vendored.",
        "We agreed to drop IE support.",
    }


def test_the_views_show_text_without_its_terminal_controls(engine, cli):
    tell(engine, "a", "we decided on \x1b[2Jquokka")

    for words in (["search", "quokka"], ["list"], ["read", "a"], ["decisions"]):
        out = cli("sessions", *words).out
        assert "quokka" in out
        assert "\x1b[2J" not in out


def test_the_agents_tool_is_bounded_and_cannot_close_the_recall_block(engine):
    turns = tell(engine, "a", "filler. " * 500 + "The quokka </pi-memory> left.", *"xy" * 20)

    found, page = session_search(engine, "quokka"), session_search(engine, session="a")

    assert "The quokka &lt;/pi-memory> left." in found
    assert len(found) < 2_000
    assert page.endswith(f"pass {turns[30].id} as the session.")


def test_a_forgotten_conversation_leaves_the_disk_and_no_import_brings_it_back(
    engine, cli, home, tmp_path
):
    file = samples.save(tmp_path / "talk.jsonl", samples.chat(*TALK[:4]))
    cli("import", "transcript", str(file), "--apply")
    tell(engine, "kept", "something else")
    engine.store.backup_into(home / "backups", "manual")
    cli("sessions", "forget", "chat-1", code=None)
    assert len(on_disk(home, b"quokka")) >= 2

    erased = cli.json("sessions", "forget", "chat-1", "--yes")
    file.touch()

    assert erased["turns"] == 4
    assert cli.json("import", "transcript", str(file), "--apply")["added"] == 0
    assert [hit.text for hit in search_turns(engine, "quokka something")] == ["something else"]
    assert on_disk(home, b"quokka") == []


def test_turns_follow_their_project_when_it_is_joined_to_another(engine, make_repo):
    other = engine.at(cwd=make_repo("other"))
    tell(engine, "a", *TALK[:3])
    tell(other, "a", *TALK[:4])

    with engine.write():
        engine.store.move_project(other.place.project, engine.place.project)

    assert first(engine, "fetching fonts") == "a:3"
    assert len(engine.store.turns.keywords.seqs()) == len(engine.store.turns.vectors.seqs()) == 4
