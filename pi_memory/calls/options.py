"""What is known of common programs' options and subcommands.

A key is a program, alone or with a subcommand. `|` joins keys that share an entry.
"""


def _table(entries: dict[str, str]) -> dict[str, str]:
    return {key: words for keys, words in entries.items() for key in keys.split("|")}


_PYTHON_PACKAGES = (
    "-p --python --with --with-requirements --with-editable --from --spec --project --directory "
    "--package --extra --group --only-group --env-file --index --index-url --config-file"
)
_GIT_MESSAGE = "-m --message -F --file"

# Options that take the next word. Under a subcommand, they replace the program's own.
VALUED = _table(
    {
        "git": "-C -c --git-dir --work-tree --namespace --config-env",
        "git commit": f"{_GIT_MESSAGE} -C -c -t --author --date --fixup --squash --trailer",
        "git merge|git cherry-pick|git revert": f"{_GIT_MESSAGE} -X --strategy",
        "git tag|git notes|git stash": _GIT_MESSAGE,
        "git push": "-o --push-option --repo",
        "git checkout|git worktree": "-b -B --orphan",
        "git switch": "-c -C --create --orphan",
        "git restore": "-s --source",
        "git rebase": "--onto -x --exec -X -s",
        "git clean": "-e --exclude",
        "git log|git show|git diff": "-n -S -G --grep --author --since --until",
        "gh": "-R --repo --title -b --body -F --body-file -q --jq -X --method -H --search",
        "npm": (
            "-C --prefix -w --workspace --registry --loglevel --tag --package -c --call --cache "
            "--userconfig --omit --include --location --otp --access --scope"
        ),
        "pnpm": "-C --dir -F --filter --registry --reporter --loglevel --package --store-dir",
        "yarn": "--cwd --registry --cache-folder --network-timeout --mutex",
        "bun": "--cwd -F --filter -c --config --env-file -e --eval",
        "npx|pnpx|bunx": "-p --package -c --call -w --workspace --prefix --registry",
        "uv|uvx|pipx": _PYTHON_PACKAGES,
        "poetry|pdm|pipenv|hatch|pixi|rye": "-C --directory -P -p --project -e --env",
        "conda|mamba|micromamba": "-n --name -p --prefix --cwd",
        "pip": (
            "--python --proxy --cache-dir --log -r --requirement -e -i --index-url --timeout "
            "--retries --trusted-host --cert --client-cert --exists-action --use-feature"
        ),
        "python": "-c -m -W -X",
        "node|tsx|ts-node|ruby|php": "-e --eval -p --print -r --require --import --loader",
        "pytest": "-k -m -n -p -c -o",
        "cargo": "-C -Z --config --color --manifest-path -p --package",
        "go": "-C -run -tags -o",
        "make": "-C --directory -f --file -I",
        "mise": "-C --cd -E --env -j --jobs",
        "docker|podman": (
            "-H --host -c --context --config -l --log-level --tlscacert --tlscert --tlskey"
        ),
        "docker compose|podman compose|docker-compose": (
            "-f --file -p --project-name --profile --env-file --project-directory --ansi "
            "--progress --parallel"
        ),
        "kubectl|helm": (
            "-n --namespace --context --kube-context --kubeconfig -l --selector -o --as --as-group "
            "--cluster --user -s --server --token --request-timeout -v --v --cache-dir "
            "--certificate-authority --client-certificate --client-key"
        ),
        "doppler": "-p --project -c --config -t --token --command",
        "dotenv|dotenvx": "-e -f -v --env-file",
        "grep|rg": "-e --regexp -f --file -A -B -C -m -g --glob",
        "sed": "-e --expression -f --file -l",
        "perl": "-e -E -I -M",
        "curl": "-X --request -H --header -d --data -o --output -u --user",
        "cp|mv|ln": "-t --target-directory -S --suffix",
        "touch|truncate": "-d --date -r --reference -t -s --size",
        "sudo|doas": "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U",
        "env": "-u --unset -C --chdir -S --split-string",
        "timeout": "-s --signal -k --kill-after",
        "nice|ionice": "-n --adjustment -c --class",
        "time": "-f --format -o --output",
        "xargs": "-I -J -n -P -L -s -d -E -a --max-args --max-procs --delimiter --arg-file",
        "su": "-c --command -s --shell -g",
        "xvfb-run": "-s --server-args -n --server-num -e -f",
        "exec": "-a",
        "stdbuf": "-i -o -e",
        "watch": "-n --interval",
        "flock|caffeinate": "-w --timeout -E -t",
        "sh|bash|zsh|dash|ksh|fish": "-o -O --rcfile --init-file",
    }
)

