import pytest
from hypothesis import given
from hypothesis import strategies as st

from pi_memory.calls.programs import PROGRAMS, programs_in
from pi_memory.calls.tool_call import read_call


def pushes(line):
    return any((it.name, it.arguments[:1]) == ("git", ("push",)) for it in programs_in(line))


RUNS = [
    *(f"ls {sign} git push" for sign in ("&&", "||", ";", "|", "|&", "&", "\n", "\r\n", "&& \\\n")),
    "ls;git push;ls",
    "a | b | c\ngit push > log && d",
    "A=1 B=2\ngit push",
    "A=1 B='x y' C=$(date) git push",
    ">log 2>&1 git push",
    "(cd web; (git push))",
    "((cd web && git push) || ls)",
    "{ ls; git push; } > log",
    "! git push",
    "if git push; then ls; fi",
    "if a; then b; elif c; then d; else git push; fi",
    "until git push; do sleep 1; done",
    "for r in a b; do git push $r; done",
    "for r in a b\ndo\n  git push $r\ndone",
    "for ((i = 0; i < 3; i++)); do git push; done",
    "for r in $(git push); do :; done",
    "case $x in a|b) ls ;; (c) git push ;; esac",
    "echo $(case $x in a) ls ;; esac); git push",
    "[[ -f a && ( $b > c ) ]] && git push",
    "(( n << 2 ))\ngit push",
    "echo $((1 << 2))\ngit push",
    "f() { git push; }; f",
    "function f { git push; }; f",
    "echo $(git push)",
    'echo "a $(echo "b $(git push)")"',
    "echo `ls` `git push`",
    'git commit -m "run `git push` next"',
    "echo `echo \\`git push\\``",
    "echo ${x:-$(git push)}",
    "diff <(git push) b",
    "ls | tee >(git push)",
    "list=(a $(git push))",
    "cat <<EOF\n  $(git push)\nEOF",
    "cat <<EOF\nit's `git push`\nEOF",
    "cat <<EOF; git push\ntext\nEOF",
    "cat <<EOF > a && git push\ntext\nEOF",
    "cat <<-EOF\n\tit's\n\tEOF\ngit push",
    "cat <<'E'OF\r\ntext\r\nEOF\r\ngit push",
    "git commit -m \"$(cat <<'EOF'\nit's (\" odd\nEOF\n)\" && git push",
    'git commit -m "$(cat <<EOF\ntext\nEOF)" && git push',
    "bash <<'EOF'\ngit push\nEOF",
    "sh <<< 'git push'",
    "echo 'git push' | sh",
    "ls # it's fine\ngit push",
    "echo a#b ${#c} $#; git push",
    "echo $'it\\'s'; git push",
    "git pu\\\nsh",
    "ls\n\\git push",
    "'git' \"pu\"sh",
    "/usr/bin/git push",
    "'C:\\Program Files\\Git\\bin\\git.exe' push",
    "bash -c 'git push'",
    "/bin/sh -lc \"ls && bash -c 'git push'\"",
    "bash -euo pipefail -c 'git push'",
    "zsh --login -c 'git push' name",
    "eval 'ls;' git push",
    "sudo -u deploy -E git push",
    "sudo -- env -i -u A B=1 nice -n 5 nohup git push",
    "env -S 'git push'",
    "timeout -s KILL 30s git push",
    "time -p git push",
    "time (git push)",
    "time { git push; }",
    "ls | xargs -n1 -I {} git push {}",
    "command git push",
    "exec git push",
    "watch -n 5 'git push'",
    "find . -name .git -exec ls {} \\; -execdir git push \\;",
    "find . -exec sh -c 'git push' _ {} +",
    "npx -y -p tools git push",
    "uv --directory api run --with x git push",
    "uv tool run git@2 push",
    "pnpm --filter web exec git push",
    "poetry run python3.12 -u -m git push",
    "doppler run -p shop --config dev -- git push",
    "doppler run --command='git push'",
    "mise exec node@22 -- git push",
    "git push 'unclosed",
    "git push; echo $(",
    ") fi ; git push",
    ["git", "push"],
    ["bash", "-lc", "cd web && git push"],
    ["powershell.exe", "-NoProfile", "-Command", "git push"],
]
RUNS_NOT = [
    "echo git push",
    "echo 'a; git push'",
    'echo "a && git push"',
    'echo "a \\" ; git push"',
    "echo '$(git push)' '`git push`'",
    'echo "\\$(git push) \\`git push\\`"',
    'echo "<(git push)"',
    "echo a \\; git push",
    "echo a \\\n git push",
    "echo $(ls) git push",
    "echo ${x:-a; git push}",
    "echo then git push",
    "# git push",
    "ls # ; git push",
    "ls # $(git push)",
    "cat <<EOF\ngit push\nEOF",
    "cat <<'EOF'\n$(git push)\nEOF",
    "cat <<\\EOF\n`git push`\nEOF",
    "cat <<EOF\nEOFX\n  EOF\ngit push\nEOF",
    "cat <<A <<B\ntext\nA\ngit push\nB",
    "cat <<EOF\ngit push",
    "cat <<EOF | tee $(ls\n)\ngit push\nEOF",
    'gh pr create --body "$(cat <<\'EOF\'\n1) x"\ngit push\nEOF\n)"',
    "python3 - <<EOF\ngit push\nEOF",
    "bash script.sh <<EOF\ngit push\nEOF",
    "cat <<< 'git push'",
    "for word in git push; do :; done",
    "case $x in\ngit) push ;;\nesac",
    "[[ a && git push ]]",
    "words=(git push)",
    "words=(\ngit push\n)",
    "line='git push'",
    "alias p='git push'",
    "> git push",
    "command -v git push",
    "man git push",
    "which git push",
    "sudo -l git push",
    "sudo -u git push",
    "bash -n -c 'git push'",
    "bash run.sh -c 'git push'",
    "bash -c 'echo $0' 'git push'",
    "python -c 'git push'",
    "python tool.py -m git push",
    "find . -name git push",
    "npm run git push",
    "uv add git push",
    "uv tool install git push",
    "ssh host git push",
    "legit push",
    "git commit -m 'unclosed; git push",
    ["echo", "a;", "git", "push"],
]


