"""Whether an inbox that nobody has reviewed counts each point as often as it was made."""

import argparse
from collections import Counter
from itertools import combinations
from pathlib import Path

from benchmarks.real import host
from benchmarks.real.projects import Project, project_folders, read_project
from benchmarks.real.replay import supported_topics


def measure(project: Project) -> Counter[str]:
    """Only the prompts with a label or a played call are sent."""
    wanted = {it.prompt for it in (*project.points, *project.played_calls)}
    topics: dict[str, set[str]] = {}
    conversation: dict[str, str] = {}
    with host.scratch_project(), host.memory_write_tool() as write:
        for prompt in (it for it in project.prompts.values() if it.id in wanted):
            host.submit(prompt, prompt.conversation)
            for call in (it for it in project.played_calls if it.prompt == prompt.id):
                write(call)
            waiting = host.command("inbox")["candidates"]
            for new in (it for it in waiting if it["id"] not in topics):
                topics[new["id"]] = supported_topics(project.points, prompt.id, new["quote"])
                conversation[new["id"]] = prompt.conversation
    found = Counter(candidates=len(waiting))
    for one, other in combinations(waiting, 2):
        if conversation[one["id"]] != conversation[other["id"]]:
            same = bool(topics[one["id"]] & topics[other["id"]])
            if other["id"] in (it["id"] for it in one["siblings"]):
                found["right" if same else "wrong"] += 1
            elif same:
                found["missed"] += 1
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    for folder in project_folders(parser.parse_args().data):
        print(folder.name, dict(measure(read_project(folder))))
