"""How often a first prompt is pointed to the conversation that settled its matter, and to others.

The tasks and chats are those of sde-bench (vectorize-io), labelled by its authors. The real prompts
have no labels for this, so `--show` prints their pointers to be read.
"""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from benchmarks.corpus import read_lines
from benchmarks.real import host
from benchmarks.real.projects import Project, Prompt, project_folders, read_project
from pi_memory.operations.opening import open_engine
from pi_memory.recall.turns.earlier import earlier_conversation, is_real

_SHOWN_CHARS = 160
_asked = count()


def pointer(prompt: str, known: set[str]) -> str | None:
    """The conversation that a new one is pointed to, if it opens with this prompt."""
    with open_engine(None, Path.cwd()) as engine, engine.store.read():
        found = earlier_conversation(engine, prompt)
    return found and found.conversation


@contextmanager
def project_with(turns: list[dict]) -> Iterator[set[str]]:
    """Imports the turns into a scratch project, and yields the ids of their conversations."""
    with host.scratch_project():
        add(turns)
        yield {turn["session"] for turn in turns}


def add(turns: list[dict]) -> None:
    if turns:
        file = Path.home() / f"chats-{next(_asked)}.jsonl"
        file.write_text("".join(f"{json.dumps(turn)}\n" for turn in turns), "utf-8")
        host.command("import", "transcript", str(file), "--apply")


def first_prompts(project: Project) -> list[Prompt]:
    firsts: dict[str, Prompt] = {}
    for prompt in project.prompts.values():
        if is_real(prompt.text):
            firsts.setdefault(prompt.conversation, prompt)
    return list(firsts.values())


def measure(folder: Path, strangers: list[str]) -> dict[str, str]:
    """`strangers` are prompts from other projects, to which no pointer is right."""
    chats, tasks = read_lines(folder / "chats.jsonl"), read_lines(folder / "tasks.jsonl")
    with project_with(chats) as known:
        found = [pointer(task["prompt"], known) for task in tasks]
        foreign = [pointer(prompt, known) for prompt in strangers]
    right = [it == task["conversation"] for it, task in zip(found, tasks, strict=True)]
    orphaned = []
    for task in tasks:
        # A task's conversations share the part of their id before the dash.
        own = task["conversation"].partition("-")[0]
        with project_with([it for it in chats if it["session"].partition("-")[0] != own]) as known:
            orphaned.append(pointer(task["prompt"], known))
    return {
        "tasks pointed to the right conversation": _of(right),
        "tasks pointed to another": _of(
            [it and not ok for it, ok in zip(found, right, strict=True)]
        ),
        "tasks with a pointer, their own conversations left out": _of(orphaned),
        "other projects' first prompts with a pointer": _of(foreign),
    }


def replay(project: Project, *, show: bool) -> str:
    """Each first prompt meets the project's own prompts and answers up to its time."""
    firsts, pointed = {it.id for it in first_prompts(project)}, []
    openings: dict[str, str] = {}
    with host.scratch_project():
        waiting: list[dict] = []
        for prompt in project.prompts.values():
            if prompt.id in firsts:
                add(waiting)
                waiting = []
                pointed.append(found := pointer(prompt.text, set(openings) - {prompt.conversation}))
                if show and found:
                    print(f"{_brief(prompt.text)}\n  -> {found}: {_brief(openings[found])}")
            openings.setdefault(prompt.conversation, prompt.text)
            said = {"session": prompt.conversation, "time": prompt.time or None}
            if prompt.before:
                waiting.append(said | {"role": "assistant", "text": prompt.before})
            waiting.append(said | {"role": "user", "text": prompt.text})
    return _of(pointed)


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
        figures[f"{project.name}: first prompts with a pointer"] = replay(project, show=given.show)
    for name, value in figures.items():
        print(f"{name:<58}{value:>10}")


if __name__ == "__main__":
    main()
