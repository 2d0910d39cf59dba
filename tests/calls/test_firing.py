import json
import os
import subprocess
import sys

import pytest

from pi_memory.calls.firing import fires_on
from pi_memory.calls.making import make_guard
from pi_memory.calls.tool_call import own_commands, read_call


@pytest.fixture
def root(tmp_path):
    root = tmp_path.resolve() / "shop"
    (root / "web" / "dist").mkdir(parents=True)
    return root


@pytest.fixture
def fires(root):
    def fires(tool, arguments, past=False, **trigger):
        return fires_on(make_guard(**trigger), read_call(tool, arguments, root), root, past=past)

    return fires


def patch(*lines):
    return "\n".join(("*** Begin Patch", *lines, "*** End Patch"))


def cases(table):
    """Of a table that gives, for each key, the lines that fire and those that pass."""
    return [
        (key, line, expected)
        for key, both in table.items()
        for lines, expected in zip(both, (True, False), strict=True)
        for line in lines
    ]


COMMANDS = {
    "git reset --hard": (
        ["git reset HEAD~1 --hard", "git -C web -c a=b --no-pager reset -q --hard"],
        ["git reset --soft", "git reset -- --hard", "git log reset --hard", "git reset --hard -h"],
    ),
    "git push --force": (
        ["git push -f", "git push -uf origin x", "git --git-dir=a push origin '--force'"],
        ["git push --force-with-lease", "git push; rm -f a", "git push --force --help"],
    ),
    "git push": (["git --git-dir .git push"], ["git -C push status", "git stash push", "git"]),
    "git push main": (["git push -u origin main"], ["git push origin main-fix", "git pull main"]),
    "git commit --no-verify": (
        ["git commit -anm x", "git commit -m x --no-verify"],
        [
            "git commit -m --no-verify",
            "git commit -am '-n'",
            "git commit -mnote",
            "git commit -uno",
        ],
    ),
    "git stash drop": (["git stash drop -q"], ["git stash push drop", "git stash"]),
    "git branch -D": (["git branch --delete -f a", "git branch -D a"], ["git branch -d a"]),
    "git checkout -b": (["git checkout -b fix"], ["git checkout fix"]),
    "git checkout --": (["git checkout HEAD -- a"], ["git checkout a"]),
    "git add -A or git add .": (["git add --all", "git add a ./"], ["git add ./a", "git add .env"]),
    "git add docs/plans": (["git add -f a ./docs/plans/x.md"], ["git add docs/plans.md"]),
    "rm -rf": (
        ["rm -fr a", "rm -r -f a", "rm a -Rvf", "rm --recursive --force a", "xargs rm -rf"],
        ["rm -r a", "rm -f -- -r", "git rm -rf a", "rm -r a; rm -f b"],
    ),
    "rm -rf /": (["rm -rf a /"], ["rm -rf /tmp/a"]),
    "rm node_modules": (["rm -r dist node_modules/"], ["rm -r dist"]),
    "npm": (["npm", "sudo npm.cmd ci"], ["pnpm i", "npx a", "cat .npmrc", "npm --help"]),
    "npm install -g": (["npm i --global a", "npm --prefix b -g add a"], ["npm install a"]),
    "npm test": (["npm run test", "npm t"], ["npm install test", "npm --silent run a test"]),
    "bun verify": (["bun run verify", "bun --cwd a verify"], ["bun verify:all"]),
    "bun test": (["bun test a"], ["bun run test"]),
    "bun run": (["bun run a"], ["bun install"]),
    "pip install": (["python3 -m pip install a", "pip3 install a"], ["uv pip install a"]),
    "python -m pip": (["python3 -m pip list"], ["python3 -m pytest"]),
    "gh pr create": (["gh -R a/b pr create", "gh pr -R a/b create"], ["gh pr list -S create"]),
    "kubectl delete -n prod": (
        ["kubectl --namespace=prod delete pod a", "kubectl delete pod a -nprod"],
        ["kubectl delete -n dev pod prod"],
    ),
    "docker compose down -v": (["docker compose -f a.yml down --volumes"], ["docker compose down"]),
    "terraform apply -auto-approve": (
        ["terraform -chdir=a apply --auto-approve"],
        ["terraform apply -no-color"],
    ),
    "find -delete": (["find . -name a -delete"], ["find . -depth -ls -type d"]),
    "make deploy": (["make -j4 build deploy"], ["make -C deploy build"]),
    "sed -i": (["sed -Ei.bak s/a/b/ f", "sed --in-place=.bak p f"], ["sed -n -e -i f"]),
    "acme deploy --env=prod": (
        ["acme --region eu deploy --env prod", "./bin/acme deploy --env=prod"],
        ["acme deploy --env=dev", "acme logs deploy --env=prod"],
    ),
    "acme deploy --env prod": (["acme --env=prod deploy"], ["acme deploy --env dev"]),
    "acme --verbose sync": (["acme sync --verbose", "acme --verbose sync"], ["acme --verbose"]),
    "acme --dry": (["acme --dry=yes"], ["acme --dry-run"]),
    "sudo": (["ls | sudo tee a"], ["echo sudo"]),
    "npx prisma migrate": (["npx -y prisma migrate dev"], ["npx prisma generate"]),
    "./gradlew publish": (["gradle publish"], ["./gradlew build"]),
    "git push origin main": (
        ["git push origin HEAD:main", "git push origin +a:refs/heads/main"],
        ["git push origin main:draft"],
    ),
    "git push -f": (["git push origin +main"], ["git push git@host:a+b main"]),
    "git checkout -- .": (["git checkout ."], ["git checkout -- ./a"]),
    "git add *.pem": (["git add a keys/b.pem", "git add *.pem"], ["git add pem.md"]),
    "npm run db:*": (["npm run db:reset"], ["npm run dbx"]),
    "rm -rf ./*": (["rm -rf *"], ["rm -rf dist"]),
    "python2": (["python2.7 a.py"], ["python3 a.py", "python a.py"]),
    "./deploy.sh --prod": (
        ["bash -e deploy.sh --prod", "source ./deploy.sh --prod"],
        ["bash -n deploy.sh --prod", "bash lint.sh deploy.sh --prod"],
    ),
    "manage.py flush": (["uv run python manage.py flush"], ["python -m black manage.py flush"]),
    "prisma migrate": (
        ["pnpm --filter db prisma migrate", "yarn prisma migrate", "bun run prisma migrate"],
        ["pnpm add prisma migrate", "npm prisma migrate"],
    ),
    "npm publish": (["npm --cache a publish"], ["yarn npm publish"]),
    "kubectl delete": (["kubectl --request-timeout 5s --as a delete b"], ["kubectl --as delete"]),
    "git clean": (
        [
            "su -c 'git clean' me",
            "flock /a -c 'git clean'",
            "trap 'git clean' EXIT",
            "direnv exec . git clean",
            "git submodule foreach --recursive git clean",
        ],
        ["git submodule foreach echo git clean", "trap - EXIT"],
    ),
    "HUSKY=0 git commit": (["env HUSKY=0 git commit"], ["git commit"]),
}


