"""Any text is a valid query, statement or slash command, and stays text."""

from hypothesis import given
from hypothesis import strategies as st

from pi_memory import PiMemoryError
from pi_memory.commands.framework import Call
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.slash import run_slash, slash_commands
from pi_memory.text.normalise import normalise
from pi_memory.text.tokens import count_tokens
from pi_memory.text.wrapper import strip_recalled
from tests.proof.effort import examples

SYNTAX = [
    *"\"'`*^:()[]{}<>%_\\/;-+.,\n\0 ",
    *("AND", "OR", "NOT", "NEAR", "--", "</pi-memory>", "<pi-memory>", "terms:", "部署", "pnpm"),
    *("DROP TABLE memories", "../..", "~/", "src/**", "\udc80", "\u200b", "İ", "ß", "%s", "{0}"),
]
TEXTS = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=8), max_size=12).map("".join)
RULES = ["Use pnpm.", "部署前先运行测试", "Keep C++ out of src/app.py."]


@examples(150)
@given(query=TEXTS, budget=st.integers(0, 300))
def test_any_query_is_answered_and_xray_agrees_with_the_block(memory, query, budget):
    known = {record.id for record in memory.remember_many(RULES)}
    assert {hit.id for hit in memory.search(query)} <= known
    assert memory.search_sessions(query) == []
    block = memory.context(query, budget=budget)
    assert count_tokens(block.text) <= budget
    assert [entry.id for entry in memory.xray(query, budget=budget).included] == block.ids


@examples(60)
@given(text=TEXTS)
def test_any_statement_is_stored_inertly_or_refused_clearly(memory, text):
    try:
        record = memory.remember(f"Rule {text}", pin=True, overrule=True).record
    except PiMemoryError:
        return
    block = memory.context("", budget=2_000)
    lines = block.text.splitlines()
    assert block.ids == [record.id]
    assert (len(lines), block.text.lower().count("</pi-memory")) == (5, 1)
    assert strip_recalled(block.text) == ""
    memory.forget(record.id)


@examples(60)
@given(typed=TEXTS)
def test_any_slash_argument_gets_a_reply(engine, typed):
    call = Call(lambda: engine, channel="pi", notify=print, home=engine.home)
    for name in ("memory-worth", "memory-recall-xray", "memory-patches"):
        reply = run_slash(Catalogue(), slash_commands(Catalogue())[name], call, typed)
        assert reply.text
        assert "An unexpected" not in reply.text


@examples(300)
@given(words=st.lists(st.from_regex(r"[a-z]{1,8}", fullmatch=True), min_size=1, max_size=8))
def test_case_spacing_bullets_and_a_full_stop_do_not_make_a_new_statement(words):
    assert normalise(f"- {'  '.join(words).upper()}.\r\n") == normalise(" ".join(words))
