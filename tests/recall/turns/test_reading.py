"""An agent that follows a pointer gets to the part that settled the matter."""

import re

from pi_memory.model.turn import Role, Turn
from pi_memory.operations.sessions import session_search
from pi_memory.retain.capture.turns import capture
from pi_memory.tools.memory import MEMORY_TOOLS
from tests.recall.turns.test_earlier import AGAIN, THUMBNAILS

ASIDE = "Step {} of the checkout rewrite is finished. " + "Nothing else was touched. " * 40


def tell(engine, *texts):
    roles = (Role.USER, Role.ASSISTANT)
    said = (Turn(conversation="long", role=roles[n % 2], text=it) for n, it in enumerate(texts))
    return capture(engine, said, live=False).turns


def asides(start, end):
    return map(ASIDE.format, range(start, end))


def test_the_tool_and_the_command_read_a_reply_to_its_end(engine, cli):
    tell(engine, "How many attempts?", "Let me weigh that up. " * 60 + "So the limit is seven.")
    tool = next(it for it in MEMORY_TOOLS if it.name == "session_search")

    assert "the limit is seven" in tool.call(engine, {"session": "long"})
    assert "the limit is seven" in tool.call(engine, {"session": "long", "query": "quokka"})
    assert "is seven" in " ".join(cli("sessions", "read", "long").out.split())


def test_a_query_with_the_session_goes_to_the_matter_in_a_long_conversation(engine):
    tell(engine, *asides(0, 200), *THUMBNAILS, *asides(200, 300))
    capture(engine, [Turn(conversation="other", role=Role.USER, text=AGAIN)], live=False)

    page, parts = session_search(engine, session="long"), session_search(engine, AGAIN, "long")

    assert "EXIF" not in page
    assert "pass a query along with the session" in page
    assert all(text in parts for text in THUMBNAILS)
    assert AGAIN not in parts
    assert max(len(page), len(parts)) < 17_000


def test_reading_on_reaches_every_turn_however_long_they_are(engine):
    turns = tell(engine, *(f"{'Some <pi-memory> words. ' * 900}End of {n}." for n in range(12)))
    read, next_id = "", ["long"]

    for _ in turns:
        if next_id:
            read += (page := session_search(engine, session=next_id[0]))
            next_id = re.findall(r"To read on, pass (\S+) as", page)

    assert not next_id
    assert all(f"End of {n}." in read for n in range(12))


def test_a_turn_that_was_shortened_is_given_more_fully_by_its_id(engine):
    (turn,) = tell(engine, f"{'Before. ' * 400}The limit is seven. {'After. ' * 400}")

    assert "seven" not in session_search(engine, session="long")
    assert "seven" in session_search(engine, session=turn.id)
