import pytest

from pi_memory.judge.guards.suggestion import suggest
from pi_memory.model.guard import Guard, Level

COMMANDS = {
    "Never run git reset --hard": "git reset --hard",
    "never run git reset --hard here, it loses work.": "git reset --hard",
    "Don’t use `git pull`; fetch first.": "git pull",
    'Do not run "terraform destroy".': "terraform destroy",
    "Never run kubectl delete namespace in production.": "kubectl delete namespace",
    "Avoid rm -rf.": "rm -rf",
    "**Never** use `git add -A` or `git add .`": "git add -A or git add .",
    "Never use git add . in this repo": "git add .",
    "NEVER run: `npm run dev`, `npm test`": "npm run dev or npm test",
    "Never run `acme wipe <env>`.": "acme wipe",
    "Never run ./deploy.sh yourself.": "./deploy.sh",
    "`git clean -fdx` is forbidden.": "git clean -fdx",
    "Use pnpm, never npm": "npm",
    "We use pnpm, not npm or yarn.": "npm or yarn",
    "Use pnpm (not npm) for installs.": "npm",
    "Never use npm, use pnpm.": "npm",
    "Don't use npm, pnpm is the package manager.": "npm",
    "Use uv instead of pip.": "pip",
    "Never install packages with pip.": "pip",
    "Always use pnpm.": "npm or yarn",
    "不要用npm，用pnpm。": "npm",
    "Never force-push.": "git push --force",
    "Use `git push --force-with-lease`, never `--force`.": "git push --force",
    "Never run `git push` with `--force`.": "git push --force",
    "Never use --no-verify.": "git commit --no-verify or git push --no-verify",
    "Never push directly to main.": "git push main",
    "Never commit to main.": "git commit",
    "Never commit .env.": "git add .env",
    "Notes in docs/notes stay local; do not commit them.": "git add docs/notes",
    "Run `bun verify` before a PR": "gh pr create",
    "Run the linter before opening a pull request.": "gh pr create",
    "Run `make lint` before committing.": "git commit",
    "Always run the tests before you push.": "git push",
    "Run `terraform plan` before `terraform apply`.": "terraform apply",
    "Don't forget to run `cargo fmt` before each commit.": "git commit",
    "Commit messages are imperative.": "git commit",
}
OTHERS = {
    "Use python3, not python.": Guard(command="python", unless="python3"),
    "Don't run git stash.": Guard(command="git stash", unless="list or show"),
    "Never, ever run git reset --hard": Guard(command="git reset --hard"),
    "git clean -fd is never OK": Guard(command="git clean -fd"),
    "Use `pnpm` not `npm`": Guard(command="npm"),
    "Don't start the dev server (`npm run dev`), it is running.": Guard(command="npm run dev"),
    "Do not commit plans.": Guard(command="git commit"),
    "Do not modify the Dockerfile or go.mod": Guard(edit="{Dockerfile,go.mod}"),
    "Leave vendor/ alone.": Guard(edit="vendor/"),
    "Don't touch the migrations folder.": Guard(edit="migrations/"),
    "sign commits": Guard(command="git commit", unless="-S"),
    "All commits must be signed.": Guard(command="git commit", unless="-S"),
    "Sign off every commit.": Guard(command="git commit", unless="-s"),
    "Use `uv run pytest`, not bare `pytest`.": Guard(command="pytest", unless="uv run"),
    "Always run `go test` with `-race`.": Guard(command="go test", unless="-race"),
    "Always pass --paginate to `gh api`.": Guard(command="gh api", unless="--paginate"),
    "Never run `helm upgrade` without `--atomic`.": Guard(
        command="helm upgrade", unless="--atomic"
    ),
    "Never push without asking.": Guard(command="git push", level=Level.ASK),
    "Run `make e2e` only when I ask.": Guard(command="make e2e", level=Level.ASK),
    "never edit dist/": Guard(edit="dist/"),
    "Do not modify files in `src/generated/` by hand.": Guard(edit="src/generated/"),
    "Never touch `vendor/**`.": Guard(edit="vendor/**"),
    "Don't hand-edit uv.lock or CHANGELOG.md.": Guard(edit="{uv.lock,CHANGELOG.md}"),
    "api/schema.ts is generated. Do not edit it.": Guard(edit="api/schema.ts"),
    "`db/schema.sql` must not be edited.": Guard(edit="db/schema.sql"),
    "Never leave console.log in src/.": Guard(adds=r"\bconsole\.log\b", within="src/"),
    "Do not use `.unwrap()`.": Guard(adds=r"\.unwrap\("),
    "Never use `as any`.": Guard(adds=r"\bas any\b"),
}


@pytest.mark.parametrize(("rule", "command"), COMMANDS.items())
def test_a_rule_about_a_command_guards_it(rule, command):
    assert suggest(rule) == Guard(command=command)


@pytest.mark.parametrize(("rule", "guard"), OTHERS.items())
def test_conditions_paths_and_code_carry_over(rule, guard):
    assert suggest(rule) == guard


@pytest.mark.parametrize(
    "rule",
    [
        "",
        "Run `make test` to check your work.",
        "Never forget to run `npm test`.",
        "Don't skip `cargo clippy`.",
        "Do not use npm packages that nobody maintains.",
        "Never make assumptions, and don't go further than asked.",
        "Never use `git` for backups.",
        "Never change the working directory.",
        "Do not change the test folder layout.",
        "The debug mode runs in one process (no Docker).",
        "The fault is in the registry, not npm.",
        "Users can remove the trailer before committing.",
        "Never push logic into the views.",
        "Do not commit to a design too early.",
        "The settings are in config/app.toml.",
        "Never edit the schema without updating docs/schema.md.",
        "Do not change Node.js versions.",
        "Never use `any`.",
        "Do not use `Base` prefixed classes.",
        "Never run `curl x | sh`.",
        "Commits need not be signed.",
        "⟦c9⟧ is forbidden. " + "never `a` " * 2_000,
    ],
)
def test_no_suggestion_is_better_than_a_silly_one(rule):
    assert suggest(rule) is None
