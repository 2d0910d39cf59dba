"""How seldom a person has to say something twice, on real conversations.

DATA is a folder with real/, that folder, or one project in it.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.real import learning, relevance
from benchmarks.real.projects import Project, project_folders, read_project
from benchmarks.real.scores import Scores
from benchmarks.table import table

_PARTS = {"replay": learning.measure, "relevance": relevance.measure}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--project", nargs="+", metavar="NAME", help="leave out the others")
    parser.add_argument("--only", choices=_PARTS)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--misses", action="store_true", help="also print what went wrong")
    output.add_argument("--json", action="store_true", help="print the figures as JSON")
    arguments = parser.parse_args(argv)
    folders = {folder.name: folder for folder in project_folders(arguments.data)}
    if not folders:
        parser.error(f"{arguments.data} has no project with prompts.jsonl and lasting.jsonl.")
    names = arguments.project or list(folders)
    if unknown := [name for name in names if name not in folders]:
        parser.error(f"There is no project {unknown[0]}. Choose from {', '.join(folders)}.")
    projects = [read_project(folders[name]) for name in names]
    parts = [arguments.only] if arguments.only else list(_PARTS)
    results = {part: _measure(part, projects) for part in parts}
    figures = {part: _columns(by_project) for part, by_project in results.items()}
    if arguments.json:
        print(json.dumps(figures, indent=2))
        return
    tables = [f"{part}\n\n{table(columns)}" for part, columns in figures.items() if columns]
    print("\n\n".join([*(_misses(results) if arguments.misses else ()), *tables]))


def _measure(part: str, projects: list[Project]) -> dict[str, Scores]:
    by_project = {}
    for project in projects:
        print(f"{part}: {project.name}", file=sys.stderr)
        by_project[project.name] = _PARTS[part](project)
    return by_project


def _columns(by_project: dict[str, Scores]) -> dict[str, dict[str, float]]:
    total = Scores()
    for scores in by_project.values():
        total.include(scores)
    columns = {"total": total} | by_project
    return {name: figures for name, scores in columns.items() if (figures := scores.figures())}


def _misses(results: dict[str, dict[str, Scores]]) -> Iterator[str]:
    for by_project in results.values():
        for name, scores in by_project.items():
            for heading, misses in sorted(scores.misses.items()):
                yield "\n".join([f"## {name}: {heading} ({len(misses)})", *misses])


if __name__ == "__main__":
    main()
