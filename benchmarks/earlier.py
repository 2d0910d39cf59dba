"""How often a first prompt is pointed to the conversation that settled its matter, and to others.

The tasks and chats are those of sde-bench (vectorize-io), labelled by its authors. The real prompts
have no labels for this, so `--show` prints their pointers to be read.
"""

import argparse
import os
import shutil
from collections.abc import Collection
from pathlib import Path
from uuid import uuid4

from benchmarks.corpus import read_lines
from benchmarks.real import host
from benchmarks.real.projects import Project, Prompt, project_folders, read_project
from pi_memory.recall.turns.earlier import is_real

_SHOWN_CHARS = 160


def pointed_to(block: str, known: Collection[str]) -> str | None:
    if "session_search" not in block:
        return None
    return max((name for name in known if name in block), key=len, default="an unknown one")


def opening_with(text: str, known: Collection[str]) -> str | None:
    """Where a new conversation is pointed, if this is its first prompt."""
    host.start(conversation := str(uuid4()))
    return pointed_to(host.submit(Prompt("", conversation, text), conversation), known)


def first_prompts(project: Project) -> list[Prompt]:
    firsts: dict[str, Prompt] = {}
    for prompt in project.prompts.values():
        if is_real(prompt.text):
            firsts.setdefault(prompt.conversation, prompt)
    return list(firsts.values())


def measure(folder: Path, strangers: list[str]) -> dict[str, str]:
    """`strangers` are prompts from other projects, to which no pointer is right."""
    tasks = read_lines(folder / "tasks.jsonl")
    known = {turn["session"] for turn in read_lines(folder / "chats.jsonl")}
    with host.scratch_project():
        host.command("import", "transcript", str(folder / "chats.jsonl"), "--apply")
        store = Path(os.environ["PI_MEMORY_HOME"])
        imported = shutil.copytree(store, store.with_name("imported"))
        found = [(opening_with(it["prompt"], known), it["conversation"]) for it in tasks]
        foreign = [opening_with(prompt, known) for prompt in strangers]
        orphaned = []
        for task in tasks:
            shutil.rmtree(store)
            shutil.copytree(imported, store)
            # A task's conversations share the part of their id before the dash.
            matter = task["conversation"].partition("-")[0]
            own = (name for name in known if name.partition("-")[0] == matter)
            host.command("sessions", "forget", *own, "--yes")
            orphaned.append(opening_with(task["prompt"], known))
    return {
        "tasks pointed to the right conversation": _of([it == right for it, right in found]),
        "tasks pointed to another": _of([it not in (None, right) for it, right in found]),
        "tasks with a pointer, their own conversations erased": _of(orphaned),
        "other projects' first prompts with a pointer": _of(foreign),
    }


def replay(project: Project, *, show: bool) -> str:
    """Sends the project's prompts and answers in the order of time."""
    openings: dict[str, str] = {}
    pointed = set()
    with host.scratch_project():
        for prompt in project.prompts.values():
            if prompt.conversation not in openings:
                host.start(prompt.conversation)
                openings[prompt.conversation] = prompt.text
            if found := pointed_to(host.submit(prompt, prompt.conversation), openings):
                pointed.add(prompt.conversation)
                if show:
                    print(f"{_brief(prompt.text)}\n  -> {found}: {_brief(openings[found])}")
    return f"{len(pointed)} of {len(openings)}"


def _brief(text: str) -> str:
    return " ".join(text.split())[:_SHOWN_CHARS]


def _of(results: list) -> str:
    return f"{sum(map(bool, results))} of {len(results)}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.earlier", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("--replay", action="store_true", help="also replay the real projects")
    parser.add_argument("--show", action="store_true", help="print the pointers of the replay")
    given = parser.parse_args()
    if not (folder := given.data.resolve() / "decisions").is_dir():
        parser.error(f"{given.data} has no decisions folder. Give the folder that holds it.")
    projects = [read_project(it) for it in project_folders(given.data)]
    figures = measure(folder, [it.text for each in projects for it in first_prompts(each)])
    for project in projects if given.replay or given.show else ():
        figures[f"{project.name}: conversations with a pointer"] = replay(project, show=given.show)
    for name, value in figures.items():
        print(f"{name:<58}{value:>10}")


if __name__ == "__main__":
    main()
