"""What `share` writes, and what it leaves alone."""

from pi_memory.text.shared.section import END, START
from tests.support.team import ALEMBIC, PNPM, UTC


def test_only_the_teams_rules_are_written_and_the_rest_is_accounted_for(cli, repo):
    def teach(text, *flags):
        return cli.json("remember", text, *flags)["record"]["id"]

    (repo / "NOTES.md").write_text("- Always run the linter before a commit.\n")
    cli("import", "instructions", "NOTES.md", "--apply")
    cli("approve", "--all")
    teach(PNPM, "--path", "web/**", "--not-when", "the legacy app")
    teach("Answer in British English.", "--global")
    teach("Value clarity above speed.", "--layer", "L1")
    teach("Skip the changelog.", "--branch", "main")
    teach("Sign releases with the studio key.", "--profile", "studio")
    teach("The fixtures are in /home/ann/data.")
    mine = teach("I prefer tabs in Makefiles.")
    cli("contest", teach(ALEMBIC))
    cli("write", "Always wrap network calls in a retry with backoff.")
    result = cli.json("share")
    assert not (repo / "AGENTS.md").exists()
    reasons = "contested global identity imported narrow personal personal"
    assert sorted(it["reason"] for it in result["left_out"]) == reasons.split()
    assert (result["added"], result["unreviewed"]) == (1, 1)
    assert "+  - Only in: `web/**`\n+  - Not when: the legacy app\n" in result["diff"]
    assert cli.json("share", "--put-in", mine, "--apply")["rules"] == 2
    assert cli.json("share")["diff"] == ""
    assert cli.json("share", "--leave-out", mine, "--apply")["removed"] == 1
    assert (cli.json("share")["diff"], "tabs" in cli("briefing").out) == ("", True)
    everywhere = next(it["id"] for it in result["left_out"] if it["reason"] == "global")
    assert "every project" in cli("share", "--put-in", everywhere, code=1).err


def test_what_reads_as_personal(cli, memory):
    personal = [
        "The user prefers work to be delegated to subagents.",
        "Use the prefix 'ann/' for this user's branches.",
        "Ask me before a push.",
        "from now on never use lodash in this repo, you idiot",
    ]
    teams = [
        "The user table must never hold an email address.",
        "Do no I/O at import time, and keep my.cnf out of git.",
        "Errors must tell the user what to do next.",
        "Phase I of the migration is frozen.",
        "CI checks the code out under /home/runner/work.",
    ]
    memory.remember_many(personal + teams)
    cli("remember", UTC, "--path", "/home/ann/notes/**")
    assert {it["text"] for it in cli.json("share")["left_out"]} == {*personal, UTC}


def test_a_link_is_followed_within_the_repository_only(cli, repo, tmp_path, monkeypatch):
    (real := repo / "CLAUDE.md").write_text("Be kind.")
    real.chmod(0o640)
    (repo / "AGENTS.md").symlink_to("CLAUDE.md")
    (repo / "src").mkdir()
    monkeypatch.chdir(repo / "src")
    cli("remember", UTC)
    cli("share", "--apply")
    assert real.read_text().startswith("Be kind.\n\n<!--")
    assert ((repo / "AGENTS.md").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    (outside := tmp_path / "outside.md").write_text("Mine.")
    (repo / "src" / "RULES.md").symlink_to(outside)
    assert "outside the project" in cli("share", "RULES.md", "--apply", code=1).err
    assert outside.read_text() == "Mine."


def test_another_repositorys_section_is_imported_as_plain_rules(ann, cli):
    ann.teaches(PNPM)
    ann("share", "--apply")
    found = cli.json("import", "instructions", ann.file)["candidates"]
    assert [it["text"] for it in found] == ["Keep answers short.", PNPM]


def test_an_imported_line_that_is_moved_into_the_section_is_not_dropped(cli, repo):
    (file := repo / "AGENTS.md").write_text(f"- {PNPM}\n")
    cli("import", "instructions", "--apply")
    cli("approve", "--all")
    file.write_text(f"{START}\n- {PNPM}\n{END}\n")
    assert cli.json("maintain")["recommendations"] == []
    assert cli.json("inbox")["candidates"] == []


def test_pi_has_the_command(pi, cli):
    cli("remember", PNPM)
    assert f"+- {PNPM}" in str(pi.run("memory-share"))
