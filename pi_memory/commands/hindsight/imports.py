"""hindsight import-*: sends sessions, seed files and chat logs to a bank."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.framework.call import Person
from pi_memory.commands.framework.declare import Command
from pi_memory.commands.hindsight.memory import BankName
from pi_memory.commands.lines import Line, bad, caution, faint, good, next_step
from pi_memory.exchange.transcripts.transcript import open_transcript
from pi_memory.hindsight.api import mental_models
from pi_memory.hindsight.connection import Bank, Connection, connect
from pi_memory.hindsight.imports import batch, chats, seeds, sessions
from pi_memory.hindsight.imports.batch import BankImport, Batch
from pi_memory.hindsight.sync.flush import PATIENCE_SECONDS
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.wording import count

DryRun = Annotated[bool, "Only count what would be sent."]
AllLeaves = Annotated[bool, "Import abandoned branches too."]

_CREATE = "Create a mental model"
_OVERVIEW = "What are this project's conventions, decisions and known pitfalls?"


def _imported(result: BankImport) -> Iterator[Line]:
    size = f"{count(result.documents, 'document')} ({result.bytes:,} bytes)"
    verdicts: dict[str, Line] = {
        "dry-run": f"Would send {size} to {result.bank_id}.",
        "nothing-to-import": "There is nothing to import.",
        "imported": good(f"Imported {size} into {result.bank_id}."),
        "import-queued": caution(f"{result.queued:,} of {size} still wait in the queue."),
        "import-failed": bad(f"Hindsight did not take {result.failed:,} of {size}."),
    }
    yield verdicts[result.status]
    numbers = {
        "kept": result.kept,
        "dropped": result.dropped,
        "bytes dropped": result.dropped_bytes,
        "unreadable lines": result.bad_lines,
        "on the server already": result.unchanged,
        "from an earlier import replaced": result.removed,
    }
    if counted := [f"{number:,} {what}" for what, number in numbers.items() if number]:
        yield faint(f"{', '.join(counted)}.")
    yield from map(caution, filter(None, (*result.skipped[:20], result.problem)))
    if result.queued or result.failed:
        yield next_step("To follow it up", "hindsight queue --jobs")
    elif result.status == "imported":
        yield next_step("Mental models are not refreshed unasked", "hindsight models")


def _failed(result: BankImport) -> bool:
    return result.status == "import-failed"


def _importing(name: str) -> Callable[[Callable[..., BankImport]], Command]:
    return command(f"hindsight {name}", slash=f"hindsight:{name}", view=_imported, fails=_failed)


@_importing("import-current")
def import_current(
    call: Call,
    *,
    dry_run: DryRun = False,
    all_leaves: AllLeaves = False,
    bank: BankName = "project",
) -> BankImport:
    """Import the current conversation's transcript."""
    return _import_session(
        call, sessions.current_transcript(call.in_conversation()), bank, all_leaves, dry_run
    )


@_importing("import-file")
def import_file(
    call: Call,
    file: Annotated[Path, "A pi, Claude Code, Codex or Copilot CLI transcript."],
    *,
    dry_run: DryRun = False,
    all_leaves: AllLeaves = False,
    bank: BankName = "project",
) -> BankImport:
    """Import one transcript."""
    return _import_session(call, file, bank, all_leaves, dry_run)


@_importing("import-project-sessions")
def import_project_sessions(
    call: Call,
    *,
    dry_run: DryRun = False,
    all_leaves: AllLeaves = False,
    bank: BankName = "project",
) -> BankImport:
    """Import every transcript that was made in this repository."""
    return _import(
        call, bank, dry_run, lambda it: sessions.project_sessions(it, all_leaves=all_leaves)
    )


@_importing("import-seed")
def import_seed(
    call: Call,
    paths: Annotated[Sequence[Path], Arg("Files or folders inside the project.", "PATH")],
    *,
    apply: Annotated[bool, "Send them. Without this it is a dry run."] = False,
    bank: BankName = "project",
) -> BankImport:
    """Import the project's .md, .txt and .json files."""
    return _import(call, bank, not apply, lambda it: [seeds.seeds(it, paths)])


@_importing("import-chat")
def import_chat(
    call: Call,
    file: Annotated[Path, "The log, in JSON Lines."],
    *,
    dry_run: DryRun = False,
    bank: BankName = "global",
) -> BankImport:
    """Import a chat log."""
    return _import(call, bank, dry_run, lambda it: [chats.chat_log(it, file)])


def _import_session(
    call: Call, file: Path, bank: str, all_leaves: bool, dry_run: bool
) -> BankImport:
    transcript = open_transcript(file)
    return _import(
        call, bank, dry_run, lambda it: [sessions.session(it, transcript, all_leaves=all_leaves)]
    )


def _import(
    call: Call, bank_name: str, dry_run: bool, read: Callable[[Connection], Iterable[Batch]]
) -> BankImport:
    with connect(call.engine) as connection:
        bank = connection.bank(bank_name)
        result = batch.run(
            connection, bank, read(connection), dry_run=dry_run, wait=PATIENCE_SECONDS
        )
        if call.person and result.status == "imported" and result.unchanged < result.documents:
            try:
                call.notify(_offer_models(call.person, connection, bank))
            except PiMemoryError as error:
                call.notify(f"The import is complete, but: {error}")
        return result


def _offer_models(person: Person, connection: Connection, bank: Bank) -> str:
    """An import is when a mental model goes out of date. Returns what was done."""
    models = mental_models.listed(connection, bank)
    refresh = f"Refresh {count(len(models), 'mental model')}"
    options = [*([refresh] if models else []), _CREATE, "Not now"]
    choice = person.choose("Imported. Should a mental model take it in?", options)
    if choice == refresh:
        for model in models:
            mental_models.refresh(connection, bank, model.id)
        return f"Hindsight is refreshing {count(len(models), 'mental model')}."
    title = person.ask("Its name:", "Project overview") if choice == _CREATE else None
    if title and (question := person.ask("The question that it answers:", _OVERVIEW)):
        mental_models.create(connection, bank, title, question)
        return f"Hindsight is writing the mental model {title!r}."
    return "No mental model was changed."
