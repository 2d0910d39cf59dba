"""The generated pages are current, and leave out nothing that the code has."""

import re

from docs.generate import DOCS, PACKAGE, pages, python

NAME = r"[A-Z][A-Z0-9_]+"
READ_BY_NAME = re.compile(
    rf'(?:environ(?:\.\w+\(|\[)|getenv\()\s*"({NAME})"|"({NAME})" (?:not )?in os\.environ'
    rf"|process\.env\.({NAME})"
)
# A module that reads the environment may also take the names from a table.
IN_A_TABLE = re.compile(r'"([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)"')


def page(name):
    return (DOCS / "reference" / f"{name}.md").read_text("utf-8")


def test_the_reference_is_current():
    for path, text in pages().items():
        assert path.read_text("utf-8") == text, "Run `make reference`."


def test_the_settings_page_names_every_variable_that_the_code_reads():
    read = set()
    for path in (*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.ts")):
        source = path.read_text("utf-8")
        read.update("".join(groups) for groups in READ_BY_NAME.findall(source))
        if re.search(r"os\.(environ|getenv)", source):
            read.update(IN_A_TABLE.findall(source))
    assert {"TERM", "CLAUDECODE", "CODEX_HOME", "PI_MEMORY_TIMEOUT"} <= read
    listed = set(re.findall(f"`({NAME})`", page("settings")))
    # It is set for git, and not read.
    assert read - listed - {"LC_ALL"} == set(), "Add them to docs/templates/settings.md.jinja."


def test_every_method_explains_every_argument():
    for name, signature, description in python()["methods"]:
        assert description, name
        assert [one for one in signature.parameters if f"`{one}`" not in description] == [], name


def test_the_python_example_runs(repo, capsys):
    [example] = re.findall(r"(?ms)^```python\n(.*?)^```", page("python"))
    exec(example, {})
    assert "Timestamps are stored in UTC." in capsys.readouterr().out
