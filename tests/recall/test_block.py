"""What the block holds for a prompt, with the real model."""

import pytest

from benchmarks.corpus import DEVELOPMENT, records
from pi_memory.model.enums import SearchMode, TrustClass
from pi_memory.model.recall import Request
from pi_memory.model.record import Statement
from pi_memory.operations.recall import context
from pi_memory.retain.inbox import Heard, admit

PNPM = "Use pnpm. Anything else writes a second lockfile."
COMMITS = "Subjects follow the Conventional Commits style."
MIGRATIONS = "Never edit an Alembic migration that has been merged."
MONEY = "Money is an integer number of cents."
TESTS = "Tests run with pytest -x"
POOL = "pgbouncer is in transaction mode, so prepared statements are not available."
RULES = [PNPM, COMMITS, MIGRATIONS, MONEY, TESTS, POOL, "Staging is wiped on Monday mornings."]
TRACE = (DEVELOPMENT / "trace.txt").read_text(encoding="utf-8")


@pytest.fixture
def block(engine, memory):
    """The texts in the block for a prompt, in a store that starts with RULES."""
    memory.remember_many(RULES)

    def texts(prompt, **request):
        ids = context(engine, Request(query=prompt, **request)).ids
        return [engine.store.records.get(id_).text for id_ in ids]

    return texts


@pytest.mark.parametrize("mode", [SearchMode.HYBRID, SearchMode.KEYWORD])
def test_a_task_brings_up_the_rule_that_it_only_implies(block, mode):
    assert block("add lodash", search_mode=mode) == [PNPM]
    assert block("add a nickname column to users", search_mode=mode)[0] == MIGRATIONS
    assert block("apply a discount at checkout", search_mode=mode) == [MONEY]


@pytest.mark.parametrize("rule", ["Use pnpm.", "Use pnpm, not npm.", "We use uv, not pip."])
def test_it_does_so_in_a_store_of_one_record(memory, rule):
    record = memory.remember(rule).record
    prompts = ["add lodash", "install dayjs", "Please add underscore to the project."]
    assert [prompt for prompt in prompts if memory.context(prompt).ids != [record.id]] == []


def test_an_action_is_recognised_without_any_of_its_listed_words(block):
    prompt = "how much did the customer pay in the end"
    assert MONEY in block(prompt)
    assert MONEY not in block(prompt, search_mode=SearchMode.KEYWORD)


def test_xray_names_the_action_that_brought_a_rule_up(block, memory):
    (entry,) = memory.xray("add lodash").included
    assert (entry.text, entry.matched_terms) == (PNPM, ())
    assert "action add-dependency" in entry.cues


@pytest.mark.parametrize("mode", [SearchMode.HYBRID, SearchMode.KEYWORD])
def test_chatter_and_general_questions_get_nothing(block, mode):
    prompts = ["thanks, looks great", "what is the capital of Peru?", "explain quicksort", "好的"]
    assert [prompt for prompt in prompts if block(prompt, search_mode=mode)] == []


def test_notes_on_the_database_stay_out_of_a_question_on_css(memory):
    memory.remember_many([MIGRATIONS, POOL, "Every table has a created_at column in UTC."])
    for prompt in ("how do I centre a div with CSS?", "the navbar CSS breaks on small screens"):
        assert memory.context(prompt).text == ""


def test_a_general_question_is_answered_when_memory_holds_the_answer(memory):
    record = memory.remember("My cat is called Biscuit.").record
    assert memory.context("what is my cat called?").ids == [record.id]


@pytest.mark.parametrize(
    "layout",
    ["{question}\n\n{paste}", "{paste}\n{question}", "```\n{paste}```\n{question}"],
    ids=["before", "after", "fenced"],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_a_pasted_trace_does_not_drown_the_question(block, layout, newline):
    prompt = layout.format(question="is it safe to keep prices as floats?", paste=TRACE * 40)
    assert block(prompt.replace("\n", newline))[0] == MONEY


def test_the_error_at_the_end_of_a_long_trace_is_read(block):
    error = 'psycopg.errors.InvalidSqlStatementName: prepared statement "_pg3_0" does not exist'
    assert block(f"any idea?\n\n{TRACE * 40}{error}")[0] == POOL


def test_the_request_at_the_end_of_a_long_story_is_read(block):
    story = "We walked the customer through the new onboarding and they liked most of it. " * 30
    assert PNPM in block(f"{story}Anyway, install lodash.")


def test_a_cue_brings_up_a_record_that_says_something_else(block, memory):
    text = "Tell Dana beforehand, and keep the old sheet for a week."
    memory.remember(text, applies_when=["quarterly rollover"])
    assert block("kick off the quarterly rollover for the northern region")[0] == text
    assert "cue quarterly rollover" in memory.xray("the quarterly rollover").included[0].cues


def test_naming_a_file_raises_the_records_for_its_path(block, memory):
    scoped = memory.remember("Handlers return a typed result.", paths=["src/api/**"]).record
    plain = memory.remember("Handlers return a typed result!!  Always.").record
    hits = memory.search("tidy the handler in src/api/users.ts")
    assert [hit.id for hit in hits[:2]] == [scoped.id, plain.id]
    assert hits[0].score - hits[1].score > 0.1


def test_what_is_far_behind_the_best_record_is_left_out(block, memory):
    assert block(POOL) == [POOL]
    assert memory.xray(POOL).threshold == pytest.approx(0.4)
    assert memory.xray("the export hangs on large accounts").threshold < 0.3


def test_the_threshold_rises_with_the_size_of_the_store(block, memory):
    prompt = "the sensor readings drift in cold weather"
    before = memory.xray(prompt).threshold
    memory.remember_many(records(150))
    assert memory.xray(prompt).threshold > before


def test_unreviewed_words_give_way_to_their_record_and_to_its_tombstone(engine, memory):
    said = Statement(text=PNPM, scope=engine.place.scope, trust_class=TrustClass.USER_CORRECTION)
    candidate_id = admit(
        engine, said, source="test", heard=Heard(words=said.text, supported=True)
    ).candidate_id
    assert memory.context("add lodash").ids == [candidate_id]
    (record,) = memory.remember_many([PNPM])
    assert memory.context("add lodash").ids == [record.id]
    memory.forget(record.id)
    assert memory.context("add lodash").ids == []
    assert PNPM not in repr(memory.xray("add lodash"))
