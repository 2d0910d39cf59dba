import pytest

from pi_memory.exchange.instructions.importer import import_instructions
from pi_memory.govern.patches.audit import audit
from pi_memory.model.errors import BadInput, NotFound, TooLarge
from pi_memory.operations.inbox import approve, reject
from pi_memory.recall.instructions.reader import FILE_BYTES
from tests.support.saving import however_saved, made_up_key, put, stored_bytes

RULES = "# Shop\n\n## Packages\n\n- Install packages with pnpm.\n- 日時は協定世界時で保存する。\n"


def offered(engine, path):
    result = import_instructions(engine, path, apply=False)
    return [(it.text, it.paths) for it in result.candidates], result.problems


def approve_all(engine):
    approve(engine, engine.store.candidates.pending(engine.place), by="test")
    return engine.store.records.all()


def test_a_dry_run_is_the_default_and_a_second_run_adds_nothing(cli, repo):
    put(repo, "AGENTS.md", RULES + "- install packages with PNPM\n")
    counts = ("dry_run", "found", "added", "known")
    runs = [cli.json("import", "instructions", *flag) for flag in ([], ["--apply"], ["--apply"])]
    assert [[run[name] for name in counts] for run in runs] == [
        [True, 3, 2, 1],
        [False, 3, 2, 1],
        [False, 3, 0, 3],
    ]
    assert "Would add 0 candidates from 1 file, 3 known." in cli("import", "instructions").out


def test_a_candidate_has_its_heading_its_line_and_the_trust_of_a_repository(engine, memory, repo):
    import_instructions(engine, put(repo, "AGENTS.md", RULES), apply=True)
    candidate = engine.store.candidates.all()[0]
    evidence = engine.store.evidence.find(candidate.evidence_ids[0])
    assert (candidate.text, candidate.heading) == ("Install packages with pnpm.", "Packages")
    assert candidate.trust_class == evidence.trust_class == "repository_text"
    assert (evidence.source, evidence.cites[0].line) == ("AGENTS.md:5", 5)
    assert not memory.context("install packages with pnpm").text
    approve_all(engine)
    assert "pnpm" in memory.context("install packages with pnpm").text
    assert audit(engine) == []


def test_what_was_approved_rejected_or_purged_is_not_offered_again(engine, memory, repo):
    path = put(repo, "AGENTS.md", RULES + "- Deploy only from the release branch.\n")
    import_instructions(engine, path, apply=True)
    reject(engine, engine.store.candidates.all()[:1], by="test")
    memory.forget(approve_all(engine)[1].id, purge=True)
    again = import_instructions(engine, path, apply=True)
    assert (again.added, again.known, again.refused) == (0, 2, 1)
    assert again.problems == ["AGENTS.md:7: You asked to forget this rule, so it stays out."]


@pytest.mark.parametrize(("name", "recalled"), [("AGENTS.md", False), ("CLAUDE.local.md", True)])
def test_a_rule_goes_with_its_file_unless_git_ignores_that(engine, memory, repo, name, recalled):
    put(repo, ".gitignore", "CLAUDE.local.md\n")
    import_instructions(engine, path := put(repo, name, RULES), apply=True)
    approve_all(engine)
    path.unlink()
    assert ("pnpm" in memory.context("install packages with pnpm").text) is recalled


def test_a_rule_with_a_secret_is_refused_by_line_and_the_rest_go_in(cli, repo, home):
    put(repo, "AGENTS.md", f"{RULES}- Push with {made_up_key()}.\n")
    ran = cli("import", "instructions", "--apply")
    assert "AGENTS.md:7: This holds what looks like a secret" in ran.out
    assert "Added 2 candidates" in ran.out

    assert made_up_key().encode() not in stored_bytes(home) + (ran.out + ran.err).encode()


def test_globs_and_folders_become_path_scope(engine, repo):
    put(repo, "AGENTS.md", "Use tabs.")
    put(repo, "web/CLAUDE.md", "Use hooks.")
    put(repo, "web/.cursor/rules/css.mdc", "---\nglobs: *.css\nbad: a: [\n---\nUse rem units.")
    put(repo, "node_modules/pad/AGENTS.md", "Use spaces.")
    assert offered(engine, repo)[0] == [
        ("Use tabs.", ()),
        ("Use hooks.", ("web/**",)),
        ("Use rem units.", ("web/**/*.css",)),
    ]


@however_saved
def test_a_file_gives_the_same_rules_however_it_was_saved(engine, repo, save):
    (repo / "a.mdc").write_bytes(save(f"---\nglobs: *.ts\n---\n{RULES}"))
    assert offered(engine, repo) == (
        [("Install packages with pnpm.", ("*.ts",)), ("日時は協定世界時で保存する。", ("*.ts",))],
        [],
    )


def test_includes_and_links_are_followed_once(engine, repo):
    put(repo, "AGENTS.md", "Use tabs.\n\n@docs/git.md\n")
    put(repo, "docs/git.md", "Never force push.\n\n@../AGENTS.md\n")
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    put(repo, "GEMINI.md", "AGENTS.md")
    result = import_instructions(engine, repo, apply=False)
    assert [(it.file, it.text) for it in result.candidates] == [
        ("AGENTS.md", "Use tabs."),
        ("docs/git.md", "Never force push."),
    ]
    assert (result.found, result.problems) == (2, [])


