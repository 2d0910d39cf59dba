"""Banks that keep no document text. These also run against the real server."""

import pytest

from tests.support.hindsight.machines import OTHER, RULE, erase, pi_session, say, talk

NOTE = f"From the review.\n{RULE}"


@pytest.fixture
def verbatim(laptop, server):
    """Its facts are the text, cut into chunks."""
    server.configure(laptop.bank, store_document_text=False)
    laptop.set("retain.enabled", True)
    return laptop


@pytest.fixture
def extracting(verbatim, server):
    """Its facts are a model's work."""
    server.configure(verbatim.bank, retain_extraction_mode="concise")
    return verbatim


def held(server, machine):
    return "\n".join(server.facts(machine.bank))


def in_doubt(machine):
    return [it["document_id"] for it in machine.json("hindsight", "unreadable")["documents"]]


def purge(machine):
    return machine("forget", machine.remember(RULE), "--purge", "--yes").err


def import_session(machine, tmp_path, *said):
    path = str(pi_session(tmp_path / "s.jsonl", *said, cwd=machine.repo))
    machine("import", "transcript", path, "--apply")
    machine("hindsight", "import-file", path)


def test_init_and_status_read_the_setting(laptop, server):
    assert laptop.json("hindsight", "status")["textless_banks"] == []
    server.configure(laptop.bank, store_document_text=False)
    assert "keeps no document text" in laptop("hindsight", "init").out
    assert laptop.json("hindsight", "status")["textless_banks"] == [laptop.bank]
    server.configure(laptop.bank, store_document_text=True)
    assert laptop.json("hindsight", "status")["textless_banks"] == []


@pytest.mark.parametrize("filler", ["", "Some more words. " * 400, "A list\nof things\n\n" * 400])
def test_a_purge_rewrites_a_text_that_its_facts_spell_out(verbatim, server, filler):
    verbatim.tool("retain", content=filler + NOTE)
    verbatim.tool("retain", content=OTHER)
    verbatim.flush()

    assert "Hindsight" not in purge(verbatim)
    assert verbatim.flush()["ok"]
    facts = held(server, verbatim)
    assert "ferrule" not in facts
    assert "From the review." in facts
    assert OTHER in facts


def test_a_purge_that_cannot_be_checked_is_unfinished_until_the_person_deletes(extracting, server):
    quoting = extracting.tool("retain", content=NOTE)["documentId"]
    unrelated = extracting.tool("retain", content=OTHER)["documentId"]
    extracting.flush()

    assert "hindsight unreadable" in purge(extracting)
    assert "ferrule" not in held(server, extracting)
    assert OTHER in held(server, extracting)
    for _ in range(2):
        assert extracting.flush(code=1)["queue"]["unchecked"] == 2
    assert set(in_doubt(extracting)) == {quoting, unrelated}
    shown = extracting("hindsight", "tool", "list_memories", f"documentId={unrelated}").out
    assert "Invoices" in shown
    assert "From the review" not in shown

    assert unrelated in extracting.error("hindsight", "unreadable", "--delete")
    assert "not among" in extracting.error("hindsight", "unreadable", "other", "--delete", "--yes")
    extracting("hindsight", "unreadable", quoting, "--delete", "--yes")
    assert list(server.texts(extracting.bank)) == in_doubt(extracting) == [unrelated]

    # Sent again after the purge, it is known to be clean.
    extracting.tool("retain", content=OTHER)
    assert extracting.flush()["ok"]


@pytest.mark.parametrize("speak", [talk, say])
def test_a_conversation_arrives_whole_without_appends(verbatim, server, speak):
    speak(verbatim, "yes", RULE)
    speak(verbatim, "yes")
    assert verbatim.flush()["retained"] == 3
    assert len(server.texts(verbatim.bank)) == 3
    assert RULE in held(server, verbatim)


def test_a_purge_of_a_retained_conversation_needs_no_facts(extracting, server):
    talk(extracting, f"No. {RULE} Thanks for the lunch.", RULE, OTHER)
    extracting.flush()

    assert "Hindsight" not in purge(extracting)
    assert extracting.flush()["ok"]
    facts = held(server, extracting)
    assert "ferrule" not in facts
    assert "Thanks for the lunch" in facts
    assert "Invoices are rounded" in facts


def test_an_erased_turns_document_is_deleted(extracting, server):
    talk(extracting, OTHER, RULE)
    extracting.flush()

    assert erase(extracting, "talk", 1) == []
    assert len(server.texts(extracting.bank)) == 1
    assert "ferrule" not in held(server, extracting)


def test_an_erased_turn_leaves_an_import_that_its_facts_spell_out(verbatim, server, tmp_path):
    long = ("assistant", "Voilà, one more line. " * 300)
    import_session(verbatim, tmp_path, ("user", RULE), long, ("user", OTHER))

    assert erase(verbatim, "s1", 0) == []
    assert "ferrule" not in held(server, verbatim)
    assert OTHER in held(server, verbatim)


def test_an_erasure_that_cannot_be_exact_is_left_to_the_person(extracting, server, tmp_path):
    import_session(extracting, tmp_path, ("user", RULE), ("user", OTHER))

    assert "hindsight unreadable" in erase(extracting, "s1", 0)[0]
    assert list(server.texts(extracting.bank)) == in_doubt(extracting)
    extracting.flush(code=1)
    extracting("hindsight", "unreadable", "--delete", "--yes")
    assert server.texts(extracting.bank) == {}
    assert extracting.flush()["ok"]


def test_pull_reads_a_record_that_its_facts_spell_out(verbatim, desktop):
    verbatim.remember(RULE)
    verbatim.flush()
    desktop("approve", *desktop.pull()["candidate_ids"])
    assert desktop.records() == [RULE]


def test_pull_fails_on_a_record_it_cannot_read_with_a_step_that_works(extracting, desktop, server):
    extracting.remember(RULE)
    extracting.flush()
    assert extracting.pull()["unchanged"] == 1
    assert "sync --resend" in desktop("hindsight", "pull", code=1).out

    server.configure(extracting.bank, store_document_text=True)
    extracting("hindsight", "sync", "--resend")
    assert len(desktop.pull()["candidate_ids"]) == 1


def test_forgetting_a_conversation_puts_no_other_document_in_doubt(extracting, server):
    note = extracting.tool("retain", content=NOTE)["documentId"]
    talk(extracting, RULE, OTHER)
    extracting.flush()

    assert "Hindsight" not in extracting("sessions", "forget", "talk", "--yes").err
    assert list(server.texts(extracting.bank)) == [note]
    assert extracting.flush()["ok"]