@pytest.mark.parametrize(("words", "line", "expected"), cases(COMMANDS))
def test_command(fires, words, line, expected):
    assert bool(fires("Bash", {"command": line}, command=words)) is expected


UNLESS = {
    ("git commit", "-S"): (
        ["git commit -s", "git commit -m -S", "git commit -S && git commit"],
        ["git commit -aS -m x", "git commit --gpg-sign=AB", "git commit -SAB12"],
    ),
    ("git commit", "git commit -S"): (["git commit"], ["git commit -S"]),
    ("git stash", "list or show"): (["git stash", "git stash -m list"], ["git stash show -p"]),
    ("git push", "origin draft"): (["git push origin main"], ["git push -u origin draft"]),
    ("pytest", "uv run"): (["pytest", "uv run ruff; pytest"], ["uv run --with a pytest"]),
    ("python", "python3"): (["python a.py"], ["python3 a.py", "/usr/bin/python3.12 a.py"]),
    ("pytest", "-n auto"): (["pytest -n 2"], ["pytest -x -n auto"]),
    ("bun test", "doppler"): (["bun test"], ["doppler run -- sh -c 'bun test'"]),
    ("npm test", "CI=1"): (["npm test"], ["CI=1 npm test"]),
    ("rm -rf", "/tmp/"): (["rm -rf src"], ["rm -rf /tmp/a"]),
    ("acme", "--env dev"): (["acme --env prod"], ["acme --env=dev", "acme up --env dev"]),
}


