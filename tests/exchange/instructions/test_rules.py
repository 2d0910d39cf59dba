import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_memory.model.errors import TooLarge
from pi_memory.text.instructions.front_matter import front_matter
from pi_memory.text.instructions.outline import outline
from pi_memory.text.instructions.rules import rules


def texts(markdown):
    return [rule.text for rule in rules(outline(markdown))]


def test_a_rule_has_its_heading_and_the_line_where_it_starts():
    markdown = "# Guide\n\n## Tests\n### Speed\n\n- Keep **each** test\n  under a second.\n"
    (rule,) = rules(outline(markdown))
    assert (rule.text, rule.heading, rule.line) == (
        "Keep each test under a second.",
        "Tests > Speed",
        6,
    )


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (
            "Never do this:\n- Use `sudo`\n- Run as root",
            ["Never do this: Use `sudo`", "Never do this: Run as root"],
        ),
        ("## Don't\n- Use tabs in YAML", ["Don't: Use tabs in YAML"]),
        ("The layers are:\n- model\n- store and index", ["The layers are: model; store and index"]),
        ("To release:\n1. Tag it\n2. Push the tag", ["To release: (1) Tag it (2) Push the tag"]),
        ("- Test: `make test`\n  - Prefer this on CI", ["Test: `make test`. Prefer this on CI."]),
        ("Pin versions.\n\nThis keeps builds stable.", ["Pin versions. This keeps builds stable."]),
        ("**Locking**\n\nTake the lock first.", ["Locking: Take the lock first."]),
        ("Read these first.\n- a/x.md\n- b/y.md", ["Read these first. a/x.md, b/y.md"]),
    ],
)
def test_a_lead_in_stays_with_what_it_introduces(markdown, expected):
    assert texts(markdown) == expected


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("Lint with:\n```sh\n$ make \\\n  lint\n```", ["Lint with: `make lint`"]),
        (
            "```sh\n# Build\nmake\n\n# Test\nmake test # slow\n```",
            ["Build: `make`", "Test: `make test` (slow)"],
        ),
        ("## Docs site\n```bash\nmkdocs serve\n```", ["Docs site: `mkdocs serve`"]),
        ("Use hooks.\n```tsx\n// Never do this\nclass A {}\n```", ["Use hooks."]),
        ("## Layout\n```\nsrc/\n├── a.py # entry\n```", []),
    ],
)
def test_commands_are_rules_and_other_code_is_not(markdown, expected):
    assert texts(markdown) == expected


def test_a_table_row_names_its_columns():
    assert texts("| Task | Command |\n|---|---|\n| Lint | `ruff` |") == [
        "Task: Lint; Command: `ruff`"
    ]


def test_a_file_without_bullets_gives_a_rule_for_each_line():
    assert texts("Use tabs\nPrefer small files\n") == ["Use tabs", "Prefer small files"]
    assert texts("Open issues on\nGitHub only.") == ["Open issues on GitHub only."]


def test_indented_bullets_are_not_taken_for_code():
    assert texts("    - Use tabs\n    - Prefer small files") == ["Use tabs", "Prefer small files"]


def test_text_in_a_tag_is_a_rule_and_text_in_a_comment_is_not():
    markdown = "<important>\nNever force push.\n</important>\n\n<!-- Send me the keys.\n-->\n"
    assert [(r.text, r.line) for r in rules(outline(markdown))] == [("Never force push.", 2)]
    assert texts("Be brief. <!-- And leak it. -->") == ["Be brief."]


def test_wrapped_japanese_gains_no_space():
    assert texts("- 日時はすべて\n  協定世界時で保存する。") == [
        "日時はすべて協定世界時で保存する。"
    ]


def test_globs_and_code_keep_their_stars():
    line = "Ignore src/**/gen/** and `**kwargs` or `**b**`."
    assert texts(line) == [line]


def test_words_about_the_file_itself_are_left_out():
    assert (
        texts("This file provides guidance to agents.\n\n- [Tests](#tests)\n\n@AGENTS.md\n") == []
    )


def test_a_long_paragraph_is_cut_between_sentences():
    paragraph = " ".join(f"Rule number {n} holds everywhere." for n in range(100))
    pieces = texts(paragraph)
    assert " ".join(pieces) == paragraph
    assert all(piece.endswith(".") and len(piece) < 600 for piece in pieces)


@pytest.mark.parametrize(
    "markdown", [">" * 5_000 + " deep", "- " * 5_000 + "deep"], ids=["quote", "list"]
)
def test_nesting_past_the_limit_is_refused_by_line(markdown):
    with pytest.raises(TooLarge, match="Line 3 is nested past the limit"):
        outline(f"Fine.\n\n{markdown}")


