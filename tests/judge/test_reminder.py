import pytest

from pi_memory.judge.reminder import needs_reminder, parts

WORK = [f"fix the failing test number {number}" for number in range(500)]


@pytest.mark.parametrize(
    "said",
    [
        "remember this",
        "Can you remember that?",
        "add that to AGENTS.md",
        "put it in CLAUDE.md",
        "note for the future",
        "from now on",
        "don’t forget it",
        "merk dir das",
        "recuerda esto",
        "retiens ça",
        "запомни это",
        "记住这个",
        "これを覚えておいて",
        "이거 기억해",
        "把这个加到CLAUDE.md里",
    ],
)
def test_a_request_gets_the_reminder_wherever_it_stands(said):
    assert needs_reminder([said])
    assert needs_reminder([*WORK, said, *WORK])


@pytest.mark.parametrize(
    "said",
    [
        "we don't use lodash in this codebase",
        "I prefer plain SQL over the query builder",
        "stop wrapping everything in classes",
        "make sure you run the type checker before every push",
    ],
)
def test_a_lasting_sentence_gets_it_among_orders_for_now(said):
    assert needs_reminder(["fix the header", said, "then push"])


@pytest.mark.parametrize(
    "said",
    [
        [],
        ["👍"],
        ["yes"],
        ["commit and push"],
        ["why is the upload failing?", "can you check the logs"],
        ["I don't remember what the error was"],
        ["corrige le test qui échoue"],
        ["修复这个错误"],
        WORK,
    ],
)
def test_work_at_hand_gets_none(said):
    assert not needs_reminder(said)


def test_only_the_ends_of_a_huge_prompt_are_scored():
    read = parts(["word " * 100_000, *WORK])
    assert (len(read), read[-1]) == (40, WORK[-1])
    assert max(map(len, read)) <= 400
