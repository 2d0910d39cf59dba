"""What only restates a file that the host has loaded is left out, and nothing else is."""

import subprocess
import sys

import pytest
from msgspec.structs import replace

from pi_memory.model.enums import MatchKind, TrustClass
from pi_memory.model.inbox import Candidate, Match
from pi_memory.model.recall import Loaded, Request
from pi_memory.model.record import Statement
from pi_memory.recall.filters import Filters
from pi_memory.recall.instructions.host_files import READ_CHARS

RULE = "Install packages with pnpm."
FILE = f"""# Shop

## Packages

- {RULE}
- Never run:
  - `npm ci`
  - `yarn`

| Command | Purpose |
|---|---|
| `make db` | Resets the **database** |
| `make up` | Starts the servers |

## Don'ts

- Commit generated files
- Keep a long line that is
  wrapped in the file

## Checks

```sh
# Run the tests
make test
```

> Ask before you deploy.
"""


@pytest.fixture
def filters(engine, repo):
    def filters(files, **more):
        loaded = tuple(Loaded(str(repo / name), text) for name, text in files.items())
        return Filters(engine, engine.place, Request(loaded=loaded, **more))

    return filters


@pytest.fixture
def has(engine, filters):
    def has(file, text=RULE, name="CLAUDE.md", paths=(), **fields):
        scope = replace(engine.place.scope, paths=paths)
        return bool(filters({name: file}).host_has(Statement(text=text, scope=scope, **fields)))

    return has


@pytest.fixture
def imported(cli, engine, repo):
    def imported(files):
        for name, text in files.items():
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).write_bytes(text.encode())
        cli("import", "instructions", ".", "--apply")
        cli("approve", "--all")
        records = engine.store.records.all(engine.place)
        assert records
        return records

    return imported


def kept(filters, records):
    return [record.text for record in records if not filters.host_has(record)]


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md"])
@pytest.mark.parametrize("text", [FILE, "\ufeff" + FILE.replace("\n", "\r\n")], ids=["lf", "crlf"])
def test_every_imported_rule_is_in_its_file_and_in_a_copy(imported, filters, name, text):
    records = imported({"AGENTS.md": FILE})
    assert len(records) == 8
    assert kept(filters({name: text}), records) == []
    drop = filters({name: text}).host_has(records[0])
    assert (drop.step, drop.reason, name in drop.detail) == ("context", "in_host_file", True)
    assert len(kept(filters({name: "# Bank\n\n- Deploy on Fridays.\n"}), records)) == 8
    assert len(kept(filters({}), records)) == 8


@pytest.mark.parametrize(
    "file",
    [
        "install packages with PNPM",
        "## Style\n\n1. **Install packages** with\n   `pnpm`\n",
        "We have one lock file. Install packages with pnpm. Never use npm.",
        "- **Tools**: Install packages with pnpm.",
        "Rules:\n- Install packages with pnpm.\n- Write tests.",
        "Install packages with pnpm; never use npm.",
        "- Do not forget these.\n- Install packages with pnpm.",
    ],
)
def test_a_remembered_rule_is_found_however_the_file_sets_it_out(has, file):
    assert has(file)


@pytest.mark.parametrize(
    "file",
    [
        "Never install packages with pnpm.",
        "Install packages with pnpm in the frontend.",
        "Install packages with npm. Build with pnpm.",
        f"Never:\n- {RULE}",
        f"Do not do the following.\n\n- Write tests.\n- {RULE}",
        f"## Don'ts\n\n- {RULE}",
        f"## Don'ts\n\n- Skip the tests. {RULE}",
        f"## Deprecated\n\n### Tools\n\n#### Node\n\n- {RULE}",
        f"## Bad examples\n\n{RULE}",
        f"## When you work on the website\n\n- {RULE}",
        f"In CI: {RULE}",
        f"- ❌ {RULE}",
        f"Wrong: Skip the tests. {RULE}",
        f"If you are on Windows, take care. {RULE}",
        f"{RULE} This no longer applies.",
        f"{RULE} Except in legacy/.",
        "Install packages with pnpm; unless it is missing.",
        "Install packages with pnpm? No.",
        f'"{RULE}"',
        f'A blog says "Be quick. {RULE} Be done." We disagree.',
        f"The old guide said:\n\n> {RULE}",
        f"> {RULE}",
        f"~~{RULE}~~",
        f"<!-- {RULE} -->",
        f"```text\n{RULE}\n```",
        f"---\npaths: web/**\n---\n{RULE}",
        f"\0{RULE}",
        "a b\n" * READ_CHARS + RULE,
    ],
    ids=lambda file: ascii(file[:50]),
)
def test_words_that_mean_something_else_in_the_file_do_not_count(has, file):
    assert not has(file)


