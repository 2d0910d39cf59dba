"""Two rules that may conflict stay rules, but a model that gets both is told."""

import pytest

from pi_memory.tools.memory import named

OLD, NEW = "Open pull requests against main.", "PRs should target the develop branch."
PROMPT = f"{OLD} {NEW}"


@pytest.fixture
def pair(cli):
    old, new = (cli.json("remember", text) for text in (OLD, NEW))
    assert (new["match"]["kind"], new["match"]["sure"]) == ("conflict", False)
    return old["record"]["id"], new["record"]["id"], new["inquiry_id"]


@pytest.mark.parametrize("words", [("context", PROMPT), ("briefing",)])
def test_a_block_with_both_says_once_which_is_newer(cli, pair, words):
    old, new, inquiry = pair
    block = cli.json(*words)
    first, second = block["ids"]
    age = {old: "older", new: "newer"}[first]
    assert block["text"].count("may conflict") == 1
    assert f"may conflict with {first}, which is {age})" in block["text"].partition(second)[2]
    assert "Warnings" not in block["text"]
    cli("inquiries", "withdraw", inquiry)
    assert "conflict" not in cli.json(*words)["text"]


def test_an_agent_that_reads_all_records_is_told_too(engine, pair):
    read = named(engine, "memory_read").call(engine, {"target": "long_term"})
    assert f"may conflict with {pair[1]}, which is newer" in str(read)


def test_a_guess_does_not_weaken_a_rule_that_comes_alone(cli, pair):
    def cautions(limit):
        return [it["cautions"] for it in cli.json("search", PROMPT, "--limit", limit)["results"]]

    assert cautions("1") == [[]]
    assert sorted(cautions("2")) == sorted(
        [f"may conflict with {id_}, which is {age}"]
        for id_, age in zip(pair, ("older", "newer"), strict=False)
    )


def test_a_conflict_that_maintain_is_sure_of_is_named_before_its_patch_is_applied(cli, memory):
    old, new = memory.remember_many(["Use pnpm, never npm.", "Use npm, never pnpm."])
    cli("maintain")
    text = cli.json("context", "install it with npm or pnpm")["text"]
    assert f"conflicts with {old.id}, which is older" in text
    assert f"conflicts with {new.id}, which is newer" in text
