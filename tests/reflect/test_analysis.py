"""The formats of tool output."""

import json

import pytest

from pi_memory.exchange.analysis.formats import read_runs
from pi_memory.exchange.analysis.run import MOST_BYTES, MOST_DEPTH
from pi_memory.model.errors import BadInput, TooLarge

TSC = """src/cart.ts(2,9): error TS2322: Type 'string' is not assignable to type 'number'.
app/(shop)/page.tsx(3,17): error TS2345: Argument of type 'A' is not assignable.
  Property 'id' is missing in type 'A'.
"""
TSC_PRETTY = """\x1b[96msrc/cart.ts\x1b[0m:\x1b[93m2\x1b[0m:\x1b[93m9\x1b[0m - \x1b[91merror\x1b[0m\
\x1b[90m TS2322: \x1b[0mType 'string' is not assignable to type 'number'.

\x1b[7m2\x1b[0m   const label: number = "error TS1000: quoted";

app/(shop)/page.tsx:3:17 - error TS2345: Argument of type 'A' is not assignable.

Found 2 errors in 2 files.
"""
ESLINT = [
    {"filePath": "src/ok.js", "messages": []},
    {
        "filePath": "src/tax.js",
        "messages": [
            {"ruleId": "eqeqeq", "severity": 1, "message": "Expected '==='.", "line": 2},
            {"ruleId": None, "fatal": True, "severity": 2, "message": "Parsing error: café"},
        ],
    },
]
JUNIT = """<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="pytest"><testsuite name="inner">
<testcase classname="tests.cart" name="adds" file="tests/cart.py" line="4">
  <failure message="assert 1 == 2&#10;more">long traceback</failure><error message="teardown"/>
</testcase>
<testcase classname="src/tax.test.ts" name="rounds"><error><![CDATA[
Timed out <café>]]></error></testcase>
<testcase name="passes"><system-out>error</system-out></testcase>
<testcase name="skipped"><skipped/></testcase>
</testsuite></testsuite></testsuites>
"""


def place(**location):
    return [{"physicalLocation": {"artifactLocation": location, "region": {"startLine": 7}}}]


SARIF = {
    "version": "2.1.0",
    "runs": [
        {
            "tool": {
                "driver": {
                    "name": "Scanner",
                    "rules": [
                        {
                            "id": "sql",
                            "defaultConfiguration": {"level": "error"},
                            "messageStrings": {"m": {"text": "{0} reaches a query."}},
                        }
                    ],
                }
            },
            "artifacts": [{"location": {"uri": "src/db.py"}}],
            "results": [
                {
                    "ruleIndex": 0,
                    "message": {"id": "m", "arguments": ["name"]},
                    "locations": place(index=0),
                },
                {
                    "ruleId": "style",
                    "message": {"text": "Long line."},
                    "locations": place(uri="file:///C:/my%20app/a.py"),
                },
                {
                    "message": {"text": "x"},
                    "level": "error",
                    "suppressions": [{"kind": "inSource"}],
                },
                {"message": {"text": "x"}, "kind": "pass"},
                {"message": {"text": "x"}, "level": "error", "baselineState": "absent"},
            ],
        }
    ],
}
TSC_SAYS = [
    "tsc: 2 errors and 0 warnings.",
    "src/cart.ts:2 error TS2322: Type 'string' is not assignable to type 'number'.",
    "app/(shop)/page.tsx:3 error TS2345: Argument of type 'A' is not assignable.",
]
ESLINT_SAYS = [
    "eslint: 1 error and 1 warning.",
    "src/tax.js error: Parsing error: café",
    "src/tax.js:2 warning eqeqeq: Expected '==='.",
]
SAMPLES = {
    "tsc": (TSC, TSC_SAYS),
    "tsc pretty": (TSC_PRETTY, TSC_SAYS),
    "eslint": (json.dumps(ESLINT, ensure_ascii=False), ESLINT_SAYS),
    "eslint with metadata": (json.dumps({"results": ESLINT, "metadata": {}}), ESLINT_SAYS),
    "junit": (
        JUNIT,
        [
            "pytest: 2 of 3 tests failed.",
            "tests/cart.py:4 error tests.cart.adds: assert 1 == 2",
            "src/tax.test.ts error rounds: Timed out <café>",
        ],
    ),
    "sarif": (
        json.dumps(SARIF, indent=2),
        [
            "Scanner: 1 error and 1 warning.",
            "src/db.py:7 error sql: name reaches a query.",
            "C:/my app/a.py:7 warning style: Long line.",
        ],
    ),
}
SAVINGS = {
    "plain": str.encode,
    "from PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "through npm": lambda text: f"\ufeff\n> shop@1.0.0 check\n> check .\n\n{text}\n\n".encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_each_format_is_read_however_it_was_saved(cli, repo, sample, saving):
    text, said = SAMPLES[sample]
    (repo / "output").write_bytes(SAVINGS[saving](text))
    (evidence,) = cli.json("evidence", "add-codebase-analysis", "output")["evidence"]
    assert evidence["excerpt"].split("\n") == said
    assert (evidence["source_kind"], evidence["polarity"]) == ("codebase_analysis", "qualifies")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "tsc"),
        ("> shop@1.0.0 check\n> tsc\n", "tsc"),
        (f"{TSC}File change detected. Starting incremental compilation...\nFound 0 errors.", None),
        ("[]", None),
        ('<testsuite><testcase name="a"/></testsuite>', None),
        ('{"runs": [{"tool": {"driver": {"name": "x"}}, "results": []}]}', None),
    ],
)
def test_a_clean_run_is_a_pass(text, expected):
    assert [run.problems for run in read_runs(text, "f", expected)] == [()]


