"""A tour of pi-memory: the real command line, on a copy of `shop`, in a scratch home."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

PROGRAM = (sys.executable, "-m", "pi_memory")
QUESTION = "Which type should the price column have?"


def step(title):
    print(f"\n\n== {title}", flush=True)


def run(*words, code=0):
    print(f"\n$ pi-memory {shlex.join(words)}", flush=True)
    if subprocess.run([*PROGRAM, *words], check=False).returncode != code:
        sys.exit("The demo stopped: that command did not end as it should.")


def ask(*words):
    return json.loads(subprocess.check_output([*PROGRAM, *words, "--json"]))


def before_call(command):
    call = {"session_id": "demo", "tool_name": "Bash", "tool_input": {"command": command}}
    hook = [*PROGRAM, "hook", "claude-code", "PreToolUse"]
    printed = subprocess.check_output(hook, input=json.dumps(call), text=True)
    return (
        json.loads(printed)["hookSpecificOutput"] if printed else sys.exit("The guard was silent.")
    )


def record_saying(word):
    return next(record["id"] for record in ask("list")["records"] if word in record["text"])


def tour(home):
    step("Import the repository's rules. They wait in the inbox until a person approves them.")
    run("import", "instructions", "AGENTS.md", "--apply")
    run("approve", "--all")

    step("A secret is rejected.")
    made_up = "ghp_" + os.urandom(18).hex()
    run("write", f"Always push with the token {made_up}")

    step("A correction supersedes the old rule, and history keeps both.")
    old = record_saying("npm")
    run("remember", "Use pnpm to install packages, never npm.", "--supersede", old)
    run("history", old)

    step("Every conversation starts with what you taught, even a rule that no task resembles.")
    run("remember", "Do not add comments that restate the code.")
    run("briefing")

    step("A guard stops the mistake before it runs. Words that only mention it pass.")
    run("guard", "add", record_saying("pnpm"), "--command", "npm", "--level", "block")
    run("guard", "check", 'git commit -m "Stop using npm"')
    print("\nClaude Code is about to run `cd web && npm install lodash`. Its hook answers:")
    answer = before_call("cd web && npm install lodash")
    print(f"{answer['permissionDecision']}\n{answer['permissionDecisionReason']}")

    step("Recall goes by meaning: this question shares no word with its answer.")
    run("context", QUESTION)
    if record_saying("cents") not in ask("context", QUESTION)["ids"]:
        sys.exit("The rule was not recalled. Recall by meaning needs the model: see `doctor`.")

    step("X-ray says why each record is in or out.")
    run("xray", QUESTION)

    step("A purge leaves no trace of a record, and keeps it from coming back.")
    statement = "Our takeover of Quillfeather stays confidential until March."
    run("remember", statement)
    run("forget", record_saying("Quillfeather"), "--purge", "--yes")
    files = [path for path in home.rglob("*") if path.is_file()]
    holding = [path for path in files if b"quillfeather" in path.read_bytes().lower()]
    print(f"\nFiles in the home folder that still hold the name: {len(holding)} of {len(files)}")
    if holding:
        sys.exit("The purge left a trace.")
    run("remember", statement, code=1)
    run("verify")


if __name__ == "__main__":
    with TemporaryDirectory(prefix="pi-memory-demo-") as scratch:
        shop = shutil.copytree(Path(__file__).parent / "shop", Path(scratch) / "shop")
        subprocess.run(["git", "init", "--quiet", shop], check=True)
        os.chdir(shop)
        # A sync that the user has set up must not receive the demo's records.
        for name in [name for name in os.environ if "HINDSIGHT" in name]:
            del os.environ[name]
        os.environ["PI_CODING_AGENT_DIR"] = str(Path(scratch) / "pi")
        os.environ["PI_MEMORY_HOME"] = str(Path(scratch) / "home")
        tour(Path(scratch) / "home")
        os.chdir(Path(scratch).parent)
