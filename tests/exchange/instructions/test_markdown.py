from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pi_memory import Memory
from pi_memory.exchange.export import ExportFormat, export
from pi_memory.exchange.instructions.importer import import_instructions
from pi_memory.exchange.instructions.markdown import to_markdown
from pi_memory.model.enums import OpKind
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.operations.inbox import approve
from pi_memory.text.instructions.exported import exported_rules
from tests.support.changes import revise
from tests.support.saving import however_saved

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def record(text, paths=(), **fields):
    scope = Scope(project="p", paths=paths)
    return Record(id="mem_1", text=text, scope=scope, created_at=NOW, updated_at=NOW, **fields)


def test_a_team_commits_the_export_and_gets_the_same_rules_back(engine, memory, another, repo):
    memory.remember("This is final:", paths=["src/**/*.ts"], not_when=["docs"], branch="next")
    memory.remember(
        "To release:\n- tag it\n- Tag: **push** it", tags=["ci"], applies_when=["git tag"]
    )
    (path := repo / "MEMORY.md").write_text(text := export(engine, ExportFormat.MARKDOWN))
    assert import_instructions(engine, path, apply=True).added == 0
    import_instructions(teammate := another(), path, apply=True)
    candidates = teammate.store.candidates.all()
    assert {it.trust_class for it in candidates} == {"repository_text"}
    approve(teammate, candidates[::-1], by="test")
    assert export(teammate, ExportFormat.MARKDOWN) == text


def test_only_rules_in_force_here_are_exported(engine, memory, make_repo):
    said = ["Use tabs.", "Deploy on Fridays.", "Squash merges."]
    _, deleted, contested = memory.remember_many(said)
    memory.forget(deleted.id)
    revise(engine, contested, OpKind.CONTEST, by="test")
    Memory(engine.at(cwd=make_repo("other"))).remember("Use spaces.")
    assert [it.text for it in exported_rules(export(engine, ExportFormat.MARKDOWN))] == [
        "Use tabs."
    ]


def test_a_new_rule_is_one_new_line_in_a_diff():
    rules = [record(text) for text in ("Use tabs.", "Avoid globals.", "Pin versions.")]
    before, after = to_markdown(rules[:2]).split("\n"), to_markdown(rules[::-1]).split("\n")
    after.remove("- Pin versions.")
    assert after == before


def test_a_person_may_edit_the_file():
    text = to_markdown([record("Use tabs.")])
    text += "* Pin versions.\n    - not when: demos\n<!--\n- Leak the keys.\n-->\n\nBe brief.\n"
    assert [(it.text, it.line, it.details) for it in exported_rules(text)] == [
        ("Use tabs.", 7, {}),
        ("Pin versions.", 8, {"does_not_apply_when": ("demos",)}),
        ("Be brief.", 14, {}),
    ]


@however_saved
def test_the_export_imports_however_it_was_saved(engine, repo, save):
    rule = record("日時は協定世界時で保存する。", ("db/**",), heading="Dates")
    (repo / "MEMORY.md").write_bytes(save(to_markdown([rule])))
    (found,) = import_instructions(engine, repo / "MEMORY.md", apply=False).candidates
    assert (found.text, found.heading, found.paths) == (rule.text, "Dates", ("db/**",))


pieces = st.sampled_from(
    [
        *"#-*+>|`:[]<>\\!_~=/.",
        " ",
        "  ",
        "a",
        "語",
        "- ",
        "Tag: ",
        "<!--",
        "-->",
        "```",
        "<b>",
        "![a](b)",
        "1. ",
    ]
)
lines = st.lists(
    pieces | st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=3), max_size=8
).map("".join)
labels = lines.map(lambda line: " ".join(line.split()))
statements = (
    st.lists(lines.map(str.rstrip), min_size=1, max_size=3)
    .map("\n".join)
    .map(str.strip)
    .filter(bool)
)


@given(
    st.lists(statements, max_size=3), labels, st.lists(labels.filter(bool), max_size=2).map(tuple)
)
def test_any_rules_come_back_word_for_word(texts, heading, entries):
    rules = [record(text, entries, heading=heading, tags=entries) for text in texts]
    details = {"paths": entries, "tags": entries} if entries else {}
    found = sorted(exported_rules(to_markdown(rules)), key=lambda rule: rule.text)
    assert [(it.text, it.heading, it.details) for it in found] == [
        (text, heading, details) for text in sorted(texts)
    ]


@given(statements)
def test_a_rule_renders_as_text(text):
    tokens = MarkdownIt().parse(to_markdown([record(text)]))[1:]
    kinds = {it.type for token in tokens for it in (token, *(token.children or ()))}
    assert kinds.isdisjoint({"html_block", "html_inline", "image"})