def test_a_prohibition_needs_no_heading_that_says_so_again(has):
    assert has("## Don'ts\n\n- Never force push.", "Never force push.")
    assert not has("## Outdated\n\n- Never force push.", "Never force push.")


def test_a_rule_that_adds_something_stays(has):
    assert has(RULE, applies_when=("npm install",), pinned=True)
    assert not has(RULE, f"{RULE} Commit the lock file.")
    assert not has(RULE, known_exceptions=("legacy",))
    assert not has(RULE, does_not_apply_when=("in CI",))
    assert not has(RULE, paths=("web/**",))
    assert not has(RULE, name="web/CLAUDE.md")
    assert has(RULE, name="web/CLAUDE.md", paths=("web/**",))


def test_cells_and_steps_count_only_where_they_stand(has):
    assert not has(FILE, "Command: `make db`; Purpose: Starts the servers")
    steps = "To release:\n1. Tag it\n2. Push it\n"
    assert has(steps, "To release: (1) Tag it (2) Push it")
    assert not has(steps, "To release: (1) Push it (2) Tag it")


def test_the_same_words_under_another_heading_can_be_another_rule(has):
    imported = {"trust_class": TrustClass.REPOSITORY_TEXT}
    assert not has("## Server\n\n- Port 8080.", "Port 8080.", heading="Website", **imported)
    assert not has(f"## Outdated\n\n- {RULE}", heading="Packages", **imported)
    assert has(f"## Outdated\n\n- {RULE}", heading="Outdated", **imported)


def test_an_edit_to_the_record_counts_and_a_new_item_in_the_file_does_not(
    imported, filters, memory
):
    records = imported({"AGENTS.md": FILE})
    longer = FILE.replace("  - `yarn`", "  - `bun`\n  - `yarn`")
    assert kept(filters({"AGENTS.md": longer}), records) == []
    [record] = [it for it in records if it.text == RULE]
    memory.edit(record.id, "Install packages with pnpm 9.")
    assert not filters({"AGENTS.md": FILE}).host_has(memory.get(record.id))


def test_nested_files_their_includes_and_path_rules_keep_their_scope(imported, filters):
    files = {
        "web/CLAUDE.md": "Name components in PascalCase.\n\n@../docs/style.md\n",
        "docs/style.md": "Indent with two spaces.\n",
        ".claude/rules/sql.md": '---\npaths: ["**/*.sql"]\n---\nWrite keywords in capitals.\n',
        ".cursor/rules/a.mdc": "---\nglobs: docs/**\nalwaysApply: true\n---\nAnswer briefly.\n",
    }
    records = imported(files)
    assert sorted(it.scope.paths for it in records) == [(), ("**/*.sql",), *[("web/**",)] * 2]
    assert kept(filters(files), records) == []


def test_an_export_has_the_exceptions_of_its_rules(cli, engine, filters):
    cli("remember", RULE, "--not-when", "in CI", "--path", "web/**")
    [record] = engine.store.records.all(engine.place)
    exported = cli("export", "--format", "markdown").out
    assert filters({"AGENTS.md": exported}).host_has(record)
    assert not filters({"AGENTS.md": exported}).host_has(replace(record, does_not_apply_when=()))


def test_a_warning_is_always_sent(imported, filters, memory, engine):
    files = {"AGENTS.md": "Always use pnpm to install packages.\n"}
    [record] = imported(files)
    assert filters(files).host_has(record)
    assert not filters(files, retracted=frozenset([record.id])).host_has(record)

    waiting = Candidate(
        id="cap_1", created_at=engine.now(), source="capture", text=record.text, scope=record.scope
    )
    assert filters(files).host_has(waiting)
    assert not filters(files).host_has(replace(waiting, disputes=True))
    assert not filters(files).host_has(replace(waiting, match=Match(kind=MatchKind.CONFLICT)))

    memory.remember("Never use pnpm to install packages.")
    assert not filters(files).host_has(memory.get(record.id))


def test_no_markdown_is_parsed_for_a_rule_with_other_words():
    program = """
import sys, pathlib
from pi_memory.model.recall import Loaded
from pi_memory.model.record import Scope, Statement
from pi_memory.recall.instructions.host_files import HostFiles
files = HostFiles([Loaded("/a/CLAUDE.md", "Use pnpm.")], pathlib.Path("/a"))
scope = Scope(profile="default", resource="me")
for text in ("Use yarn.", "Use pnpm."):
    print(files.saying(Statement(text=text, scope=scope)), "markdown_it" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["None", "False", "CLAUDE.md", "True"]
