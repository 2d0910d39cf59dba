"""Which records a conversation starts with, and in what order."""

import json

import pytest

from pi_memory.text.tokens import count_tokens
from tests.support.agents import BRITISH, MIGRATIONS, PNPM, ClaudeCode

COMMENTS = "Never add comments that only restate the code."


@pytest.fixture
def briefing(cli):
    """Its ids. X-ray has to agree, and to account for every record."""

    def ids(*flags):
        block, xray = cli.json("briefing", *flags), cli.json("xray", "--briefing", *flags)
        assert [it["id"] for it in xray["included"]] == block["ids"]
        assert xray["tokens"] == block["tokens"] == count_tokens(block["text"])
        every = cli.json("list", "--all")["records"]
        assert xray["included_count"] + xray["excluded_count"] == len(every)
        return block["ids"]

    return ids


@pytest.fixture
def why(cli):
    return lambda id_, *flags: cli.json("xray", "--briefing", "--why", id_, *flags)["why"]["reason"]


@pytest.fixture
def repeat(cli, repo, tmp_path):
    return lambda rule: ClaudeCode(cli, repo, tmp_path).talks(rule)


def imported(cli, repo, *rules):
    (repo / "RULES.md").write_text("".join(f"- {rule}\n" for rule in rules))
    cli("import", "instructions", "RULES.md", "--apply")
    cli("approve", "--all")
    return [it["id"] for it in cli.json("list")["records"] if it["text"] in rules]


def test_standing_records_lead_and_then_the_most_repeated(memory, briefing, repeat):
    comments, pnpm, new = (memory.remember(it).record.id for it in (COMMENTS, PNPM, MIGRATIONS))
    british = memory.remember(BRITISH, pin=True).record.id
    assert briefing()[0] == british
    for rule in (PNPM, COMMENTS, COMMENTS):
        repeat(rule)
    assert briefing() == [british, comments, pnpm, new]


def test_a_rule_said_in_several_conversations_before_its_approval_is_ahead(
    cli, memory, briefing, repeat
):
    repeat(COMMENTS)
    repeat(COMMENTS)
    cli("approve", "--all")
    later = memory.remember(PNPM).record.id
    assert briefing()[1:] == [later]


def test_rules_come_before_facts(memory, briefing):
    rule = memory.remember(COMMENTS).record
    fact = memory.remember("The staging database is in Frankfurt.").record
    assert briefing() == [rule.id, fact.id]


def test_what_was_approved_from_an_agent_is_taught_and_what_waits_is_not(memory, briefing, repeat):
    repeat(COMMENTS)
    assert (len(memory.inbox()), briefing()) == (1, [])
    approved = memory.approve(memory.write(PNPM).candidate_id).record_id
    assert briefing() == [approved] == memory.briefing().ids


@pytest.mark.parametrize("how", ["remember", "repeat", "pin"])
def test_an_imported_rule_is_not_taught_until_the_person_makes_it_theirs(
    cli, repo, briefing, why, repeat, how
):
    [id_] = imported(cli, repo, COMMENTS)
    assert (briefing(), why(id_)) == ([], "not_taught")
    {
        "remember": lambda: cli("remember", COMMENTS),
        "repeat": lambda: repeat(COMMENTS),
        "pin": lambda: cli("edit", id_, "--pin"),
    }[how]()
    assert briefing() == [id_]


@pytest.mark.parametrize(("flags", "briefed"), [((), 0), (("--as-mine",), 1)])
def test_an_export_is_taught_only_where_it_is_ones_own(
    cli, tmp_path, monkeypatch, briefing, flags, briefed
):
    cli("remember", COMMENTS)
    cli("export", "--output", tmp_path / "memory.json")
    monkeypatch.setenv("PI_MEMORY_HOME", str(tmp_path / "elsewhere"))
    cli("import", "bundle", tmp_path / "memory.json", "--apply", *flags)
    assert (len(cli.json("list")["records"]), len(briefing())) == (1, briefed)


def test_it_obeys_scope(cli, repo, make_repo, monkeypatch, briefing, why):
    def remember(text, *flags):
        return cli.json("remember", text, *flags)["record"]["id"]

    everywhere = remember(BRITISH, "--global")
    on_branch = remember(PNPM, "--branch", "release")
    in_thread = remember(MIGRATIONS, "--this-thread", "--thread", "one")
    in_folder = remember(COMMENTS, "--path", "billing/**")
    assert briefing() == [everywhere]
    assert (why(on_branch), why(in_folder)) == ("branch_mismatch", "waits_for_path")
    assert set(briefing("--thread", "one")) == {everywhere, in_thread}
    (repo / "billing").mkdir()
    monkeypatch.chdir(repo / "billing")
    assert set(briefing()) == {everywhere, in_folder}
    monkeypatch.chdir(make_repo("other"))
    assert briefing() == [everywhere]


