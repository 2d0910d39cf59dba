"""What comes out, and what X-ray says about it."""

from datetime import timedelta

import pytest

from pi_memory import Memory
from pi_memory.model.enums import OpKind
from pi_memory.operations.evidence import delete_evidence
from pi_memory.text.tokens import count_tokens
from tests.support.changes import revise

DATABASE_NOTES = (
    "Database migrations live in the alembic folder and are never edited once merged.",
    "Postgres connection pools are capped at twenty connections.",
    "Every foreign key gets an index.",
)


def why(memory, prompt, record):
    return memory.xray(prompt, why=record.id).why


@pytest.mark.parametrize("flags", [(), ("--pin",)])
def test_the_block_says_once_what_a_project_and_a_global_record_both_say(cli, memory, flags):
    text = "Use pnpm to install packages, never npm."
    ids = {cli.json("remember", text, *flags, *it)["record"]["id"] for it in ((), ("--global",))}
    [shown] = memory.context("install lodash").ids
    [other] = ids - {shown}
    entry = memory.xray("install lodash", why=other).why
    assert (entry.reason, entry.detail) == ("duplicate", f"{shown} says the same.")


@pytest.mark.parametrize("word", ["pre-commit", "src/app.py", "C++", "NOT", "don't", "--force"])
def test_a_query_is_matched_literally(cli, word):
    cli("remember", "Keep functions short.")
    record = cli.json("remember", f"A remark about {word} here.")["record"]["id"]
    assert [it["id"] for it in cli.json("search", word, "--mode", "keyword")["results"]] == [record]


@pytest.mark.parametrize(
    "query", ['"', "", " ", "a AND", "*", "NEAR(a b)", "x:y", "\0", "\udce9", "%_"]
)
def test_any_string_is_a_valid_query(cli, query):
    cli("remember", "Keep functions short.")
    assert "results" in cli.json("search", query)
    assert cli.json("context", query)["ids"] == []
    assert cli.json("xray", query)["included"] == []


@pytest.mark.parametrize("mode", ["hybrid", "keyword", "semantic"])
def test_a_question_need_not_match_in_every_word(memory, mode):
    records = memory.remember_many([*DATABASE_NOTES, "Tests run with pytest -x"])
    assert memory.search("how should I run the tests here?", mode=mode)[0].id == records[-1].id


def test_the_block_is_empty_when_nothing_is_relevant(memory):
    memory.remember_many(DATABASE_NOTES)
    block = memory.context("centre this button with CSS flexbox")
    assert (block.text, block.ids, block.tokens) == ("", [], 0)


@pytest.mark.parametrize("query", ["pytest", "部署", "测试"])
def test_chinese_is_found_by_keyword(memory, query):
    records = memory.remember_many([*DATABASE_NOTES, "部署前先运行pytest测试"])
    assert [hit.id for hit in memory.search(query, mode="keyword")] == [records[-1].id]


def test_standing_records_are_byte_stable_and_take_at_most_half(engine, memory):
    memory.remember("Answer in British English.", layer="L1")
    memory.remember_many(DATABASE_NOTES)
    quiet = memory.context("what is a monad?").text
    assert memory.context("edit the database migrations").text.startswith(quiet.rsplit("\n", 1)[0])
    for record in memory.remember_many(f"Service {n} is on port {8000 + n}." for n in range(8)):
        revise(engine, record, OpKind.UPDATE, by="test", pinned=True)
    block = memory.context("what is a monad?", budget=300)
    assert block.tokens <= 150
    assert "left out" in block.text


@pytest.mark.parametrize("budget", [0, 10, 60, 100, 150, 500])
def test_the_block_keeps_to_its_budget_with_whole_records(memory, budget):
    texts = [
        f"Database migration rule {n}: " + "keep each step small and " * n + "stop."
        for n in range(6)
    ]
    records = {record.id: record.text for record in memory.remember_many(texts)}
    block = memory.context("database migration rule", budget=budget)
    assert block.tokens == count_tokens(block.text) <= budget
    assert all(records[id_] in block.text for id_ in block.ids)
    assert bool(block.ids) == (budget >= 100)


def test_the_smaller_modes_hold_no_records(memory):
    record = memory.remember(DATABASE_NOTES[0], pin=True).record
    for mode in ("policy_only", "wakeup"):
        block = memory.context("database migrations", mode=mode)
        assert block.ids == []
        assert "memory_search" in block.text
        assert memory.xray("database migrations", mode=mode, why=record.id).why.reason == mode
    assert "records in memory: 1." in memory.context("", mode="wakeup").text


def test_negative_scope_leaves_a_record_out(memory):
    record = memory.remember("Install packages with pnpm.", not_when="legacy app").record
    assert memory.context("install packages").ids == [record.id]
    entry = why(memory, "install packages in the legacy app", record)
    assert (entry.reason, entry.negative_scope_match) == ("negative_scope", True)


