"""hindsight recall, retain, reflect and models. Each relays the JSON that the server sent."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from pi_memory.commands import arguments as shared
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, Table, caution, faint, good, name, strong
from pi_memory.hindsight.api import mental_models, replies
from pi_memory.hindsight.connection import connect
from pi_memory.tools.hindsight.surface import call_for_person

BankName = Annotated[str, Arg("`project`, `global` or a bank id.", "BANK")]
Query = Annotated[str, Arg("The question, or - to read it from stdin.", text=True)]


def _recalled(result: dict[str, Any]) -> Iterator[Line]:
    facts = [it for it in result["results"] if isinstance(it, dict)]
    rows = [(faint(fact.get("type", "")), fact["text"]) for fact in facts]
    yield Table(rows) if rows else f"Hindsight has nothing on that in {result['bankId']}."


def _retained(receipt: dict[str, Any]) -> Iterator[Line]:
    verb = "Retained " if receipt["status"] == "delivered" else "Queued "
    yield (good(verb), name(receipt["documentId"]), f" in {receipt['bankId']}.")
    if "note" in receipt:
        yield caution(receipt["note"])


def _reflected(result: dict[str, Any]) -> list[Line]:
    return [str(result.get("text", ""))]


def _models(result: dict[str, Any]) -> Iterator[Line]:
    if model := result.get("model"):
        yield (strong(model["name"]), faint(f"  {model['id']}"))
        yield faint(f"Question: {model['source_query']}")
        yield faint(f"Refreshed: {model['last_refreshed_at'] or 'never'}")
        yield from ("", model["content"] or "It has no content yet.")
    elif models := result["models"]:
        yield Table([(name(it["id"]), it["name"]) for it in models])
    else:
        yield "This bank has no mental models."


@command("hindsight recall", view=_recalled)
def recall(
    call: Call, query: Query, *, bank: BankName = "project", tags: shared.Tags = ()
) -> dict[str, Any]:
    """Search the server's memories of this project."""
    return call_for_person(call.engine, "recall", {"query": query, "bank": bank, "tags": tags})


@command("hindsight retain", view=_retained)
def retain(
    call: Call,
    text: Annotated[str, Arg("The text, or - to read it from stdin.", text=True)],
    *,
    context: Annotated[str, Arg("What kind of text it is.", "TEXT")] = "",
    bank: BankName = "project",
    tags: shared.Tags = (),
) -> dict[str, Any]:
    """Store a text on the server. It does not become a record."""
    given = {"content": text, "context": context, "bank": bank, "tags": tags, "async": False}
    return call_for_person(call.engine, "retain", given)


@command("hindsight reflect", view=_reflected)
def reflect(call: Call, query: Query, *, bank: BankName = "project") -> dict[str, Any]:
    """Have the server reason over its memories to answer a question."""
    return call_for_person(call.engine, "reflect", {"query": query, "bank": bank})


@command("hindsight models", slash="hindsight:models", view=_models)
def models(
    call: Call,
    model_id: Annotated[str | None, Arg("Show this one.", "ID")] = None,
    *,
    bank: BankName = "project",
) -> dict[str, Any]:
    """List the server's mental models, or read one."""
    with connect(call.engine) as connection:
        chosen = connection.bank(bank)
        if model_id:
            model = mental_models.read(connection, chosen, model_id)
            return {"model": replies.shown(connection, msgspec.to_builtins(model))}
        found = msgspec.to_builtins(mental_models.listed(connection, chosen))
        return {"models": [replies.shown(connection, model) for model in found]}
