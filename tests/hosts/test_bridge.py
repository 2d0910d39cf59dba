"""The bridge and pi's dialogs, without pi. tests/integration/hosts has the real one."""

import json

import pytest

from pi_memory.model.errors import BadInput
from tests.support.agents import BRITISH, CORRECTION, MIGRATIONS, PNPM

NPM = "Always use npm to install dependencies in this repo."
NEVER_NPM = "Never use npm to install dependencies in this repo."


def texts(cli):
    return [it["text"] for it in cli.json("list")["records"]]


def test_events_that_are_sent_again_are_not_captured_again_nor_end_an_opt_out(pi, said, inbox):
    pi.run("memory-next-opt-out")
    events = [pi.event("prompt", CORRECTION), pi.event("steer", "And hurry")]
    events += [pi.event("answer", "Yes."), pi.event("idle"), pi.event("prompt", "Next")]
    for sent in (events[:1], events[:3], events, events):
        pi.bridge.on_hear(sent)
    assert (said("talk"), inbox()) == (["Next"], [])


def test_a_block_changes_only_to_drop_what_no_longer_stands(pi, memory, cli):
    memory.remember(BRITISH, pin=True)
    record = memory.remember(MIGRATIONS).record
    sent = {
        "key": "a",
        "sent": pi.recall({"key": "a", "prompt": "Write a database migration"})["a"],
    }
    memory.remember(PNPM)
    assert pi.recall(sent) == {}

    cli("deprecate", record.id)
    pruned = pi.recall(sent)["a"]["text"]
    assert (BRITISH in pruned, MIGRATIONS in pruned) == (True, False)
    pi.run("memory-mode ignored")
    assert {
        key: it["text"] for key, it in pi.recall(sent, {"key": "b", "prompt": "Hello"}).items()
    } == {"a": ""}


@pytest.mark.parametrize("ending", ["reject {id}", "forget --matching pnpm --purge --yes"])
def test_an_unreviewed_line_goes_with_its_candidate(pi, cli, ending):
    pi.say(CORRECTION)
    assert pi.recall({"key": "a", "prompt": CORRECTION})["a"]["ids"] == []
    sent = pi.recall({"key": "b", "calls": [{"command": "npm install"}]})["b"]
    cli(*ending.format(id=sent["ids"][0]).split())
    assert pi.recall({"key": "b", "sent": sent})["b"]["text"] == ""


def test_the_inbox_is_walked_until_the_dialog_is_closed(pi, memory, cli, inbox):
    for text in (PNPM, MIGRATIONS, "Never commit the generated client.", "Always squash merges."):
        memory.write(text)
    secret = "The token is ghp_" + "a1B2c3D4e5F6" * 3
    reworded = "Use pnpm 9 to install dependencies."
    edits = ("Edit", secret, "Edit", reworded, "Make it global")
    pi.run("memory-inbox", *edits, "Approve", "Reject", "Skip", None)
    assert "looks like a secret" in pi.asked[2]["title"]
    (record,) = cli.json("list")["records"]
    assert (record["text"], record["scope"]["project"]) == (reworded, None)
    assert len(inbox()) == 2
    assert ("status", {"text": "memory: 2 candidates to review"}) in pi.told


def test_a_conflicting_candidate_can_take_the_records_place(pi, memory, cli):
    old = memory.remember(NPM).record
    memory.write(NEVER_NPM)
    pi.run("memory-inbox", f"Approve in place of {old.id}")
    assert f"may contradict {old.id}: {NPM}" in pi.asked[0]["title"]
    assert texts(cli) == [NEVER_NPM]


def test_a_conflict_between_records_is_settled_in_review(pi, memory, cli):
    memory.remember(NPM)
    new = memory.remember(NEVER_NPM).record
    pi.run("memory-review", f"Keep {new.id}")
    assert texts(cli) == [NEVER_NPM]


def test_a_patch_is_shown_before_it_is_applied_in_whole_or_in_part(pi, memory, cli):
    memory.write(PNPM)
    memory.write(MIGRATIONS)
    pi.run("curate-memory", "Decide one by one", "Skip", "Apply")
    assert texts(cli) == [MIGRATIONS]
    patch = cli.json("patch", "list")["patches"][0]["id"]
    assert "Applied 1 op" in pi.run(f"apply-memory-patch {patch}", "Apply")
    assert (PNPM in pi.asked[-1]["title"], MIGRATIONS in pi.asked[-1]["title"]) == (True, False)
    assert patch in pi.run("memory-patches")


def test_without_dialogs_review_only_lists(pi, memory, cli):
    memory.write(PNPM)
    assert PNPM in pi.run("memory-review", dialogs=False)
    assert texts(cli) == []


def test_consolidation_reads_nothing_that_was_skipped_and_survives_a_bad_answer(pi, inbox):
    pi.say("How do we change the schema?")
    pi.run("memory-retain off")
    pi.say("The walrus is private")
    with pytest.raises(BadInput, match="did not answer with a list"):
        pi.run("consolidate-memory", "Sorry, no.")
    found = {"text": MIGRATIONS, "quote": "change the schema"}
    answer = f"Here: {json.dumps([found, 7, '', found])} Enjoy [1]."
    assert "1 new candidate" in pi.run("consolidate-memory", answer)
    assert ("schema" in pi.asked[1]["text"], "walrus" in pi.asked[1]["text"]) == (True, False)
    assert inbox() == [MIGRATIONS]


def test_compaction_asks_the_model_only_if_the_user_turned_that_on(pi):
    pi.say("How do we change the schema?")
    pi.bridge.on_compact()
    assert pi.asked == []
