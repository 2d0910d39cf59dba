"""export."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Raw, Struct

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, good, name
from pi_memory.engine import leftovers
from pi_memory.engine.home import STORE
from pi_memory.exchange import export as exporting
from pi_memory.exchange.export import ExportFormat
from pi_memory.exchange.instructions.files import is_rule_file
from pi_memory.exchange.instructions.markdown import is_export
from pi_memory.exchange.json_rows import FILE_BYTES
from pi_memory.files import read_text, write_file
from pi_memory.model.errors import BadInput


class Exported(Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: ExportFormat
    saved: tuple[Path, ...] = ()
    text: str = ""


def _exported(result: Exported | Raw) -> Iterator[Line]:
    if isinstance(result, Raw):
        yield bytes(result).decode()
    elif result.saved:
        yield (good("Exported to "), name(str(result.saved[0])), ".")
    else:
        yield result.text.removesuffix("\n")


@command("export", slash="memory-export", view=_exported, redacted=False)
def export(
    call: Call,
    *,
    format_: Annotated[
        ExportFormat, "json is the whole store; markdown is this project's rules."
    ] = ExportFormat.JSON,
    redacted: Annotated[bool, "Leave out conversations, history and personal details."] = False,
    project_only: Annotated[bool, "Leave out global records and other projects."] = False,
    output: Annotated[Path | None, Arg("Write to this file instead of stdout.", "FILE")] = None,
) -> Exported | Raw:
    """Write memory out as JSON, pi-governance or Markdown.

    `import bundle FILE --apply --as-mine` restores a JSON export without loss.
    """
    text = exporting.export(call.engine, format_, redacted=redacted, project_only=project_only)
    if format_ is not ExportFormat.MARKDOWN and len(text.encode()) > FILE_BYTES:
        call.notify("This export is too large to import again. Use `pi-memory backup` as well.")
    if output is None:
        is_json = format_ is not ExportFormat.MARKDOWN
        return Raw(text.removesuffix("\n")) if is_json else Exported(format=format_, text=text)
    target, home = output.resolve(), call.engine.home.resolve()
    if target.parent == home and target.name.startswith(STORE):
        raise BadInput(f"{output} is the store itself. Name another file.")
    if target.is_file() and is_rule_file(target):
        held = read_text(target, FILE_BYTES)
        if held.strip() and not is_export(held):
            raise BadInput(f"{output} holds instructions that would be lost. Name another file.")
    if output.exists() and not output.is_file():
        output.write_bytes(text.encode())  # a pipe or a device, which must not be replaced
    else:
        private = not redacted and format_ is not ExportFormat.MARKDOWN
        with leftovers.noted(home, target) as partial:
            write_file(target, text, private=private, partial=partial)
    if target.is_relative_to(home):
        call.notify("A purge does not reach an export, even one in the home folder.")
    return Exported(format=format_, saved=(output,))
