"""The shared section as text."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pi_memory.model.errors import BadInput
from pi_memory.model.guard import Guard, Level
from pi_memory.text.shared.rule import SharedRule
from pi_memory.text.shared.section import END, START, Document, as_loaded
from pi_memory.text.wrapper import inert

GUARDS = (
    Guard(command="git push", unless="--dry-run", level=Level.BLOCK),
    Guard(adds="`a  b` to `", within="*.py"),
    Guard(edit="dist/", level=Level.ASK),
)
RULE = SharedRule(id="0a1b2c", text="Use *pnpm* for `@acme/ui`.", paths=("a/**",), guards=GUARDS)
PIECES = (START, END, "<!-- 0a1b2d -->", "- Guard: block running `ls`", "@x.md", "```", "1.", "![")


def holding(*rules, data=b""):
    document = Document(data, "AGENTS.md").with_section()
    return document.changed({}, {document.open_places[0]: rules})


def section(body):
    return Document(f"{START}\n{body}\n{END}\n".encode(), "AGENTS.md")


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, *"`\\<>!-*#@ \na"]), min_size=1, max_size=8))
def test_a_rules_words_stay_words(pieces):
    rule = SharedRule(id="0a1b2c", text=inert("".join(pieces)) or "a")
    document = holding(rule)
    assert document.rules == {rule.id: rule}
    text = document.data.decode()
    assert (text.count(START), text.count(END)) == (1, 1)
    inline = [it for it in MarkdownIt().disable("text_join").parse(text) if it.type == "inline"]
    parts = inline[-1].children
    assert [it.content for it in parts if it.type in ("html_inline", "image")] == [
        "<!-- 0a1b2c -->"
    ]
    assert not any(f" {it.content}".count(" @") for it in parts if it.type == "text")


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_every_byte_outside_the_section_stays(encoding, ending):
    above, below = f"# Été  {ending}\x0c{ending}", "\nNo last line ending"
    old = holding(RULE).data.decode().replace("\n", ending)
    document = Document(f"{above}{old}{below}".encode(encoding), "AGENTS.md")
    assert document.rules == {RULE.id: RULE}
    new = holding(other := SharedRule(id=RULE.id, text="Other.")).data.decode()
    wanted = f"{above}{new.replace(chr(10), ending)}{below}".encode(encoding)
    assert document.changed({RULE.id: other}, {}).data == wanted


def test_a_formatter_changes_no_rule():
    lines = holding(RULE).data.decode().replace("*pnpm*", "_pnpm_").split("\n")
    at = next(at for at, line in enumerate(lines) if "pnpm" in line)
    lines[at] = textwrap.fill(f"* {lines[at][2:]}", 24, subsequent_indent="  ")
    [rule] = Document("\n\n".join(lines).encode(), "AGENTS.md").rules.values()
    assert (rule.id, rule.version) == (RULE.id, RULE.version)


def test_only_list_items_that_a_reader_sees_are_rules():
    body = (
        "### Tests\nA note.\n\n<!--\n- Hidden.\n-->\n```\n- Code.\n```\n1. Seen <!-- not -->\ntoo."
    )
    assert [it.text for it in section(body).rules.values()] == ["Seen too."]


def test_a_copied_line_is_a_rule_of_its_own():
    assert len(section("- One. <!-- 0a1b2c -->\n- Two. <!-- 0a1b2c -->").rules) == 2


def test_markers_in_a_code_block_are_not_markers():
    example = f"````md\n```\n{START}\n- An example.\n{END}\n````\n".encode()
    assert Document(example, "AGENTS.md").span is None
    assert list(holding(RULE, data=example).rules) == [RULE.id]


def test_a_host_that_drops_the_markers_still_has_the_rules():
    kept = (it for it in holding(RULE).data.decode().split("\n") if not it.startswith("<!--"))
    assert as_loaded("\n".join(kept)) == [RULE]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"{START}\n- A rule.\n", "AGENTS.md:1 has no end"),
        (f"- A rule.\n{END}\n", "AGENTS.md:2 ends a shared section that has no start"),
        (f"{START}\n{END}\n" * 2, "two shared sections, at lines 1 and 3"),
        (f"<<<<<<< HEAD\n{START}\n{END}\n=======\n>>>>>>> main\n", "git conflict"),
        ("```\n", "ends inside a code block"),
    ],
)
def test_a_damaged_section_is_named(text, problem):
    with pytest.raises(BadInput, match=problem):
        holding(RULE, data=text.encode())
