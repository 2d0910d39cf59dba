"""The JSON reports of Vitest 4.1, Jest 30 and Playwright 1.66, with only the fields that count."""

import json

import pytest

RED = "\x1b[31m{}\x1b[39m"


def case(title, status, *messages, **more):
    fields = {"title": title, "status": status, "failureMessages": messages}
    return {"ancestorTitles": ["cart"]} | fields | more


def file(name, *cases, status="failed", message=""):
    return {"name": f"HERE/{name}", "status": status, "message": message, "assertionResults": cases}


def spec(title, status, *tries):
    results = [
        {"status": it, "errors": []}
        if it.islower()
        else {"status": "failed", "error": {"message": it}}
        for it in tries
    ]
    test = {"projectName": "desktop", "status": status, "results": results}
    return {"title": title, "file": "a.spec.js", "line": 2, "tests": [test]}


def playwright(*specs, errors=()):
    suites = [{"title": "a.spec.js", "specs": [], "suites": [{"title": "cart", "specs": specs}]}]
    return {"config": {"rootDir": "/ci/shop/e2e"}, "suites": suites, "errors": errors}


PASSES = file("a.test.js", case("adds", "passed"), case("later", "skipped"), status="passed")
REPORTS = {
    "vitest": (
        {
            "success": False,
            "testResults": [
                file(
                    "a.test.js",
                    case("totals", "failed", "AssertionError: expected 2 to be 3\n    at a.js:2"),
                    case("flaky", "passed", "Error: first time"),
                    case("some day", "todo"),
                ),
                file("load.test.js", message="Cannot find module './missing.js'"),
                file("hook.test.js", case("reads", "skipped")),
            ],
        },
        "vitest: 1 of 2 tests failed; 1 passed only on a retry; 2 errors outside the tests.",
        "a.test.js error cart > totals: AssertionError: expected 2 to be 3",
        "load.test.js error: Cannot find module './missing.js'",
        "hook.test.js error: It failed outside its tests.",
        "a.test.js warning cart > flaky: Passed on a retry. Error: first time",
    ),
    "vitest without tests": ({"success": False, "testResults": []}, "vitest: no test ran."),
    "vitest below its coverage": (
        {"success": False, "testResults": [PASSES]},
        "vitest: 0 of 1 test failed; 1 error outside the tests.",
        "error: The run failed, though no test did.",
    ),
    "jest": (
        {
            "wasInterrupted": False,
            "testResults": [
                file("a.test.js", case("flaky", "passed", invocations=2), status="passed"),
                file("load.test.js", message="  ● Test suite failed to run\n\n    No module\n"),
            ],
        },
        "jest: 0 of 1 test failed; 1 passed only on a retry; 1 error outside the tests.",
        "load.test.js error: No module",
        "a.test.js warning cart > flaky: Passed on a retry.",
    ),
    "playwright": (
        playwright(
            spec("slow", "unexpected", RED.format("Test timeout of 50ms exceeded.")),
            spec("flaky", "flaky", "Error: first time", "passed"),
            spec("known bug", "expected", "Error: as expected"),
            spec("fixed bug", "unexpected", "passed"),
            spec("later", "skipped", "skipped"),
        ),
        "playwright: 2 of 4 tests failed; 1 passed only on a retry.",
        "e2e/a.spec.js:2 error [desktop] cart > slow: Test timeout of 50ms exceeded.",
        "e2e/a.spec.js:2 error [desktop] cart > fixed bug: It passed, but was expected to fail.",
        "e2e/a.spec.js:2 warning [desktop] cart > flaky: Passed on a retry. Error: first time",
    ),
    "playwright without tests": (
        playwright(errors=[{"message": "Error: No tests found"}]),
        "playwright: no test ran; 1 error outside the tests.",
        "error: Error: No tests found",
    ),
    "playwright interrupted": (
        playwright(spec("adds", "expected", "passed"), spec("slow", "skipped", "interrupted")),
        "playwright: 0 of 1 test failed; 1 error outside the tests.",
        "error: The run was interrupted.",
    ),
}


@pytest.fixture
def add(cli, repo):
    (repo / "e2e").mkdir()
    (repo / "e2e" / "a.spec.js").write_text("test()\n")

    def add(report):
        text = json.dumps(report).replace("HERE", repo.as_posix())
        return cli.json("evidence", "add-codebase-analysis", "-", stdin=text)["evidence"][0]

    return add


@pytest.mark.parametrize("name", REPORTS)
def test_a_failing_report_says_what_failed(add, name):
    report, *said = REPORTS[name]
    evidence = add(report)
    assert (evidence["excerpt"].split("\n"), evidence["polarity"]) == (said, "qualifies")


@pytest.mark.parametrize(
    ("report", "kind"),
    [
        ({"success": True, "testResults": [PASSES]}, "test"),
        (playwright(spec("flaky", "flaky", "Error: first time", "passed")), "e2e"),
    ],
)
def test_a_passing_report_supports(add, report, kind):
    evidence = add(report)
    assert (evidence["polarity"], evidence["analysis"]["kind"]) == ("supports", kind)
