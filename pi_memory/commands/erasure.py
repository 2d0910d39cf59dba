"""Shows an erasure's plan before it is carried out, and its outcome afterwards."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pi_memory.commands.framework import Call
from pi_memory.commands.lines import Line, Span, caution, faint, name
from pi_memory.model.wording import count
from pi_memory.operations.forget import Erasure, Item, Plan
from pi_memory.operations.projects import list_projects
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import printable

_TEXT_CHARS = 300
_IDS_SHOWN = 10
_WORDS_SHOWN = 30


def asking(
    call: Call, lead: str, question: str, *, yes: bool, barred: str = ""
) -> Callable[[Plan], None] | None:
    """`barred` introduces what cannot be stored afterwards."""

    def confirm(plan: Plan) -> None:
        projects = {project.id: project.name for project in list_projects(call.engine)}
        lines = [lead, *_planned(plan, projects, barred), question]
        call.confirm(printable(redact("\n".join(lines))), yes=False)

    return None if yes else confirm


def outcome(result: Erasure, besides: Sequence[str] = ()) -> Iterator[Line]:
    """`besides` names the kinds that the caller has reported itself."""
    others = [it for it in result.erased if it.kind not in besides]
    for lead, whole in (("Also erased:" if besides else "Erased:", True), ("Taken out of:", False)):
        if kinds := Counter(it.kind for it in others if it.whole is whole):
            yield f"{lead} {', '.join(_counted(number, kind) for kind, number in kinds.items())}."
    if result.backups:
        yield f"The same is erased from {count(len(result.backups), 'backup')}."
    yield from _listed("Deleted, as it may have held the text:", result.deleted_files)
    if result.kept_ids:
        yield (caution("These say some of it, or much the same, and stay:"), ids(result.kept_ids))
    yield from map(caution, _listed("Not pi-memory's, so left as it is:", result.kept_files))
    yield from map(caution, _shared(result.shared_files))
    if not result.finished:
        yield caution("The text is gone, but its vector waits for a Python with sqlite-vec.")
    elif result.erased:
        apart = result.kept_ids or result.kept_files or result.shared_files
        text = "Apart from those, the text" if apart else "The text"
        yield faint(f"{text} is gone from the store, its backups and the saved reports.")


def ids(found: Sequence[str]) -> Span:
    more = f" and {len(found) - _IDS_SHOWN:,} more" if len(found) > _IDS_SHOWN else ""
    return name("".join(f" {id_}" for id_ in found[:_IDS_SHOWN]) + more)


def longer_words(found: Iterable[str]) -> str:
    found = sorted(found)
    more = f" and {len(found) - _WORDS_SHOWN:,} more" if len(found) > _WORDS_SHOWN else ""
    return f"Longer words that only contain it stay: {', '.join(found[:_WORDS_SHOWN])}{more}."


def _planned(plan: Plan, projects: dict[str, str], barred: str) -> Iterator[str]:
    by_project = defaultdict(list)
    for item in plan.goes:
        by_project[item.project].append(item)
    for project, items in by_project.items():
        yield (
            f"In {projects.get(project, project)} ({project}):" if project else "In no one project:"
        )
        yield from map(_line, items)
    if not plan.goes:
        yield "Nothing in the store holds it."
    if plan.stays:
        yield "These say some of it, or much the same, and stay:"
        yield from map(_line, plan.stays)
    if plan.longer_words:
        yield longer_words(plan.longer_words)
    yield from _listed("Wherever these backups hold it, it is erased too:", plan.files.purged)
    yield from _listed("These files may hold it, and are deleted:", plan.files.deleted)
    yield from _listed("These are not pi-memory's, and are left as they are:", plan.files.foreign)
    yield from _shared(plan.shared)
    yield from _listed(barred, [_one_line(text) for text in plan.barred])


def _shared(files: Sequence[Path]) -> list[str]:
    step = (
        "To take it out, run `pi-memory share --apply` there, and commit. "
        "Git's history and your teammates' stores keep their copies."
    )
    return _listed("These shared files still hold it:", files) + [step] * bool(files)


def _line(item: Item) -> str:
    return f"  {item.kind} {item.id}{'' if item.whole else ' loses'}: {_one_line(item.text)}"


def _one_line(text: str) -> str:
    line = " ".join(redact(text).split())
    return line if len(line) <= _TEXT_CHARS else f"{line[:_TEXT_CHARS]}…"


def _listed(lead: str, entries: Sequence[Path | str]) -> list[str]:
    return [lead, *(f"  {entry}" for entry in entries)] if entries else []


def _counted(number: int, kind: str) -> str:
    return f"{count(number, 'piece')} of evidence" if kind == "evidence" else count(number, kind)
