"""A block follows the conversation and the work at hand, and is quiet about the rest of a file."""

import pytest

from pi_memory.model.enums import SearchMode
from pi_memory.model.recall import Request
from pi_memory.operations.recall import context, search
from pi_memory.recall.ranking.prompt import read
from pi_memory.recall.ranking.steps import ordered_in
from pi_memory.recall.ranking.vocabulary import actions
from pi_memory.recall.xray import explain
from pi_memory.text.word_lists import listed

GATE = "`just verify`, and mend whatever it reports."
PARTS = (
    *("parser", "printer", "archive", "cache", "index", "queue"),
    *("ledger", "viewer", "mailer", "merger", "signer", "stamper"),
)
HANDBOOK = "\n".join(
    [
        "# Invoicing\n\n## Invoice modules\n",
        *(f"- The invoice {it} works on invoices that a customer has drafted." for it in PARTS),
        "\n## Storage\n",
        "- Scanned receipts are kept in a MinIO bucket.",
        "- The audit trail gets a row for every commit of a transaction.",
        f"\n## Before you commit\n\n- {GATE}",
    ]
)
OPTIONS = """There are two ways.

**A.** Keep the totals in Redis.
**B.** Add a column to the orders table.

Which do you prefer?"""


@pytest.fixture
def imported(cli, engine, tmp_path):
    (file := tmp_path / "handbook.md").write_text(HANDBOOK)
    offered = cli.json("import", "instructions", str(file), "--apply")["candidates"]
    cli("approve", *(it["id"] for it in offered))
    return engine


def block(engine, query, **more):
    return context(engine, Request(query=query, **more)).text


@pytest.mark.parametrize(
    ("prompt", "steps"),
    [
        ("looks right, now commit it", {"commit"}),
        ("git push", {"push", "commit"}),
        ("could you open a draft pull request?", {"pull-request", "push", "commit"}),
        ("Tidy the parser. Then write two more tests", {"write-test"}),
        ("Shall I rebase on main?", {"update-branch"}),
        ("why is that commit empty?", set()),
        ("don't commit yet", set()),
        ("the release went well and the tests are fast", set()),
    ],
)
def test_a_step_is_ordered_and_not_just_mentioned(prompt, steps):
    assert set(ordered_in(prompt)) == steps


@pytest.mark.parametrize("mode", [SearchMode.HYBRID, SearchMode.KEYWORD])
@pytest.mark.parametrize("prompt", ["commit that", "open a pull request"])
def test_an_order_brings_the_rule_that_governs_it_first(imported, prompt, mode):
    xray = explain(imported, Request(query=prompt, search_mode=mode))
    assert xray.included[0].text == GATE
    assert "governs commit" in xray.included[0].cues
    assert not any("governs commit" in it.cues for it in (*xray.included[1:], *xray.excluded))


def test_lines_that_share_only_the_projects_words_stay_out_but_can_be_searched(imported):
    request = Request(query="the customer says that this invoice looks odd")
    xray = explain(imported, request)
    assert not xray.included
    nearest = xray.excluded[0]
    assert nearest.score > xray.threshold
    assert nearest.reason == "below_threshold"
    assert "imported line" in nearest.detail
    assert "only describes" in nearest.cues
    assert search(imported, request, 1)[0].id == nearest.id


def test_what_was_taught_need_not_stand_out(imported, memory):
    memory.remember("A customer sees an invoice in their own language.")
    assert "own language" in block(imported, "the customer says that this invoice looks odd")


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [("where do we keep receipts?", "MinIO"), ("what does the invoice signer do?", "signer")],
)
def test_an_imported_fact_answers_a_question(imported, prompt, answer):
    assert answer in block(imported, prompt)


@pytest.mark.parametrize("reply", ["yes", "Yes please!", "ok", "ok, go ahead", "do it", "好的"])
def test_a_yes_means_what_the_agent_offered(imported, reply):
    answer = "The totals add up now. " * 5_000 + "Shall I commit this?"
    assert GATE not in block(imported, reply)
    (first, *_) = explain(imported, Request(query=reply, preceding=answer)).included
    assert first.text == GATE
    assert "by the agent's offer" in first.cues


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("no", "Shall I commit this?"),
        ("yes, but not yet", "Shall I commit this?"),
        ("thanks", "Shall I commit this?"),
        ("ok, rename the variable", "Shall I commit this?"),
        ("yesterday's build broke", "Shall I commit this?"),
        ("ok", "I made the commit."),
        ("not option A", OPTIONS),
        ("add a footer", OPTIONS),
    ],
)
def test_any_other_reply_is_read_alone(reply, answer):
    assert read(reply, answer) == read(reply)


@pytest.mark.parametrize("reply", ["B", "b", "yes, go with B", "option b please"])
def test_a_choice_means_the_option_that_was_chosen(engine, memory, reply):
    memory.remember("Schema changes need an Alembic migration.")
    memory.remember("Every Redis key has a TTL.")
    text = block(engine, reply, preceding=OPTIONS)
    assert "Alembic" in text
    assert "TTL" not in text


def test_a_hosts_preamble_is_not_the_prompt(engine, memory):
    memory.remember("Every Redis key has a TTL.")
    preamble = "<workspace_instructions>\nThis machine has Redis.\n</workspace_instructions>\n"
    assert "TTL" not in block(engine, preamble)
    assert "TTL" not in block(engine, f"{preamble}make the footer blue")
    assert "TTL" in block(engine, f"{preamble}keep the totals in Redis")
    assert "Redis" in " ".join(read("<cache-panel>Redis</cache-panel> is blank").parts)


def test_every_step_is_an_action_with_rules_that_govern_it():
    policy = listed("ranking")
    assert set(policy["order"]) == set(policy["governs"]) <= {it.name for it in actions()}