def test_a_rule_that_is_contested_or_retired_is_not_briefed(cli, memory, briefing, why):
    contested, retired = (memory.remember(it).record.id for it in (COMMENTS, BRITISH))
    cli("contest", contested)
    cli("deprecate", retired)
    assert (briefing(), why(contested), why(retired)) == ([], "contested", "deprecated")


def test_a_suspected_conflict_is_briefed_as_a_warning(cli, memory, briefing):
    memory.remember("Always use tabs for indentation.", pin=True)
    assert memory.remember("Never use tabs for indentation.").inquiry_id
    entries = cli.json("briefing")["entries"]
    assert [(it["tier"], "conflicts with" in it["text"]) for it in entries] == [
        ("warning", True)
    ] * 2
    assert len(briefing()) == 2


def test_it_is_the_same_bytes_a_year_later(cli, machine_clock):
    cli("remember", COMMENTS)
    cli("remember", BRITISH, "--pin")
    before = cli("briefing").out
    machine_clock.advance(days=400)
    assert cli("briefing").out == before
    assert COMMENTS in before


@pytest.mark.parametrize("number", [60, 400])
def test_what_does_not_fit_is_counted_and_competes_for_a_prompt(cli, memory, briefing, why, number):
    oldest = memory.remember(PNPM).record.id
    memory.remember_many(
        f"Always tag the builds of service {n} with its owner and its region."
        for n in range(number)
    )
    block = cli.json("briefing")
    assert 1_400 < block["tokens"] <= 1_500
    assert len(briefing()) + block["left_out"] == number + 1
    assert f"left out for space: {block['left_out']}." in block["text"]
    reasons = cli.json("xray", "--briefing")["omission_reasons"]
    assert reasons == {"over_budget": block["left_out"]}
    assert why(oldest, "--budget", 100) == "over_budget"
    assert oldest in memory.context("Install lodash with npm").ids


@pytest.mark.parametrize("mode", ["policy_only", "wakeup"])
def test_the_modes_without_records_have_none(cli, memory, briefing, why, mode):
    id_ = memory.remember(COMMENTS, pin=True).record.id
    cli("config", "set", "recall.mode", mode)
    assert (briefing(), cli("briefing").out, why(id_)) == ([], "", mode)


def test_printing_it_writes_nothing_and_loads_no_model(cli, engine, memory, monkeypatch):
    memory.remember(COMMENTS)
    monkeypatch.setattr("pi_memory.engine.embedding.Embedding.load", pytest.fail)
    assert COMMENTS in cli("briefing").out
    assert engine.store.recalls.last() == {}


def test_it_takes_no_prompt(cli):
    assert "without one" in cli("xray", "--briefing", "add lodash", code=2).err


@pytest.mark.parametrize(("flags", "theirs"), [((), 0), (("--as-mine",), 1)])
def test_repeats_in_an_export_count_only_where_it_is_ones_own(
    cli, tmp_path, monkeypatch, briefing, repeat, flags, theirs
):
    cli("remember", COMMENTS)
    repeat(COMMENTS)
    cli("export", "--output", tmp_path / "memory.json")
    monkeypatch.setenv("PI_MEMORY_HOME", str(tmp_path / "elsewhere"))
    cli("import", "bundle", tmp_path / "memory.json", "--apply", *flags)
    assert (len(briefing()), cli.json("status")["rules"][0]["repeated"]) == (theirs, theirs)
    repeat(COMMENTS)
    assert (len(briefing()), cli.json("status")["rules"][0]["repeated"]) == (1, theirs + 1)


def test_the_evidence_that_an_imported_record_brings_is_no_repeat(
    cli, tmp_path, monkeypatch, briefing
):
    cli("remember", COMMENTS)
    cli("export", "--output", tmp_path / "memory.json")
    bundle = json.loads((tmp_path / "memory.json").read_text())
    later = {"id": "ev_later", "created_at": "2099-01-01T00:00:00Z", "source": "conversation 7"}
    bundle["evidence"].append(bundle["evidence"][0] | later)
    bundle["records"][0]["evidence_ids"].append("ev_later")
    (tmp_path / "memory.json").write_text(json.dumps(bundle))
    monkeypatch.setenv("PI_MEMORY_HOME", str(tmp_path / "elsewhere"))
    cli("import", "bundle", tmp_path / "memory.json", "--apply")
    assert (briefing(), cli.json("status")["rules"][0]["repeated"]) == ([], 0)


def test_a_rule_comes_with_its_cue_unless_it_names_that_itself(cli):
    cli("remember", "Run the smoke test first.", "--when", "kubectl apply")
    cli("remember", "Plan before any terraform destroy.", "--when", "terraform destroy")
    text = cli("briefing").out
    assert "] Run the smoke test first. (when kubectl apply)\n" in text
    assert "] Plan before any terraform destroy.\n" in text