def test_a_repository_cannot_reach_a_file_outside_itself(engine, repo, tmp_path):
    put(tmp_path, "private.md", "Keep the diary private.")
    put(repo, "AGENTS.md", "@../private.md\n\n@missing.md\n")
    (repo / "CLAUDE.md").symlink_to(tmp_path / "private.md")
    (repo / "GEMINI.md").symlink_to("GEMINI.md")
    found, problems = offered(engine, repo)
    assert found == []
    assert [problem.split(". ")[0] for problem in problems] == [
        "CLAUDE.md leads outside the repository",
        "GEMINI.md leads to no file",
        "AGENTS.md:1: @private.md leads outside the repository",
        "AGENTS.md:3: @missing.md leads to no file",
    ]


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (b"x" * (FILE_BYTES + 1), TooLarge, "over the limit of 2,000,000 bytes"),
        ("Fine.\nCafé.".encode("cp1252"), BadInput, "not UTF-8 or UTF-16 at line 2"),
        (b"PK\3\4\0\0", BadInput, "NUL byte"),
        (None, NotFound, "no file or folder"),
    ],
    ids=["large", "cp1252", "binary", "missing"],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(engine, repo, data, error, cause):
    if data:
        (repo / "rules.md").write_bytes(data)
    with pytest.raises(error, match=cause):
        import_instructions(engine, repo / "rules.md", apply=True)


@pytest.mark.parametrize(
    ("sample", "question", "answer"),
    [
        ("ghostty-org-ghostty-AGENTS.md.txt", "how do I format Swift code?", "swiftlint"),
        ("ant-design-ant-design-testing.mdc.txt", "测试覆盖率要多少", "100%"),
        ("kufu-smarthr-ui-CLAUDE.md.txt", "ビルドするには？", "pnpm ui build"),
    ],
)
def test_real_files_answer_questions_once_approved(
    engine, memory, shared_data, sample, question, answer
):
    result = import_instructions(engine, shared_data / "instructions" / sample, apply=True)
    assert (result.refused, result.problems) == (0, [])
    approve_all(engine)
    assert any(answer in hit.text for hit in memory.search(question, limit=3))


def test_a_list_that_was_copied_from_a_web_page_is_still_a_list(cli, repo):
    rules = ["Run the linter before every commit.", "Store timestamps in UTC."]
    (repo / "AGENTS.md").write_text("".join(f"-\xa0{rule}\n" for rule in rules), encoding="utf-8")
    assert [it["text"] for it in cli.json("import", "instructions")["candidates"]] == rules


RULE = "- Install packages with pnpm.\n"


def headed(*lines):
    return "\n".join(("---", *lines, "---", RULE))


@pytest.mark.parametrize(
    ("name", "text", "paths"),
    [
        (".cursor/rules/a.mdc", headed("alwaysApply: True", "globs: src/**"), ()),
        (".cursor/rules/a.mdc", headed("alwaysApply: false", "globs: **/*"), ()),
        (".cursor/rules/a.mdc", headed("alwaysApply: false", "description: Packages"), ()),
        (".windsurf/rules/a.md", headed("trigger: glob", "globs: src/**"), ("src/**",)),
        (".windsurf/rules/a.md", headed("trigger: always_on", "globs: src/**"), ()),
        ("web/.windsurf/rules/a.md", RULE, ("web/**",)),
        (".clinerules", RULE, ()),
        (".clinerules/01-style.txt", RULE, ()),
        (".clinerules/web/a.md", headed("paths:", "  - src/**"), ("src/**",)),
        (".github/instructions/a.instructions.md", headed("excludeAgent: code-review"), ()),
    ],
)
def test_each_hosts_rule_files_keep_their_meaning(engine, memory, repo, name, text, paths):
    put(repo, name, text)
    put(repo, "api/.clinerules/workflows/release.md", "- Always tag the release first.\n")
    assert offered(engine, repo) == ([("Install packages with pnpm.", paths)], [])
    import_instructions(engine, repo, apply=True)
    approve_all(engine)
    assert "pnpm" in memory.context("install packages with pnpm in src/a.ts and web/a.ts").text


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        (".cursor/rules/a.mdc", headed("description:", "globs:", "alwaysApply: false"), "mentions"),
        (".windsurf/rules/a.md", headed("trigger: manual", "globs: src/**"), "mentions"),
        ("a.instructions.md", headed('excludeAgent: "coding-agent"'), "excludeAgent"),
        ("a.instructions.md", headed("excludeAgent:", "  - cloud-agent"), "excludeAgent"),
        (".clinerules/a.md", headed("paths: []"), "switched off"),
        ("web/AGENTS.md", RULE, "replaced by the AGENTS.override.md"),
    ],
)
def test_a_file_that_its_host_leaves_out_comes_only_by_name(engine, repo, name, text, reason):
    path = put(repo, name, text)
    put(repo, "web/AGENTS.override.md", "- Install packages with yarn.\n")
    rules, (problem,) = offered(engine, repo)
    assert rules == [("Install packages with yarn.", ("web/**",))]
    assert (problem.startswith(name), reason in problem) == (True, True)
    assert [text for text, _ in offered(engine, path)[0]] == ["Install packages with pnpm."]
