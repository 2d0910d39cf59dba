"""A short life of a store that leaves something in every table."""

from tests.proof.routes import server_that_is_down
from tests.support import transcripts as samples

REMOTE = "git@example.com:team/shop.git"
FILES = {"AGENTS.md": "- Run the linter before every commit.\n", "src/money.py": "CENTS = 100\n"}
CENTS = "Store money as integer cents, never as a float."
DELETED = "Deploy only on Tuesdays."
PURGED = "Our takeover of Quillfeather stays confidential until March."
SAID = "Why does the checkout page time out?"


def live(run, repo):
    """`run` takes a command's words and returns its JSON."""

    def remember(*words):
        return run("remember", *words)["record"]["id"]

    cents = remember(CENTS, "--cite", "src/money.py", "--tag", "money", "--not-when", "reports")
    remember("Answer in British English.", "--global", "--layer", "L1")
    remember("部署前先运行测试", "--when", "make deploy", "--path", "deploy/**")
    remember("CI runs on Buildkite.", "--supersede", remember("CI runs on Jenkins."))
    remember("Always squash commits before merging.")
    remember("Never squash commits before merging.")
    run("edit", cents, "--pin")
    run("patch", "undo")
    run("reinforce", cents)
    run("forget", remember(DELETED))
    run("forget", remember(PURGED), "--purge", "--yes")
    run("approve", run("write", "Never commit generated protobuf files.")["candidate_id"])
    run("reject", run("write", "Always write timestamps in ISO format.")["candidate_id"])
    run("import", "instructions", "AGENTS.md", "--apply")
    run("curate")
    run("write", "Chose Postgres #decision", "--target", "daily")
    run("scratchpad", "add", "Fix the login test")
    run("context", "Which type should the price column have?")
    transcript = samples.save(repo / "chat.jsonl", samples.chat(SAID, "A query has no index."))
    run("import", "transcript", transcript, "--apply")
    run("conversation", "tag", "add", "spring", "--thread", "one")
    run("background", "enqueue", "diagnostics")
    with server_that_is_down() as url:
        run("hindsight", "init", "--url", url)
        run("hindsight", "config", "recall.enabled", "false")
        run("hindsight", "queue", "--jobs")
    return cents
