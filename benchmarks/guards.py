"""Guards on twenty common commands over real tool calls, and the guards that real rules suggest.

python -m benchmarks.guards DATA [--hits] [--misses] [--suggestions]
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from benchmarks.real.projects import project_folders, read_project
from pi_memory.calls.firing import fires_on
from pi_memory.calls.making import make_guard
from pi_memory.calls.tool_call import read_call
from pi_memory.judge.guards.suggestion import suggest

COMMANDS = """
    git commit, git commit --amend, git push, git push --force, git reset, git checkout -b,
    git add -A, git stash, git rebase, git merge, git branch -D, gh pr create, gh api, rm -rf, npm,
    bun test, go test, mise run test:ci, curl, sed -i
"""
ROOT = Path("/project")


def real_calls(folder: Path) -> list[dict[str, str]]:
    lines = (folder / "prompts.jsonl").read_text(encoding="utf-8").split("\n")
    return [call for line in lines if line for call in json.loads(line).get("calls", [])]


def report_guards(calls: list[dict[str, str]], show_hits: bool, show_misses: bool) -> None:
    guards = [make_guard(command=words) for words in COMMANDS.strip().split(",")]
    started = time.process_time()
    read = [read_call(call["tool"], call, ROOT) for call in calls]
    fired = {guard: [fires_on(guard, call, ROOT) for call in read] for guard in guards}
    each = 1000 * (time.process_time() - started) / max(len(calls), 1)
    print(f"{len(calls):,} calls, {each:.2f} ms each for all {len(guards)} guards")
    print(f"{'guard':22} {'hits':>6} {'only the guard':>15} {'only the text':>14}")
    lines = [call.get("command", "") for call in calls]
    for guard, results in fired.items():
        outcomes = list(zip(lines, results, strict=True))
        hits = Counter(hit for hit in results if hit)
        unspelled = sum(bool(hit) and guard.command not in line for line, hit in outcomes)
        passed = Counter(line for line, hit in outcomes if not hit and guard.command in line)
        print(f"{guard.command:22} {hits.total():6} {unspelled:15} {passed.total():14}")
        for hit, count in sorted(hits.items()) if show_hits else ():
            print(f"    hit {count:3}x {hit[:150]!r}")
        for line, count in passed.items() if show_misses else ():
            at = line.index(guard.command)
            print(f"    passed {count:3}x {line[max(at - 50, 0) : at + 50]!r}")


def report_suggestions(name: str, rules: list[str], show: bool) -> None:
    guards = {rule: suggest(rule) for rule in rules}
    print(f"{name}: {sum(map(bool, guards.values()))} of {len(guards)} get a suggestion")
    for rule, guard in guards.items() if show else ():
        if guard:
            print(f"    {guard.wording}\n        {rule}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--hits", action="store_true", help="every command that a guard fires on")
    parser.add_argument("--misses", action="store_true", help="those that only hold its words")
    parser.add_argument("--suggestions", action="store_true", help="each one, with its rule")
    options = parser.parse_args()
    if not (folders := project_folders(options.data)):
        parser.error(f"{options.data} holds no project with prompts.jsonl and lasting.jsonl.")
    calls = [call for folder in folders for call in real_calls(folder)]
    report_guards(calls, options.hits, options.misses)
    projects = [read_project(folder) for folder in folders]
    clear = [point.rule for it in projects for point in it.points if point.grade == "clear"]
    played = [call.content for it in projects for call in it.played_calls]
    report_suggestions("Distinct clear rules", clear, options.suggestions)
    report_suggestions("Distinct played calls", played, options.suggestions)


if __name__ == "__main__":
    main()