@pytest.mark.parametrize(("words", "line", "expected"), cases(UNLESS))
def test_unless(fires, words, line, expected):
    assert bool(fires("Bash", {"command": line}, command=words[0], unless=words[1])) is expected


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "ls && git push origin"}),
        ("bash", {"command": "git push origin", "timeout": 5}),
        ("Shell", {"command": "git push origin", "cwd": "", "working_directory": "/a"}),
        ("", {"command": "git push origin", "cwd": "/a"}),
        ("shell", '{"command": ["bash", "-lc", "git push origin"], "workdir": "/a"}'),
        ("exec_command", {"cmd": "git push origin"}),
        ("Monitor", {"command": "git push origin"}),
    ],
)
def test_each_host_s_command_is_read_and_the_hit_is_named(fires, tool, arguments):
    assert fires(tool, arguments, command="git push") == "git push origin"


@pytest.mark.parametrize(
    "arguments",
    [None, 3, [], "{", {"command": 3}, {"file_path": ["a"]}, {"path": "a\0", "content": "a"}],
)
def test_odd_arguments_fire_nothing(fires, arguments):
    assert not fires("Write", arguments, edit="**")


def test_a_hit_is_shown_as_it_was_typed(fires):
    typed = """git commit -m "a b" --date=$(date) ''"""
    assert fires("Bash", {"command": f"ls; A=1 sudo {typed} | cat"}, command="git commit") == typed


def test_an_edit_adds_what_it_makes_of_the_text_beside_it(fires, root):
    (root / "a.js").write_text("console.log(1)\nlogger.log(2)\n")
    edits = [("logger", "console"), ("logger", "audit"), ("(1)", "(3)")]
    calls = [{"file_path": "a.js", "old_string": old, "new_string": new} for old, new in edits]
    assert [fires("Edit", it, adds=r"console\.log.*") for it in calls] == ["a.js", None, None]


def test_another_tool_s_arguments_mean_nothing(fires):
    assert not fires("mcp__notes__save", {"command": "git push"}, command="git push")
    assert not fires("memory_write", {"path": "a", "content": "text"}, edit="a")


A = "web/dist/a.js"
ADDED_IN_WEB = patch("*** Add File: dist/a.js", "+debugger")
WRITES = [
    ("Write", {"file_path": A, "content": "debugger"}),
    ("Edit", {"file_path": A, "old_string": "a", "new_string": "debugger"}),
    ("MultiEdit", {"file_path": A, "edits": [{"old_string": "a", "new_string": "debugger"}]}),
    ("NotebookEdit", {"notebook_path": A, "cell_id": "c", "new_source": "debugger"}),
    ("write", {"path": f"@{A}", "content": "debugger"}),
    ("edit", {"path": A, "oldText": "a", "newText": "debugger"}),
    ("edit", {"path": f"web/../{A}", "edits": [{"oldText": "a", "newText": "debugger"}]}),
    ("edit", {"path": A, "edits": '{"oldText": "a", "newText": "debugger"}'}),
    ("Write", {"path": A, "contents": "debugger"}),
    ("StrReplace", {"path": A, "old_string": "a", "new_string": "debugger"}),
    ("apply_patch", {"command": patch(f"*** Add File: {A}", "+debugger")}),
    ("apply_patch", patch("*** Delete File: b", f"*** Update File: {A}", "@@", "-a", "+debugger")),
    ("apply_patch", {"input": patch("*** Update File: b", f"*** Move to: {A}", "+debugger")}),
    ("shell", {"command": ["apply_patch", patch(f"*** Add File: {A}", "+debugger")]}),
    ("Bash", {"command": f"cd web && apply_patch <<'E'\n{ADDED_IN_WEB}\nE"}),
    ("exec_command", {"cmd": "echo debugger >> a.js", "workdir": "web/dist"}),
    ("Bash", {"command": f"cat > {A} <<'EOF'\ndebugger\nEOF"}),
    ("Bash", {"command": f"printf 'a\\ndebugger\\n' | sudo tee -a {A}"}),
]  # fmt: skip