@pytest.mark.parametrize(
    "text",
    [
        "error TS5058: The specified path does not exist.",
        "web:check: src/a.ts（1,1）:\u00a0error\u00a0TS1005: ';' expected.",
        '{"runs": [{"tool": {"driver": {"name": "x"}}}]}',
        "<testsuite><error>No module named shop</error></testsuite>",
        '<testsuite tests="0" errors="1"/>',
        '<testsuites><testsuite failures="2"/><testsuite><testcase/></testsuite></testsuites>',
        '<testsuite name="pytest" tests="0"/>',
    ],
)
def test_a_run_that_broke_in_an_unusual_way_is_no_pass(text):
    assert [run.failed for run in read_runs(text, "f")] == [True]


@pytest.mark.parametrize(
    ("text", "expected", "cause"),
    [
        ("", None, "is empty"),
        ("All good!", None, "is not tsc output, JUnit XML, SARIF, or the JSON of"),
        ("sh: tsc: command not found", "tsc", "not the output of a clean run"),
        ('\n\n[{"filePath": "a", "messages": [', None, "not valid JSON.*line 3"),
        ('{"name": "shop"}', None, "not SARIF, or the JSON of ESLint"),
        ("[]\n[]", None, "more than one JSON document"),
        ('{"runs": []}', None, "holds no run"),
        (json.dumps(SARIF).replace('"error"', '"fatal"'), None, "not SARIF 2.1.*fatal"),
        ("[]", "sarif", "not SARIF 2.1"),
        ("\n<testsuite>\n<testcase></testsuite>", None, "not valid XML.*line 3"),
        ("<html></html>", None, "no <testsuites>"),
        ('<!DOCTYPE t [<!ENTITY a "aa">]><testsuite>&a;</testsuite>', None, "entities"),
    ],
)
def test_other_input_is_refused_with_its_cause(text, expected, cause):
    with pytest.raises(BadInput, match=cause):
        read_runs(text, "f", expected)


@pytest.mark.parametrize("opening", ["[", '{"a":', "<testsuite>"])
def test_nesting_has_a_limit(opening):
    with pytest.raises(TooLarge, match=f"more than {MOST_DEPTH} deep"):
        read_runs(opening * 100_000, "f")


def test_a_suite_that_only_counts_its_error_is_one_error():
    text = '<testsuites errors="1"><testsuite name="db" errors="1"/></testsuites>'
    (run,) = read_runs(text, "f")
    assert (run.tally(), str(*run.problems)) == (
        "no test ran; 1 error outside the tests.",
        'error db: The suite reports errors="1", and no details.',
    )


@pytest.mark.parametrize("descriptor", [{"id": "sql"}, {"index": 0}])
@pytest.mark.parametrize(
    "bases",
    [
        {"PKG": {"uri": "pkg/", "uriBaseId": "ROOT"}},
        {"PKG": {"uri": "pkg/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///D:/ci/shop/"}},
        {"PKG": {"uri": "file:///home/ci/shop/pkg/"}},
        {"PKG": {"uri": "HERE/pkg/"}},
    ],
)
def test_sarif_follows_base_folders_and_overridden_levels(cli, repo, bases, descriptor):
    (repo / "pkg").mkdir()
    for name in ("a.py", "pkg/a.py"):
        (repo / name).write_text("x = 1\n")
    override = {"descriptor": descriptor, "configuration": {"level": "error"}}
    result = {"ruleId": "sql", "message": {"text": "Bad."}}
    run = {
        "tool": {"driver": {"name": "Scanner", "rules": [{"id": "sql"}]}},
        "originalUriBaseIds": bases,
        "invocations": [{"ruleConfigurationOverrides": [override]}],
        "results": [result | {"locations": place(uri="a.py", uriBaseId="PKG")}],
    }
    log = json.dumps({"runs": [run]}).replace("HERE", repo.as_uri())
    (evidence,) = cli.json("evidence", "add-codebase-analysis", "-", stdin=log)["evidence"]
    assert evidence["excerpt"].split("\n")[1] == "pkg/a.py:7 error sql: Bad."
    assert [it["path"] for it in evidence["cites"]] == ["pkg/a.py"]


def test_brackets_in_a_message_are_not_nesting():
    message = {"severity": 2, "message": '\\"' + "[" * 500}
    assert read_runs(json.dumps([{"filePath": "a", "messages": [message]}]), "f")[0].failed


def test_size_has_a_limit(cli, repo):
    with (repo / "huge.sarif").open("wb") as file:
        file.truncate(MOST_BYTES + 1)
    refusal = cli.json("evidence", "add-codebase-analysis", "huge.sarif", code=1)
    assert refusal["error"]["code"] == "too_large"
