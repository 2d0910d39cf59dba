from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from pi_memory.model.turn import Role, Turn
from pi_memory.recall.turns.earlier import Earlier, earlier_conversation, is_real
from pi_memory.retain import conversation
from pi_memory.retain.capture.turns import capture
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


@pytest.fixture(params=["with the model", "without it"])
def either(request, engine):
    if request.param == "without it":
        engine.embedding.model = None
    return engine


def test_it_needs_no_stored_vector_and_writes_nothing(either):
    tell(either, "photos", *THUMBNAILS)
    changes = either.store.db.scalar("SELECT total_changes()")

    assert pointed(either, AGAIN) == "photos"
    assert pointed(either, "The invoice mailer sends the wrong currency to Swiss shops.") is None
    assert either.store.turns.without_vectors(either.place) == len(THUMBNAILS)
    assert either.store.db.scalar("SELECT total_changes()") == changes


def test_of_two_that_match_alike_the_later_is_given_whatever_the_order_of_import(either):
    tell(
        either,
        "later",
        "Uploaded portrait photos have sideways thumbnails in the gallery.",
        "Ok.",
        day=9,
    )
    tell(either, "photos", *THUMBNAILS, day=4)

    assert pointed(either, AGAIN) == "later"


def test_a_conversation_that_amends_the_decision_is_given_though_it_names_no_symptom(engine):
    amendment = (
        "About the EXIF stripping we agreed on: legal wants the copyright tag kept.",
        "Then make_thumbnail still rotates the pixels, and strips all EXIF data but the copyright.",
    )
    tell(engine, "photos", *THUMBNAILS, day=4)
    tell(engine, "amended", *amendment, day=9)
    tell(engine, "nearby", "Add a caption under each photo in the gallery.", "Added.", day=12)

    assert pointed(engine, AGAIN) == "amended"


def test_its_own_conversation_is_never_given_nor_one_that_it_was_forked_from(engine):
    tell(engine, "photos", *THUMBNAILS)
    assert pointed(engine.at(thread="photos"), AGAIN) is None
    assert pointed(engine.at(thread="fork"), AGAIN) == "photos"

    with engine.write():
        for name in ("photos", "fork"):
            state = conversation.new(engine.at(thread=name))
            engine.store.conversations.save(replace(state, opening="first-message"))

    assert pointed(engine.at(thread="fork"), AGAIN) is None


def test_a_conversation_that_holds_this_very_prompt_or_no_answer_is_passed_over(either):
    tell(either, "copy", AGAIN, "Portrait photos get sideways thumbnails, I see.", day=8)
    tell(either, "unanswered", f"Again! {AGAIN}", day=9)
    assert pointed(either, AGAIN) is None

    tell(either, "photos", *THUMBNAILS, day=4)
    assert pointed(either, AGAIN) == "photos"


def test_the_same_error_pasted_again_is_a_match(either):
    error = (
        "```\nPoolTimeout: QueuePool limit of size 5 overflow 10 reached in checkout_worker\n```"
    )
    tell(either, "pool", f"Seen in staging:\n{error}", "A cursor was left open. It is closed now.")

    assert pointed(either, f"What is this?\n{error}") == "pool"


AUDIT = (
    "Audit the module named below for accessibility problems.\n"
    "Cover keyboard focus, colour contrast, screen reader labels and reduced motion.\n"
    "Report each finding with its severity, its WCAG criterion and a suggested remedy.\n"
)
PLACES = ("basket", "header", "search", "footer", "signup", "profile")


@pytest.mark.parametrize(
    "template",
    [
        "commit and push the {} changes to the main branch",
        "review this PR and address the comments https://git.example.com/acme/shop/pull/{}",
        "Implement the following plan:\n\n# Restyle the {}",
        AUDIT + "Module: {}",
        "<system_instruction>\n" + AUDIT + "</system_instruction>\n\nrestyle the {}",
    ],
)
def test_what_people_send_again_and_again_points_nowhere(either, template):
    for day, place in enumerate(PLACES, 1):
        assert pointed(either, template.format(place)) is None
        tell(either, place, template.format(place), "I checked the focus and contrast.", day=day)


@pytest.mark.parametrize("template", [AUDIT + "{}", f"<app-notes>\n{AUDIT}</app-notes>\n{{}}"])
def test_a_matter_is_found_under_a_template(either, template):
    tell(either, "photos", *THUMBNAILS)
    for place in PLACES:
        tell(either, place, template.format(place), "Done.", day=9)

    assert pointed(either, template.format(AGAIN)) == "photos"


def test_an_erased_conversation_gives_no_pointer(engine, cli):
    tell(engine, "photos", *THUMBNAILS)
    assert pointed(engine, AGAIN) == "photos"

    cli("sessions", "forget", "photos", "--yes")

    assert pointed(engine, AGAIN) is None


def say_live(engine):
    roles = (Role.USER, Role.ASSISTANT) * 2
    said = zip(roles, THUMBNAILS, strict=True)
    capture(engine, [Turn(conversation="photos", role=a, text=b) for a, b in said], live=True)


def test_an_expired_conversation_gives_no_pointer_even_before_it_is_deleted(engine, clock):
    say_live(engine)
    assert pointed(engine, AGAIN) == "photos"

    clock.advance(days=91)

    assert pointed(engine, AGAIN) is None


def test_what_was_said_off_the_record_gives_no_pointer(engine):
    with engine.write():
        state = conversation.new(engine.at(thread="photos"))
        engine.store.conversations.save(state.changed(engine.now(), retain=False))

    say_live(engine)

    assert pointed(engine, AGAIN) is None


def test_another_projects_conversation_gives_no_pointer(engine, make_repo):
    other = engine.at(cwd=make_repo("other"))
    tell(other, "photos", *THUMBNAILS)

    assert (pointed(other, AGAIN), pointed(engine, AGAIN)) == ("photos", None)


@pytest.mark.parametrize(
    "prompt", ['"NEAR( OR * "', "<a-b>\n" * 50_000, "x" * 10**6 + " y z", "commit push"], ids=len
)
def test_odd_prompts_point_nowhere(engine, prompt):
    tell(engine, "photos", *THUMBNAILS)

    assert pointed(engine, prompt) is None