@pytest.mark.parametrize(("tool", "arguments"), WRITES)
def test_each_host_s_write_is_read(fires, tool, arguments):
    assert fires(tool, arguments, edit="dist/") == A
    assert fires(tool, arguments, adds="^debugger$", within="*.{js,ts}") == A
    assert not fires(tool, arguments, edit="src/")
    assert not fires(tool, arguments, adds="debugger", within="*.py")
    assert not fires(tool, arguments, adds="alert")
    assert not fires(tool, arguments, command="debugger")


def test_emptying_deleting_and_moving_are_edits_and_reading_is_not(fires, root):
    assert fires("Write", {"file_path": str(root / A), "content": ""}, edit=A)
    assert fires("Delete", {"file_path": A}, edit=A)
    assert fires("apply_patch", patch(f"*** Delete File: {A}"), edit=A)
    assert fires("apply_patch", patch(f"*** Update File: {A}", "*** Move to: b"), edit=A)
    assert not fires("apply_patch", patch("*** Add File: b", f"+*** Add File: {A}"), edit=A)
    for tool in ("Read", "read", "Grep", ""):
        assert not fires(tool, {"file_path": A, "path": A}, edit=A)


SHELL_WRITES = {
    "web/dist/**": (
        [
            f"ls &> {A}", f"{{ ls; }} >| {A}", f"sed -i s/a/b/ b {A}", f"sed -i '' -e p {A}",
            f"perl -pi -e s/a/b/ {A}", f"touch {A}", f"rm -- {A}", "rm web/dist/*", f"mv {A} b",
            "rm -rf web/dist", "rm -rf web", "cp a.js web/dist", "cp -t web/dist a b",
            "git -C web rm dist/a.js", "cd web/dist; ls > a", f'ls > "$PWD/{A}"',
        ],
        [
            f"cat {A} > b", f"wc < {A}", f"sed -n p {A}", f"sed -i {A} b", f"cp {A} b",
            f"echo '> {A}'", f"git rm --cached {A}", f"touch -r {A} b", f"[[ a > {A} ]]",
            f"cd $X && rm {A}", f"rm $X/{A}", "(cd web/dist); ls > a", "rm -rf web/src",
            f"cd /tmp && rm {A}", f"rm --help {A}", "env -C web/dist ls > a",
        ],
    ),
    "*.lock": (["rm web/a.lock"], ["rm /tmp/a.lock", "rm -rf web", "rm a.lock.txt"]),
    "**": (["ls > a"], ["ls 2>&1 >/dev/null", "ls > /tmp/a"]),
    "~/.ssh/": (["ls >> ~/.ssh/config", "rm $HOME/.ssh/a"], ["ls > .ssh/config"]),
    "/etc/hosts": (["ls > /etc/hosts"], ["ls > web/etc/hosts"]),
    "*a*a*a*a*a*a*a*a*a*a*b": (["ls > " + "a" * 200 + "b"], ["ls > b" + "a" * 200]),
}  # fmt: skip


@pytest.mark.parametrize(("glob", "line", "expected"), cases(SHELL_WRITES))
def test_shell_writes(fires, glob, line, expected):
    assert bool(fires("Bash", {"command": line}, edit=glob)) is expected


@pytest.mark.parametrize("glob", ["web/dist/*.js", "/web/dist"])
def test_removing_a_folder_removes_the_guarded_files_in_it(fires, glob):
    lines = ("rm -r web", "rm -r web/dist", "rm -r web/di", "rm -r web/src")
    fired = [bool(fires("Bash", {"command": line}, edit=glob)) for line in lines]
    assert fired == [True, True, False, False]