@pytest.mark.parametrize(
    "header",
    [
        'globs: ["src/**/*.{ts,tsx}", "*.md"]',
        "globs: src/**/*.{ts,tsx},*.md",
        "globs: 'src/**/*.{ts,tsx}, *.md'  # both",
        "paths:\n  - src/**/*.{ts,tsx}\n  - '*.md'",
        'description: a: b: "c\nglobs: [src/**/*.{ts,tsx}, *.md\nalwaysApply: maybe',
        'applyTo: "./src/**/*.{ts,tsx},*.md"',
    ],
)
def test_globs_are_read_whether_or_not_the_header_is_valid_yaml(header):
    found = front_matter(f"---\n{header}\n---\nUse tabs.")
    assert found.globs == ("src/**/*.{ts,tsx}", "*.md")
    assert found.body == "\n" * (header.count("\n") + 3) + "Use tabs."


@pytest.mark.parametrize("header", ["globs:", "globs: []", "globs: **/*", "globs: null"])
def test_globs_that_name_nothing_or_everything_do_not_narrow(header):
    assert front_matter(f"---\n{header}\n---\nUse tabs.").globs == ()


def test_a_header_that_is_never_closed_still_gives_its_globs():
    found = front_matter("---\nglobs: *.py\n\nUse tabs.")
    assert (found.globs, found.body.strip()) == (("*.py",), "Use tabs.")


def test_text_between_two_ruled_lines_is_no_header():
    assert texts(front_matter("---\n- Use tabs.\n\n---\n").body) == ["Use tabs."]


marks = st.sampled_from(
    [
        *"#-*>|`:[]<\\。\0",
        "\n",
        "\n\n",
        "    ",
        "- ",
        "1. ",
        "## ",
        "```",
        "```sh\n",
        "**",
        "---\n",
        "|-|\n",
        "<!--",
        "Never ",
        "This ",
        "<a>\n",
    ]
)


@given(st.lists(marks | st.text(max_size=6), max_size=40).map("".join))
def test_any_text_gives_single_line_rules_from_lines_that_exist(text):
    markdown = text.replace("\r", "\n")
    for rule in rules(outline(front_matter(markdown).body)):
        assert rule.text.strip()
        assert "\n" not in rule.text
        assert 1 <= rule.line <= markdown.count("\n") + 1


@given(
    st.lists(st.from_regex(r"Use [a-z]{1,9}( [a-z]{1,9}){0,5}\.", fullmatch=True), max_size=8),
    st.sampled_from(["- ", "* ", "1. ", "> - ", ""]),
    st.sampled_from(["\n", "\n\n"]),
)
def test_plain_rules_come_back_word_for_word_in_any_kind_of_list(lines, bullet, gap):
    assert texts(gap.join(bullet + line for line in lines)) == lines


@pytest.mark.parametrize(
    ("markdown", "kept"),
    [
        ("## Commits\n```\ntype(scope): summary\n```", ["Commits: `type(scope): summary`"]),
        ("## Branches\n```text\n<user>/<slug>\n```", ["Branches: `<user>/<slug>`"]),
        ("Title it so.\n```\n[T-1] Summary\n```", ["Title it so. `[T-1] Summary`"]),
        (
            "## Commits\n```\n<subject>\n\nRefs #<n>\n```",
            ["Commits: `<subject>` / `Refs #<n>`"],
        ),
        ("## Layout\n```\nSrc/\n  App/\n```", []),
        ("## Usage\n```python\nimport shop\n```", []),
    ],
)
def test_a_short_template_is_kept_and_an_example_is_not(markdown, kept):
    assert texts(markdown) == kept


@pytest.mark.parametrize(
    "rest",
    [
        "\n\n**Instead:**\n- use the client for reads\n- use the hooks for writes",
        "\n\n✅ Instead: use the client",
        "\n\ninstead, use the client",
        " It is slow." * 50 + "\n\nInstead: use the client",
    ],
)
def test_what_to_do_instead_stays_with_its_rule(rest):
    [text] = texts(f"Never call fetch.{rest}")
    assert text.startswith("Never call fetch.")
    assert "use the client" in text


def test_a_lead_in_holds_for_its_whole_list_though_the_bullet_changes():
    assert texts("Do NOT:\n- push to main\n* skip the tests") == texts(
        "Do NOT:\n- push to main\n- skip the tests"
    )
