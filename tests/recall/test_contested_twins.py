"""Words that are in doubt here are a warning, whichever record holds them."""

import pytest

from pi_memory.model.recall import Request
from pi_memory.operations.recall import context
from pi_memory.tools.memory import named
from tests.support.agents import CORRECTION, PNPM, ClaudeCode

PROMPT = "install the dependencies with pnpm"


@pytest.fixture
def remember(cli):
    return lambda *words: cli.json("remember", *words)["record"]["id"]


def tiers(cli, *words):
    block, xray = cli.json("context", *words), cli.json("xray", *words)
    assert [it["id"] for it in xray["included"]] == block["ids"]
    return {it["id"]: it["tier"] for it in xray["included"]}


@pytest.mark.parametrize("contested", [0, 1], ids=["narrow", "wide"])
@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ([], ["--global"]),
        ([], ["--global", "--pin"]),
        (["--pin"], ["--global", "--layer", "L1"]),
        (["--branch", "main"], []),
        (["--path", "web/**"], ["--pin"]),
    ],
)
def test_a_twin_is_no_rule(cli, engine, repo, tmp_path, remember, narrow, wide, contested):
    ids = [remember(PNPM, *narrow), remember(PNPM.lower(), *wide)]
    cli("contest", ids[contested])
    assert tiers(cli, PROMPT) == {ids[contested]: "warning"}
    claude = ClaudeCode(cli, repo, tmp_path)
    assert "pnpm" not in claude.starts()
    assert "pnpm" not in claude.runs("npm install web/x.tgz").partition("Warnings")[0]
    assert [bool(it["cautions"]) for it in cli.json("search", "pnpm")["results"]] == [True] * 2
    for name, given in (("search", {"query": "pnpm"}), ("read", {"target": "long_term"})):
        assert str(named(engine, f"memory_{name}").call(engine, given)).count("contested") == 2
    assert {it["id"] for it in cli.json("handoff")["warnings"]} == set(ids)
    cli("uncontest", ids[contested])
    assert "warning" not in tiers(cli, PROMPT).values()


def test_the_twin_of_a_side_of_a_conflict_is_no_rule(cli, remember):
    old = remember(PNPM)
    twin = remember(PNPM, "--global", "--pin")
    new = cli.json("remember", "Use npm to install dependencies, never pnpm.", "--branch", "main")
    assert new["inquiry_id"]
    found = tiers(cli, PROMPT)
    assert set(found.values()) == {"warning"}
    assert len(found.keys() & {old, twin}) == 1


def test_a_twin_stays_a_rule_where_nothing_is_contested(cli, engine, make_repo, remember):
    cli("contest", remember(PNPM, "--path", "legacy/**"))
    cli("contest", remember(PNPM, "--branch", "old"))
    twin = remember(PNPM, "--global")
    assert tiers(cli, PROMPT, "--file", "web/app.ts") == {twin: "relevant"}
    block = context(engine.at(cwd=make_repo("other")), Request(query=PROMPT))
    assert [(it.id, it.tier) for it in block.entries] == [(twin, "relevant")]


def test_a_waiting_candidate_does_not_repeat_a_warning(cli, repo, tmp_path, remember):
    ClaudeCode(cli, repo, tmp_path).hears(CORRECTION)
    [waiting] = cli.json("inbox")["candidates"]
    assert tiers(cli, PROMPT) == {waiting["id"]: "unreviewed"}
    cli("contest", record := remember(waiting["text"], "--branch", "main"))
    assert tiers(cli, PROMPT) == {record: "warning"}