def test_a_path_scope_follows_the_files_in_the_prompt(memory):
    record = memory.remember("Components use CSS modules.", paths="web/**/*.tsx").record
    assert memory.context("style the components in web/ui/Button.tsx").ids == [record.id]
    assert why(memory, "style the components in api/render.py", record).reason == "path_mismatch"


def test_a_branch_record_is_left_out_elsewhere_with_the_reason(cli, git, repo):
    record = cli.json("remember", "This line targets Python 3.8.", "--branch", "legacy")["record"]
    assert cli.json("search", "Python")["results"] == []
    assert "holds for the branch legacy" in cli("xray", "Python", "--why", record["id"]).out
    git(repo, "switch", "-c", "legacy")
    assert cli.json("context", "which Python does this target?")["ids"] == [record["id"]]


@pytest.mark.parametrize("option", ["--profile", "--resource", "--thread"])
def test_another_profile_resource_or_thread_sees_nothing(cli, option):
    narrow = ["--this-thread"] if option == "--thread" else []
    record = cli.json("remember", "Use pnpm.", option, "one", *narrow)["record"]["id"]
    assert cli.json(option, "one", "context", "use pnpm?")["ids"] == [record]
    assert cli.json("search", "pnpm", option, "two")["results"] == []
    [entry] = cli.json("xray", "pnpm", option, "two")["excluded"]
    assert (entry["reason"], entry["text"]) == (f"{option[2:]}_mismatch", None)


def test_memory_follows_the_code_that_it_cites(memory, repo, clock):
    (repo / "src").mkdir()
    (file := repo / "src" / "old.py").write_text("RETRIES = 3\n")
    record = memory.remember("Retry limits are set in src/old.py.").record
    prompt = "where are retry limits set?"
    assert f"({record.updated_at:%Y-%m-%d})" in memory.context(prompt).text

    file.write_text("RETRIES = 5\n")
    assert "src/old.py has changed since" in memory.context(prompt).text

    file.unlink()
    clock.advance(days=120)
    assert memory.context(prompt).ids == []
    entry = why(memory, prompt, record)
    assert (entry.reason, entry.evidence_status) == ("dependency_invalidated", "invalidated")
    assert (entry.stale, entry.updated_at) == (True, record.updated_at)


def test_a_review_accepts_the_cited_code_as_it_is_now(cli, repo):
    (repo / "limits.py").write_text("RETRIES = 3\n")
    record = cli.json("remember", "Retry three times.", "--cite", "limits.py")["record"]["id"]
    (repo / "limits.py").write_text("RETRIES = 3  # agreed\n")
    assert cli.json("show", record)["cautions"] == ["limits.py has changed since"]
    cli("edit", record, "--reviewed")
    assert cli.json("show", record)["cautions"] == []


def test_a_record_whose_evidence_was_deleted_is_left_out(engine, memory):
    record = memory.remember("Use pnpm.").record
    delete_evidence(engine, record.evidence_ids[0])
    assert why(memory, "use pnpm?", record).dependency_invalidated


def test_search_as_of_a_date_sees_memory_as_it_stood(engine, memory, clock):
    first = clock()
    old = memory.remember("CI runs on Jenkins.").record
    edited = memory.remember("CI builds time out after ten minutes.").record
    clock.advance(days=10)
    memory.remember("CI runs on Buildkite.", supersede=old.id)
    revise(engine, edited, OpKind.UPDATE, by="test", text="CI builds time out after an hour.")

    def then(days):
        return {hit.text for hit in memory.search("CI", as_of=(first + timedelta(days)).date())}

    assert then(-1) == set()
    assert then(0) == then(5) == {old.text, edited.text}
    assert then(11) == {"CI runs on Buildkite.", "CI builds time out after an hour."}
    memory.forget(old.id)
    assert then(5) == {edited.text}


def test_on_a_large_store_xray_lists_near_misses_and_counts_the_rest(engine, memory, make_repo):
    records = memory.remember_many(f"Service {n} listens on port {8000 + n}." for n in range(150))
    Memory(engine.at(cwd=make_repo("other"))).remember("Service nine is retired.")
    xray = memory.xray("which port does service 7 listen on?", why=records[-1].id)
    assert len(xray.excluded) <= 30
    assert xray.included_count + xray.excluded_count == 151
    assert xray.omission_reasons["scope_mismatch"] == 1
    assert xray.why.step in ("rank", "threshold")


def test_xray_calls_no_record_outranked_when_none_was_relevant(memory):
    memory.remember_many(f"Locker {n} opens with tune {n * 7919}." for n in range(120))
    assert memory.xray("what is the weather in Paris").omission_reasons == {"below_threshold": 120}
