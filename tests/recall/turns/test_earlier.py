from datetime import UTC, datetime

import pytest

from pi_memory.recall.turns.earlier import Earlier, earlier_conversation, is_real
from tests.recall.turns.test_search import TALK, tell

THUMBNAILS = (
    "Thumbnails of portrait photos come out rotated sideways in the gallery after an upload.",
    "The resizer drops the EXIF orientation tag. Shall I rotate the pixels or keep the tag?",
    "Rotate the pixels, then strip all EXIF data, since it leaks the location.",
    "Done: make_thumbnail rotates the pixels and strips the EXIF data.",
)
AGAIN = "Portrait photos that people upload get sideways thumbnails in the gallery. Fix it."


def pointed(engine, prompt):
    with engine.store.read():
        found = earlier_conversation(engine, prompt)
    return found and found.conversation


def test_a_prompt_points_to_the_conversation_about_the_same_matter(engine):
    tell(engine, "fonts", *TALK)
    tell(engine, "photos", *THUMBNAILS, day=4)

    with engine.store.read():
        found = earlier_conversation(engine, AGAIN)

    assert found == Earlier("photos", datetime(2026, 3, 4, 12, tzinfo=UTC))
    assert pointed(engine, "Let people upload a video to the gallery, and transcode it.") is None


@pytest.mark.parametrize(
    "prompt",
    ["", "hi", "Good morning, how are you today?", "/review", "continue", "ok, keep going please"],
)
def test_a_greeting_a_bare_command_or_an_order_to_go_on_is_not_real(prompt):
    assert not is_real(prompt)


@pytest.mark.parametrize("prompt", ["fix ci", "/debug the login loop", "修复登录页面", AGAIN])
def test_a_prompt_that_names_a_matter_is_real(prompt):
    assert is_real(prompt)
