"""What `learn` finds in one project's real prompts, with the model behind a command.

DATA is a folder with real/, that folder, or one project in it.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.real import host
from benchmarks.real.projects import Project, project_folders, read_project
from benchmarks.real.replay import supported_topics
from benchmarks.real.scores import Scores
from benchmarks.table import table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real.learn", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--project", required=True, metavar="NAME")
    parser.add_argument(
        "--command",
        required=True,
        metavar="CMD",
        help="as for `learn`. It runs in a scratch folder, with a scratch HOME and environment",
    )
    parser.add_argument("--timeout", type=int, default=3600, metavar="SECONDS")
    parser.add_argument("--misses", action="store_true", help="also print what went wrong")
    parser.add_argument("--save", type=Path, metavar="FILE", help="keep the JSON of `learn`")
    arguments = parser.parse_args(argv)
    folders = {folder.name: folder for folder in project_folders(arguments.data)}
    if arguments.project not in folders:
        parser.error(f"{arguments.data} has no project {arguments.project}.")
    project = read_project(folders[arguments.project])
    learned = run(project, arguments.command, arguments.timeout)
    if arguments.save:
        arguments.save.write_text(json.dumps(learned, indent=2))
    scores = score(project, learned)
    for heading, misses in scores.misses.items():
        if arguments.misses or heading == "Repeated topics found":
            print("\n".join([f"## {heading} ({len(misses)})", *misses, ""]))
    print(table({project.name: scores.figures()}))


def run(project: Project, command: str, seconds: int) -> dict[str, Any]:
    with host.scratch_project():
        chat = Path("..", "chat.jsonl")
        chat.write_text("".join(f"{json.dumps(turn)}\n" for turn in _turns(project)))
        host.command("import", "transcript", str(chat), "--apply")
        return host.command("learn", "--apply", "--command", command, "--timeout", str(seconds))


def _turns(project: Project) -> Iterator[dict[str, str]]:
    for prompt in project.prompts.values():
        where = {"session": prompt.conversation, "time": prompt.time}
        if prompt.before:
            yield where | {"id": f"{prompt.id}-before", "role": "assistant", "text": prompt.before}
        yield where | {"id": prompt.id, "role": "user", "text": prompt.text}


def score(project: Project, learned: dict[str, Any]) -> Scores:
    """A repeated topic is found if one candidate has its labelled words from two conversations."""
    scores = Scores()
    for name in ("turns", "tokens", "requests", "false_quotes"):
        scores.count(name.replace("_", " "), learned[name])
    candidates = learned["candidates"]
    support = [_support(project, candidate) for candidate in candidates]
    scores.count("candidates", len(candidates))
    scores.mean("precision", map(bool, support))
    said_again = [
        bool(it) for c, it in zip(candidates, support, strict=True) if c["conversations"] > 1
    ]
    scores.count("candidates from several conversations", len(said_again))
    scores.mean("precision, of those", said_again)
    for candidate, topics in zip(candidates, support, strict=True):
        if not topics:
            scores.miss("Unsupported", candidate["text"], said=candidate["quotes"][0]["text"])
    _score_points(project, {topic for topics in support for topic in topics}, scores)
    _score_repeats(project, support, scores)
    return scores


def _support(project: Project, candidate: dict[str, Any]) -> dict[str, set[str]]:
    """The topics whose labels support its quotes, each with the conversations of those quotes."""
    topics = defaultdict(set)
    for quote in candidate["quotes"]:
        for topic in supported_topics(project.points, quote["turn_id"], quote["text"]):
            topics[topic].add(quote["conversation"])
    return topics


def _score_points(project: Project, caught: set[str], scores: Scores) -> None:
    clear = {point.topic: point for point in project.points if point.grade == "clear"}
    scores.count("clear points", len(clear))
    scores.mean("clear points caught", (topic in caught for topic in clear))
    for topic, point in clear.items():
        if topic not in caught:
            scores.miss("Clear points missed", point.rule, said=point.quote)


def _score_repeats(project: Project, support: list[dict[str, set[str]]], scores: Scores) -> None:
    labelled = defaultdict(set)
    for point in project.points:
        labelled[point.topic].add(project.prompts[point.prompt].conversation)
    repeated = {topic: len(where) for topic, where in labelled.items() if len(where) > 1}
    found = {
        topic: max((len(it.get(topic, ())) for it in support), default=0) for topic in repeated
    }
    scores.count("repeated topics", len(repeated))
    scores.count("repeated topics proposed", sum(times > 0 for times in found.values()))
    scores.count("repeated topics found as repeated", sum(times > 1 for times in found.values()))
    for topic, times in found.items():
        heading = "Repeated topics found" if times > 1 else "Repeated topics missed"
        scores.miss(heading, f"{topic}: in {times} of its {repeated[topic]} conversations")


if __name__ == "__main__":
    main()
