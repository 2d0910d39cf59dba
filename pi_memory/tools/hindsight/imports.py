"""The tools that bring files into a bank."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from pi_memory.exchange.transcripts.transcript import open_transcript
from pi_memory.hindsight import retaining
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.files import given_path
from pi_memory.hindsight.imports import batch, chats, seeds, sessions
from pi_memory.tools.hindsight.declaration import Camel, OnBank, Tags, tool
from pi_memory.tools.tool import Effect

Paths = Annotated[list[str], Meta(min_length=1, max_length=1_000)]


class Session(OnBank, frozen=True, kw_only=True):
    session_file: Annotated[str, Meta(description="The default is this conversation's.")] = ""
    dry_run: bool = False
    all_leaves: Annotated[bool, Meta(description="Abandoned branches too.")] = False


class Seeds(OnBank, frozen=True, kw_only=True):
    paths: Annotated[Paths, Meta(description="Files or folders inside the project.")]
    tags: Tags = ()
    dry_run: bool = True


class Chat(Camel, frozen=True, kw_only=True):
    source_file: str
    bank: Annotated[str, Meta(description="`global`, `project` or a bank id.")] = "global"
    dry_run: bool = False


class Files(OnBank, frozen=True, kw_only=True):
    files: Annotated[Paths, Meta(description="Up to 10 paths inside the project.")]
    context: str = ""
    tags: Tags = ()


@tool("import", "import", Effect.WRITES, Session)
def import_session(connection: Connection, given: Session) -> dict[str, Any]:
    """Import the transcript of a pi, Claude Code or Codex conversation. Try `dryRun` first."""
    if given.session_file:
        path = given_path(connection.place.cwd, given.session_file)
    else:
        path = sessions.current_transcript(connection.engine)
    found = sessions.session(connection, open_transcript(path), all_leaves=given.all_leaves)
    return _import(connection, connection.bank(given.bank), found, dry_run=given.dry_run)


@tool("import_seed_content", "import", Effect.WRITES, Seeds)
def import_seed_content(connection: Connection, given: Seeds) -> dict[str, Any]:
    """Import the project's .md, .txt and .json files. It only previews unless `dryRun` is false."""
    found = seeds.seeds(connection, given.paths, given.tags)
    return _import(connection, connection.bank(given.bank), found, dry_run=given.dry_run)


@tool("import_chat_transcript", "import", Effect.WRITES, Chat)
def import_chat_transcript(connection: Connection, given: Chat) -> dict[str, Any]:
    """Import a chat log in JSON Lines into the global bank."""
    bank = connection.bank(given.bank)
    found = chats.chat_log(connection, given_path(connection.place.cwd, given.source_file))
    return _import(connection, bank, found, dry_run=given.dry_run)


@tool("retain_files", "import", Effect.WRITES, Files)
def retain_files(connection: Connection, given: Files) -> dict[str, Any]:
    """Upload PDF, Office, image, audio or text files for the server to read in the background.
    Only text files can be redacted first. hindsight_list_operations shows the progress."""
    bank = connection.bank(given.bank)
    sent = retaining.upload(connection, bank, given.files, context=given.context, tags=given.tags)
    return {"bankId": bank.id} | sent


def _import(
    connection: Connection, bank: Bank, found: batch.Batch, *, dry_run: bool
) -> dict[str, Any]:
    # An agent is not kept waiting for a long import: the rest stays queued.
    seconds = connection.settings.timeout_ms / 1000
    with connection.client.within(seconds):
        imported = batch.run(connection, bank, [found], dry_run=dry_run, wait=seconds)
    fields = msgspec.structs.asdict(imported).items()
    return {_camel(name): value for name, value in fields} | {"dryRun": dry_run}


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


TOOLS = (import_session, import_seed_content, import_chat_transcript, retain_files)