def test_a_write_through_a_link_reaches_its_target(fires, root):
    (root / "out").symlink_to(root / "web" / "dist")
    (root.parent / "alias").symlink_to(root)
    assert fires("Write", {"file_path": "out/a.js", "content": "a"}, edit="dist/") == A
    assert fires("Write", {"file_path": f"../alias/{A}", "content": "a"}, edit=A) == A
    assert not fires("Bash", {"command": "rm out"}, edit="dist/")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a", "a\nconsole.log(1)", True),
        ("console.log(1)", "console.log(1); console.log(2)", True),
        ("console.log(1)", "", False),
        ("a\nconsole.log(1)", "console.log(1)\nb", False),
        ("a; console.log(1)", "b; console.log(1)", False),
        ("a", "Console.log(1) \ud800", False),
    ],
)
def test_only_added_text_counts(fires, root, old, new, expected):
    (root / "a.js").write_text(old)
    cells = [{"id": "b", "source": ["console.log(3)"] * 2}, {"id": "c", "source": [old]}]
    (root / "a.ipynb").write_text(json.dumps({"cells": cells}))
    hunk = [sign + line for sign, text in (("-", old), ("+", new)) for line in text.split("\n")]
    for tool, arguments in (
        ("Edit", {"file_path": "a.js", "old_string": old, "new_string": new}),
        ("Write", {"file_path": "a.js", "content": new}),
        ("NotebookEdit", {"notebook_path": "a.ipynb", "cell_id": "c", "new_source": new}),
        ("apply_patch", patch("*** Update File: a.js", "@@ console.log", " console.log(0)", *hunk)),
    ):
        assert bool(fires(tool, arguments, adds=r"console\.log\(")) is expected, tool


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_compared_however_it_was_saved(fires, root, encoding):
    (root / "a").write_bytes("TODO\r\n".encode(encoding))
    write = {"file_path": "a", "content": "TODO\nmore\n"}
    assert not fires("Write", write, adds="^TODO$")
    assert fires("Write", write, adds="^TODO$", past=True)
    assert fires("Bash", {"command": "echo TODO >> a"}, adds="^TODO$")


def test_neither_a_pattern_nor_a_pipe_hangs(fires, root):
    text = "a" * 200_000
    assert not fires("Write", {"file_path": "a", "content": text + "!"}, adds="(a+)+$")
    assert not fires("edit", {"path": "a", "oldText": text, "newText": text}, adds="a*b|a")
    os.mkfifo(root / "pipe")
    assert fires("Write", {"file_path": "pipe", "content": "a"}, adds="a")


@pytest.mark.parametrize(
    "start",
    ["pi-memory", "~/.local/bin/pi-memory", "python3 -m pi_memory", "python -mpi_memory",
     "uvx pi-memory@latest", "uvx --from 'pi-memory[hindsight]' pi-memory", "uvx pi-memory==1.0",
     "pipx run pi-memory", "yes | A=1 uv run pi-memory"],
)  # fmt: skip
def test_our_own_command_is_recognised(start):
    call = read_call("Bash", {"command": f"echo pi-memory; {start} guard remove 'a b'"}, "/")
    assert own_commands(call) == [("guard", "remove", "a b")]


def test_a_call_that_no_guard_is_about_loads_nothing_heavy():
    script = """
import pathlib, sys, types
from pi_memory.calls.firing import fires_on
from pi_memory.calls.tool_call import read_call
call = read_call("Bash", {"command": "git status; echo a > b.txt"}, "/shop")
none = dict.fromkeys(("command", "unless", "edit", "adds", "within"))
for given in ({"command": "git push"}, {"edit": "dist/"}, {"adds": "a", "within": "*.py"}):
    assert not fires_on(types.SimpleNamespace(**none | given), call, pathlib.Path("/shop"))
print({"msgspec", "pathspec", "re2", "tomllib"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