@pytest.mark.parametrize("line", RUNS)
def test_a_program_is_found_wherever_it_runs(line):
    assert pushes(line)


@pytest.mark.parametrize("line", RUNS_NOT)
def test_words_that_do_not_run_are_no_program(line):
    assert not pushes(line)


def test_redirections_are_no_arguments():
    [program] = programs_in("git push 2>&1 --force >>log 'a b' 3")
    assert program.arguments == ("push", "--force", "a b", "3")
    assert program.redirections == ((">>", "log"),)


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("cd a && cd b && ls", "a/b"),
        ("(cd a); ls", "."),
        ("cd a; (cd ../b; ls)", "b"),
        ("cd a; cd -; ls", "."),
        ("pushd a; pushd /b; popd; ls", "a"),
        ("cd a; bash -c 'cd b; ls'", "a/b"),
        ("bash -c 'cd a'; ls", "."),
        ("env -C a ls", "a"),
        ('cd "$HOME/a"; ls', "~/a"),
        ("cd $DIR/..; ls", "./$DIR/.."),
    ],
)
def test_cd_is_followed_within_its_shell(line, folder):
    assert programs_in(line)[-1].folder == folder


@pytest.mark.parametrize(
    "piece",
    ["(", "$(", '"$(', "${", '${"', "$((", "((", "`", "<(", "a=(", "a=($(", "a;", "a|", "sudo ",
     "eval ", "cd a;", "cat <<E\n$(", "<<E ", "\\", "'", "case ", "for ((", "find -exec ", "1"],
)  # fmt: skip
def test_long_and_deep_input_is_bounded_and_its_start_is_read(piece):
    line = "git push; " + piece * 30_000
    assert pushes(line)
    assert len(programs_in(line)) <= PROGRAMS


def test_a_command_is_found_in_deep_brackets_and_after_a_long_heredoc():
    assert pushes("( " * 500 + "git push" + " )" * 500)
    assert pushes("cat <<'EOF' > a\n" + 'say("it", $x)\n' * 60_000 + "EOF\ngit push")
    assert pushes("cat <<EOF > a\n" + 'say("it", {})\n' * 60_000 + "EOF\ngit push")


PIECES = [*"()`'\"\\\n;|&<>{}#$= \0\ud800", "$(", "<<", "E", "case ", "in ", "sh -c ", "rm ", "cd "]


@given(st.lists(st.sampled_from([*PIECES, "cp ", "-t", "env ", "[[ ", "for ", "~"]), max_size=30))
def test_no_line_is_an_error(pieces):
    call = read_call("Bash", {"command": "ls\n" + "".join(pieces)}, "/project")
    assert call.programs[0].name == "ls"
