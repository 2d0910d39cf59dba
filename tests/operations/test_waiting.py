"""What is shown beside a candidate: the agent's words before it, and the scope that is offered."""

import pytest

from pi_memory.operations.bulk import gather
from pi_memory.operations.cases import examine
from pi_memory.operations.waiting import inbox
from pi_memory.retain.quoted import CAPTURE
from pi_memory.tools.memory import named
from pi_memory.workspace.paths import matches
from tests.support.agents import ClaudeCode

RULE = "Always use pnpm to install dependencies."
ANSWER = "I installed them with yarn. The staging host is called walrus."


@pytest.fixture
def claude(cli, repo, tmp_path):
    return ClaudeCode(cli, repo, tmp_path)


@pytest.fixture
def say_in(cli, repo, tmp_path):
    for manifest in ("package.json", "packages/api/package.json", "crates/db/Cargo.toml"):
        (repo / manifest).parent.mkdir(parents=True, exist_ok=True)
        (repo / manifest).touch()

    def say(folder, words):
        (repo / folder).mkdir(parents=True, exist_ok=True)
        (agent := ClaudeCode(cli, repo / folder, tmp_path)).hears(words)
        return agent

    return say


def test_an_answer_from_before_a_pause_is_not_shown_as_the_preceding_words(claude, cli, memory):
    claude.talks("Set it up", ANSWER)
    cli("conversation", "next-opt-out", "--thread", claude.id)
    claude.talks("Something private", "A private answer.")
    claude.talks(RULE)
    claude.talks("Always run the linter before you commit.")
    assert [it.before for it in memory.inbox()] == ["", "Done."]


def test_an_erased_answer_is_not_shown_and_nor_is_an_older_one(claude, cli, memory, engine):
    claude.talks("Hello", "An older answer.")
    claude.talks("Set it up", ANSWER)
    claude.talks(RULE)
    assert memory.inbox()[0].before == ANSWER
    turns = list(engine.store.turns.of(engine.place, claude.id))
    for turn in turns[2:4]:
        cli("sessions", "forget", turn.id, "--yes")
    assert memory.inbox()[0].before == ""


def test_the_reply_to_a_rule_is_not_taken_for_the_words_before_it(claude, memory):
    claude.talks("Set it up", ANSWER)
    claude.hears(RULE)
    # The transcript has the prompt by now, and not yet this answer.
    claude.fire("Stop", last_assistant_message="Understood.")
    assert memory.inbox()[0].before == ANSWER


def test_a_purge_reaches_the_preceding_words(claude, memory):
    claude.talks("Set it up", ANSWER)
    claude.talks(RULE)
    memory.forget(memory.remember("The staging host is called walrus.").record.id, purge=True)
    [candidate] = memory.inbox()
    assert "walrus" not in candidate.before


def test_a_point_that_was_made_in_other_words_is_counted_and_shown_together(say_in, memory, engine):
    said = (
        "Always run the linter before you open a pull request.",
        "Always make sure that `make verify` passes before creating a PR.",
        "Always run the benchmarks before you open a pull request.",
        "When creating a PR, always run `make verify` and, if it passes, add a changeset.",
    )
    for words in said:
        say_in(".", words)
    first, second, *rest = memory.inbox()
    assert [(it.text, it.times_said) for it in (first, second, *rest)] == [
        (said[1], 2),
        (said[3], 2),
        (said[0], 1),
        (said[2], 1),
    ]
    assert [it.id for it in first.siblings] == [second.id]
    memory.approve(first.id)
    case = examine(engine, inbox(engine)[0])
    assert (case.subject.id, case.times_said, case.twin.text) == (second.id, 2, first.text)


def test_the_scope_that_is_offered(say_in, memory, engine):
    for folder, words, offered in [
        ("packages/api/src/routes", "Always use Vitest in this package.", "packages/api/**"),
        ("packages/api/src", "Always use named exports in this folder.", "packages/api/src/**"),
        ("crates/db/src", "Never use unwrap in this crate.", "crates/db/**"),
        ("services/billing/src", "Always log as JSON in this service.", "services/billing/**"),
        ("src/auth", "Never log tokens in this module.", "src/auth/**"),
        ("packages/api", "Always use Vitest in here.", "packages/api/**"),
        ("packages/api", "Always use Vitest here.", None),
        ("packages/api", "Always use Vitest in this package and in all other packages.", None),
        ("packages/api", "Never use this package for dates, always use dayjs.", None),
        ("src/auth", "Always use Vitest in this app.", None),
        (".", "Always use Vitest in this package.", None),
    ]:
        say_in(folder, words)
        [candidate] = memory.inbox()
        assert candidate.offered_paths == ((offered,) if offered else ()), (folder, words)
        assert (candidate.scope.paths, candidate.times_said) == ((), 1)
        with engine.write():
            engine.store.candidates.remove([candidate.id])


def test_a_folders_name_is_not_read_as_a_pattern(say_in, memory):
    say_in("app/[slug]", "Always use server components in this folder.")
    offered = memory.inbox()[0].offered_paths
    assert matches(offered, ["app/[slug]/page.tsx"])
    assert not matches(offered, ["app/s/page.tsx"])


def test_the_offer_outlives_the_agents_rewording(say_in, memory, engine):
    words = "Always use Vitest in this package."
    at_root = engine.at(thread=say_in("packages/api", words).id)
    written = {"content": "Tests of the API use Vitest.", "target": "long_term", "quote": words}
    named(at_root, "memory_write").call(at_root, written)
    [candidate] = memory.inbox()
    assert candidate.source != CAPTURE
    assert candidate.offered_paths == ("packages/api/**",)


def test_a_rule_for_one_package_does_not_replace_the_projects(say_in, memory, engine):
    wide = memory.remember("Always use Jest for tests.").record
    words = "Always use Vitest for tests in this package."
    here = engine.at(thread=say_in("packages/api", words).id)
    written = {"content": words, "target": "long_term", "quote": words, "replaces": wide.id}
    named(here, "memory_write").call(here, written)
    [candidate] = memory.inbox()
    assert candidate.replaces == wide.id
    memory.approve(candidate.id, narrow=True)
    assert memory.get(wide.id).is_current


def test_no_bulk_approval_decides_the_scope_unasked(say_in, engine):
    say_in("packages/api", "Always use Vitest in this package.")
    say_in("packages/api", "Always run the linter before you commit.")
    ops = gather(engine, inbox(engine), marked=False).ops
    assert [op.record.text for op in ops] == ["Always run the linter before you commit."]
