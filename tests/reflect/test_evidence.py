import json

import pytest

from pi_memory.model.limits import EXCERPT_CHARS
from tests.support.stores import TOKEN


@pytest.fixture
def add(cli):
    def added(*words, **options):
        return cli.json("evidence", "add-codebase-analysis", *words, **options)["evidence"][0]

    return added


def eslint(*files):
    message = {"severity": 2, "message": f"Do not use {TOKEN} here.", "line": 1}
    return json.dumps([{"filePath": str(file), "messages": [message]} for file in files])


def test_a_described_run_is_kept_once_and_makes_no_candidate(cli, add, commit):
    commit({"src/cart.ts": "function total() {}\n"})
    words = ("--tool", "tsc", "--command", "tsc --noEmit", "--exit-code", "0", "--summary", "Clean")
    evidence = add(*words, "--file", "src/cart.ts", "--symbol", "total")
    assert (evidence["polarity"], evidence["analysis"]["kind"]) == ("supports", "typecheck")
    assert [(it["path"], it["symbol"]) for it in evidence["cites"]] == [("src/cart.ts", "total")]
    assert add(*words, "--file", "src/cart.ts", "--symbol", "total") == evidence
    assert cli.json("evidence")["evidence"] == [evidence]
    assert "tsc --noEmit" in cli("evidence", "show", evidence["id"][:8]).out
    assert cli.json("inbox")["candidates"] == []


def test_it_needs_output_or_a_tool(cli):
    cli("evidence", "add-codebase-analysis", code=2)
    assert "no file" in cli("evidence", "add-codebase-analysis", "nothing.xml", code=1).err


def test_only_the_projects_own_files_are_cited(add, repo, commit, tmp_path, monkeypatch):
    commit({"web/a.js": "a", "web/b.js": "b"})
    (tmp_path / "outside.js").write_text("c")
    monkeypatch.chdir(repo / "web")
    output = eslint(repo / "web/a.js", ".\\b.js", tmp_path / "outside.js", "../../outside.js")
    assert [it["path"] for it in add("-", stdin=output)["cites"]] == ["web/a.js", "web/b.js"]


def test_a_long_run_is_bounded_and_redacted(add, home):
    excerpt = add("-", stdin=eslint(*(f"src/{n}.js" for n in range(2000))))["excerpt"]
    assert excerpt.startswith("eslint: 2,000 errors")
    assert len(excerpt) <= EXCERPT_CHARS
    assert excerpt.endswith(f"And {2002 - len(excerpt.splitlines()):,} more.")
    assert not any(TOKEN.encode() in it.read_bytes() for it in home.glob("memory.db*"))


def test_a_link_makes_a_candidate_that_rests_on_the_evidence(cli, engine, add):
    evidence = add("--tool", "tsc", "--exit-code", "0")
    text = "Always run tsc before you commit."
    receipt = cli.json("evidence", "link", evidence["id"], "--statement", text, "--confidence", "1")
    candidate = engine.store.candidates.find(receipt["candidate_id"])
    assert (candidate.text, candidate.evidence_ids) == (text, (evidence["id"],))
    assert (candidate.verification, candidate.confidence) == ("review_required", 0.72)
    assert cli.json("evidence", "show", evidence["id"])["candidate_ids"] == [candidate.id]


def test_a_link_does_not_inherit_a_users_trust(cli, engine, memory):
    (evidence_id,) = memory.remember("Always run the tests.").record.evidence_ids
    receipt = cli.json("evidence", "link", evidence_id, "Always run the tests in a container.")
    assert engine.store.candidates.find(receipt["candidate_id"]).trust_class == "agent_inference"


def test_force_review_overrules_worth_but_not_secrets_or_tombstones(cli, memory, add):
    def linked(text, *flags):
        return cli.json("evidence", "link", evidence["id"], text, *flags)["candidate_id"]

    evidence = add("--tool", "tsc")
    memory.forget(memory.remember("Always use tabs.").record.id)
    assert linked("ok thanks") is None
    assert linked("ok thanks", "--force-review")
    assert linked(f"Always push as {TOKEN}", "--force-review") is None
    assert linked("Always use tabs.", "--force-review") is None


def test_deleted_evidence_loses_its_excerpt_and_supports_nothing(cli, memory):
    (evidence_id,) = memory.remember("Indent with tabs.").record.evidence_ids
    assert "leave out 1 record" in cli("evidence", "delete", evidence_id, code=1).err
    assert len(memory.search("indent with tabs")) == 1
    assert cli.json("evidence", "delete", evidence_id, "--yes")["evidence"]["excerpt"] == ""
    assert memory.search("indent with tabs") == []
    assert "was deleted" in cli("evidence", "link", evidence_id, "Always use tabs.", code=1).err
