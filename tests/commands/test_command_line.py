"""What holds for every command."""

import subprocess
import sys

import pytest

from pi_memory.cli import catalogue
from pi_memory.commands.framework import Call
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.slash import run_slash, slash_commands


@pytest.fixture
def slash(engine):
    def run(typed):
        name, _, rest = typed.removeprefix("/").partition(" ")
        call = Call(lambda: engine, channel="pi", notify=print, home=engine.home)
        return run_slash(Catalogue(), slash_commands(Catalogue())[name], call, rest)

    return run


def test_every_command_and_parameter_has_help(cli):
    overview = cli().out
    for command in catalogue().all():
        assert command.summary.endswith("."), command.name
        assert command.name.split()[0] in overview
        assert command.summary[:30] in cli(*command.name.split(), "--help").out
        assert all(parameter.arg.help for parameter in command.parameters), command.name


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["remeber", "x"], "Did you mean `remember`"),
        (["patch", "shw"], "Did you mean `patch show`"),
        (["remember"], "TEXT"),
        (["remember", "x", "--globl"], "--globl"),
        (["search", "x", "--limit", "-1"], "from 0 up"),
        (["search", "x", "--mode", "fuzzy"], "hybrid, keyword, semantic"),
        (["approve"], "--all"),
        (["import"], "one more word"),
    ],
)
def test_bad_usage_exits_2_and_says_what_to_do(cli, words, hint):
    assert hint in cli(*words, code=2).err
    assert cli.json(*words, code=2)["error"]["code"] == "usage"


@pytest.mark.parametrize(
    "words",
    ["list", "inbox", "daily", "scratchpad", "inquiries", "patch", "curate", "verify", "doctor"],
)
def test_an_empty_store_says_so(cli, words):
    assert cli(words).out.strip()
    assert isinstance(cli.json(words), dict)


def test_an_id_may_be_any_unique_prefix(cli):
    ids = [cli.json("remember", text)["record"]["id"] for text in ("Use pnpm.", "Ship on Mondays.")]
    assert cli.json("show", ids[0][:12])["record"]["id"] == ids[0]
    assert cli.json("show", ids[0][4:12])["record"]["id"] == ids[0]
    assert cli.json("show", "mem_", code=1)["error"]["code"] == "ambiguous"
    assert cli.json("show", "%", code=1)["error"]["code"] == "not_found"


def test_stored_text_cannot_drive_the_terminal(cli, monkeypatch):
    record = cli.json("remember", "Use \x1b[2J [bold red]pnpm[/] \u202enow\U000e0041.")["record"][
        "id"
    ]
    for is_terminal in (False, True):
        monkeypatch.setattr(sys.stdout, "isatty", lambda it=is_terminal: it)
        for words in (["list"], ["show", record], ["history", record], ["xray", "pnpm"]):
            said = cli(*words).out
            assert "[bold" in said
            assert "\x1b[2J" not in said
            assert not {"\u202e", "\U000e0041"} & set(said)


@pytest.mark.parametrize(
    ("typed", "text", "is_global"),
    [
        ("Don't use npm, it's \"slow\".", "Don't use npm, it's \"slow\".", False),
        ("Use pnpm.  Always. --global", "Use pnpm.  Always.", True),
        ('--global --tag js "Use pnpm."', "Use pnpm.", True),
        ("Never pass --global to npm install", "Never pass --global to npm install", False),
    ],
)
def test_a_slash_command_takes_a_sentence_without_quotes(slash, engine, typed, text, is_global):
    assert not slash(f"/memory-remember {typed}").failed
    [record] = engine.store.records.all()
    assert (record.text, record.scope.project is None) == (text, is_global)


def test_a_slash_command_reaches_subcommands_and_never_raises(slash, memory):
    patch = memory.remember("Use pnpm.").patch_id
    assert patch in slash("/memory-patches").text
    assert "+  Use pnpm." in slash(f"/memory-patches show {patch}").text
    assert slash("/memory-patches show nothing").failed
    assert "usage" in slash("/memory-remember --help").text


def test_completion_offers_commands_and_flags_in_bash(cli, tmp_path):
    (script := tmp_path / "completion.bash").write_text(cli("completion", "bash").out)

    def complete(*words):
        setup = (
            f"source {script}; COMP_WORDS=(pi-memory {' '.join(words)}); COMP_CWORD={len(words)}"
        )
        line = f"{setup}; _shtab_pi_memory; echo ${{COMPREPLY[@]}}"
        return subprocess.check_output(["bash", "-c", line], text=True).split()

    assert complete("reme") == ["remember"]
    assert complete("patch", "un") == ["undo"]
    assert complete("remember", "--gl") == ["--global"]


def test_importing_the_package_and_its_entry_point_is_light():
    code = "import sys, pi_memory.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"sqlalchemy", "numpy", "onnxruntime", "rich", "alembic"}


@pytest.mark.parametrize("text", ["...", "\u200b", "“”"])
def test_a_statement_without_words_is_refused(cli, text):
    assert "words" in cli("remember", text, code=1).err


def test_a_path_that_the_shell_completed_is_kept_from_the_root(cli, repo, monkeypatch):
    (repo / "web").mkdir()
    monkeypatch.chdir(repo / "web")
    typed = [f"{repo}/api/**", "./*.css", "../docs", "lib/**", "."]
    flags = [word for glob in typed for word in ("--path", glob)]
    record = cli.json("remember", "Keep files short.", *flags)["record"]
    assert record["scope"]["paths"] == ["api/**", "web/*.css", "docs", "lib/**", "web"]
    assert "(for api/**," in cli("list").out
    assert "outside" in cli("edit", record["id"], "--path", "../../**", code=1).err


def test_a_refused_setting_does_not_blame_the_file(cli, home):
    assert (
        "Nothing was changed: `recall.budget`"
        in cli("config", "set", "recall.budget", "x", code=1).err
    )
    assert not (home / "config.toml").exists()