# Options whose value is optional, and so has to be joined to them, as in `-S0A1B`.
JOINED = _table({"git commit|git merge": "-S -u", "git status": "-u", "sed|perl": "-i"})

# `short=long`, where `+` joins the two options that one letter stands for.
TWINS = _table(
    {
        "rm|git rm": "-r=--recursive -R=--recursive -f=--force",
        "git checkout|git switch|git worktree|git fetch": "-f=--force",
        "chmod|chown": "-R=--recursive",
        "cp|mv|ln": "-r=--recursive -R=--recursive -f=--force -t=--target-directory",
        "sed|perl": "-i=--in-place -e=--expression -E=--regexp-extended -f=--file",
        "git push": "-f=--force -d=--delete -u=--set-upstream -n=--dry-run",
        "git commit": "-n=--no-verify -a=--all -S=--gpg-sign -s=--signoff -m=--message",
        "git add": "-A=--all -f=--force -u=--update -p=--patch -n=--dry-run",
        "git clean": "-f=--force -n=--dry-run",
        "git branch": "-d=--delete -f=--force -D=--delete+--force -m=--move -M=--move+--force",
        "git tag": "-d=--delete -f=--force -s=--sign -a=--annotate",
        "git rebase": "-i=--interactive",
        "git pull": "-r=--rebase -f=--force",
        "git stash": "-u=--include-untracked",
        "su": "-c=--command",
        "gh": "-R=--repo -X=--method",
        "gh pr": "-R=--repo -d=--draft",
        "npm|pnpm|yarn|bun": "-g=--global -D=--save-dev",
        "pip": "-U=--upgrade -e=--editable -r=--requirement",
        "docker|podman|docker-compose": "-v=--volumes -a=--all",
        "kubectl|helm": "-n=--namespace -A=--all-namespaces",
        "curl": "-X=--request -k=--insecure",
    }
)

# Other names of a subcommand, as `other=usual`.
ALIASES = _table({"pnpm|bun": "i=install", "npm": "i=install add=install run-script=run t=test"})

# These run a script with or without the word `run`, unless a subcommand has its name.
OWN_SUBCOMMANDS = _table(
    {
        "npm|pnpm|yarn|mise": "add ci deploy exec install link pack publish remove update version",
        "bun": "add build install link publish remove test update",
    }
)

# Any other word after these is a script, or the program of an installed package.
BUILT_IN = _table(
    {
        "pnpm|yarn|bun": (
            "add audit bin build cache config create dedupe deploy dlx env exec fetch help i "
            "import info init install link list login logout ls npm outdated pack patch pm prune "
            "publish rebuild remove rm root run set setup start store test un uninstall unlink up "
            "update upgrade version view why workspace workspaces x"
        )
    }
)

# One dash starts a long option, as in `find -delete`.
UNBUNDLED = frozenset("find go terraform tofu java javac xcodebuild ffmpeg openssl gcc".split())

# How many words are subcommands. The rest are operands, whose order does not matter.
SUBCOMMANDS = {
    **dict.fromkeys("rm rmdir cp mv ln cat touch chmod chown kill pkill killall make".split(), 0),
    **dict.fromkeys("git pip cargo".split(), 1),
    **{f"git {it}": 2 for it in "stash remote worktree submodule bisect notes reflog lfs".split()},
    **{f"{it} {verb}": 1 for it in ("npm", "pnpm", "yarn", "bun") for verb in ("install", "add")},
}
