"""Every command that a report prints works, on the store that it was printed for."""

from pathlib import Path

import pytest

from pi_memory import Memory
from pi_memory.govern.reinforce import reinforce
from pi_memory.model.enums import Outcome
from pi_memory.model.errors import StoreLocked
from pi_memory.operations.opening import open_engine
from pi_memory.reflect import background, failures
from tests.support.printed import Follower, in_html, in_markdown, in_text, printed_by
from tests.support.stores import TOKEN, remember_before_its_shape_was_known

# The words of a guard reach a printed command, so they try its quoting.
AWKWARD = "Never add `console.log($x)` to the code."
AGENTS = """# Shop

## Releasing

1. Bump the version.
2. Run `make dist`.
3. Push the tag.

## Adding a locale

1. Copy `en.json`.
2. Register the locale.

## Style

- Prices are shown with two decimals.
"""
# What each report must offer on this store.
EXPECTED = {
    "maintain": ("guard add", "remember"),
    "meta-consolidation": ("patch apply",),
    "diagnostics": ("deprecate", "maintain"),
    "graph": ("inquiries", "review"),
    "timeline": ("patch show",),
    "procedure-candidates": ("skill draft", "import instructions"),
    "failures": ("approve", "edit", "background enqueue"),
    "handoff": ("evidence show", "review", "patch show"),
}


@pytest.fixture
def follower(cli, home, monkeypatch):
    # `setup` finds this host, and no program of the machine's.
    (Path.home() / ".cursor").mkdir()
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return Follower(cli, home, monkeypatch)


@pytest.fixture
def lived_in(cli, home, repo, commit, make_repo, clock, monkeypatch):
    commit({"AGENTS.md": AGENTS, "old.py": "x = 1\n"})
    offered = cli.json("import", "instructions", "AGENTS.md", "--apply")["candidates"]
    cli("reject", next(it["id"] for it in offered if "Register" in it["text"]))
    cli("approve", "--all")
    with open_engine(home, repo, clock=clock) as engine:
        memory = Memory(engine)
        for place in (memory, Memory(engine.at(cwd=make_repo("blog")))):
            place.remember("Timestamps are stored in UTC.")
        corrected, unsupported, repeated, _, vague, _ = memory.remember_many(
            [
                *("Logs go to Loki.", "Use tabs.", AWKWARD, "The limits are in old.py."),
                *("Buttons have rounded corners.", "Always rebase before merging."),
            ]
        )
        memory.remember(
            "CI runs on Buildkite.", supersede=memory.remember("CI is Jenkins.").record.id
        )
        memory.remember("Always squash commits.")
        memory.remember("Never squash commits.")
        for name in "ab":
            for record in (repeated, vague):
                reinforce(engine.at(thread=name), record.id, repeat=True)
            reinforce(engine.at(thread=name), corrected.id, Outcome.EXPLICIT_CORRECTION)
        for text in ("Never rebase before merging.", "Do not rebase before merging."):
            memory.reject(memory.write(text).candidate_id)
        wrong = memory.write("Always install packages with npm.").candidate_id
        memory.write("Never run git reset --hard here.")
    cli("reject", wrong, "--reason", "We always use pnpm in this repo, never npm.")
    cli("evidence", "delete", unsupported.evidence_ids[0], "--yes")
    cli("evidence", "add-codebase-analysis", "--tool", "tsc", "--exit-code", "2")
    commit(
        {"old.py": None, "AGENTS.md": AGENTS.replace("- Prices are shown with two decimals.", "")}
    )

    def locked(_engine):
        raise StoreLocked("The store is locked.")

    with monkeypatch.context() as patched:
        patched.setitem(background.KINDS, "graph", locked)
        cli("background", "enqueue", "graph")
        cli("background", "run", code=1)
    cli("background", "enqueue", "handoff")
    clock.advance(days=100)


def check(cli, follower, words, expected, stdin=""):
    forms = printed_by(cli, *words)
    # The screen shows only the start of a long list.
    whole = forms.get(".md", forms["screen"])
    for step in expected:
        assert any(line.startswith(f"pi-memory {step}") for line in whole), (words, step)
    for line in sorted(set().union(*forms.values())):
        follower.follow(line, stdin)
    return forms


@pytest.mark.usefixtures("lived_in")
def test_every_command_that_a_report_prints_works(cli, follower):
    assert set(EXPECTED) == set(background.KINDS)
    forms = {kind: check(cli, follower, (kind, "--save"), it) for kind, it in EXPECTED.items()}
    assert all(forms[kind]["screen"] for kind in EXPECTED if kind != "timeline")
    assert all(forms[kind][".html"] for kind in ("maintain", "graph"))
    assert all(forms[kind][".json"] for kind in ("maintain", "failures", "diagnostics", "handoff"))
    assert any("$x" in line for line in follower.followed)
    others = {
        "status": ("setup", "review"),
        "doctor": ("review",),
        "inquiries": ("supersede", "inquiries withdraw"),
        "inbox": ("approve", "review"),
        "background list": ("background run",),
        "evidence add-codebase-analysis --tool knip --exit-code 0": ("evidence link",),
    }
    for patch in cli.json("patch", "list", "--status", "proposed")["patches"]:
        others[f"patch show {patch['id']}"] = ("patch apply",)
    for words, expected in others.items():
        check(cli, follower, words.split(), expected)


def test_the_commands_for_an_empty_store_work(cli, follower):
    for kind in background.KINDS:
        check(cli, follower, (kind, "--save"), ())
    check(cli, follower, ("status",), ("remember",))
    check(cli, follower, ("background", "list"), ("background enqueue",))


def test_the_commands_for_a_damaged_store_work(cli, follower, home, repo):
    with open_engine(home, repo) as engine:
        remember_before_its_shape_was_known(Memory(engine), f"The bot pushes as {TOKEN}")
        lost = Memory(engine).remember("Use tabs.").record.evidence_ids[0]
        engine.store.db.rows(f"DELETE FROM evidence WHERE id = '{lost}'")
        engine.store.db.rows("DELETE FROM record_terms")
    expected = ("backup --list", "reindex", "forget mem_", "forget --matching -")
    check(cli, follower, ("diagnostics", "--save"), expected, stdin=TOKEN)
    check(cli, follower, ("doctor",), expected[:3], stdin=TOKEN)


def test_advice_that_does_not_work_on_the_items_under_it_is_noticed(cli, follower, monkeypatch):
    wrong = cli.json("write", "Always install packages with npm.")["candidate_id"]
    cli("reject", wrong, "--reason", "We always use pnpm in this repo, never npm.")
    advice = ("Rejected", "Run `pi-memory reject ID --reason TEXT`.")
    monkeypatch.setitem(failures._HEADINGS, failures.Origin.REJECTION, advice)
    with pytest.raises(AssertionError, match=f"reject {wrong}"):
        check(cli, follower, ("failures",), ())


@pytest.mark.parametrize("line", ["reject ID --reason TEXT", "restore BACKUP", "remember $HOME"])
def test_a_command_that_does_not_work_is_noticed(cli, follower, line):
    cli("remember", "Use tabs.")
    found = in_text(f"Run `pi-memory {line}`.")
    assert (
        found == in_markdown(f"- `pi-memory {line}`") == in_html(f"<code>pi-memory {line}</code>")
    )
    with pytest.raises(AssertionError):
        follower.follow(*found)
