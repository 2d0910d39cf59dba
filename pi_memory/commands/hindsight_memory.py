"""hindsight: recall, retain, reflect, any tool by name, mental models and traces of recall."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from pi_memory.commands import arguments as shared
from pi_memory.commands.call import Call
from pi_memory.commands.declare import Arg, command
from pi_memory.commands.hindsight_tools.declaration import PREFIX, Declaration
from pi_memory.commands.hindsight_tools.surface import SURFACE, named
from pi_memory.commands.lines import Line, Table, caution, faint, good, name, next_step, strong
from pi_memory.hindsight import cleanup, mental_models, replies, snapshot
from pi_memory.hindsight.cleanup import Cleanup
from pi_memory.hindsight.connection import connect
from pi_memory.hindsight.consent import configuration
from pi_memory.model.errors import BadUsage
from pi_memory.model.wording import count

Bank = Annotated[str, Arg("`project`, `global` or a bank id.", "BANK")]
Query = Annotated[str, Arg("The question, or - to read it from stdin.", text=True)]


def _recalled(result: dict[str, Any]) -> Iterator[Line]:
    facts = [it for it in result["results"] if isinstance(it, dict)]
    rows = [(faint(it.get("type", "")), it["text"]) for it in facts]
    yield Table(rows) if rows else f"Hindsight has nothing on that in {result['bankId']}."


def _retained(receipt: dict[str, Any]) -> Iterator[Line]:
    verb = "Retained " if receipt["status"] == "delivered" else "Queued "
    yield (good(verb), name(receipt["documentId"]), f" in {receipt['bankId']}.")
    if "note" in receipt:
        yield caution(receipt["note"])


def _tools(result: dict[str, Any]) -> Iterator[Line]:
    listed = result["tools"]
    if len(listed) > 1:
        rows = [
            (name(it["name"]), (good if it["offered"] else faint)(it["group"]), it["description"])
            for it in listed
        ]
        yield Table(rows, header=("tool", "group", ""))
        yield next_step("To offer agents more groups", "hindsight config tools core,inspect")
        return
    (tool,) = listed
    yield (strong(tool["name"]), faint(f" ({tool['group']}) "), tool["description"])
    required = tool["arguments"].get("required", ())
    yield Table(
        [
            (name(key), "required" if key in required else "", _described(schema))
            for key, schema in tool["arguments"]["properties"].items()
        ],
        indent=2,
    )


def _described(schema: dict[str, Any]) -> str:
    kind = "|".join(schema.get("enum", ())) or schema.get("type", "")
    default = f" Default: {json.dumps(schema['default'])}." if "default" in schema else ""
    return f"{kind and f'{kind}. '}{schema.get('description', '')}{default}".replace("  ", " ")


def model_lines(result: dict[str, Any]) -> Iterator[Line]:
    if model := result.get("model"):
        yield (strong(model["name"]), faint(f"  {model['id']}"))
        yield faint(f"Question: {model['source_query']}")
        yield faint(f"Refreshed: {model['last_refreshed_at'] or 'never'}")
        yield from ("", model["content"] or "It has no content yet.")
    elif models := result["models"]:
        yield Table([(name(it["id"]), it["name"]) for it in models])
    else:
        yield "This bank has no mental models."


def _last_recall(result: dict[str, Any]) -> Iterator[Line]:
    if block := result["block"]:
        yield f"The block of {block.at:%Y-%m-%d %H:%M} had {count(block.tokens, 'token')}."
        yield Table([(name(id_), reason) for id_, reason in block.reasons.items()], indent=2)
    if not (taken := result["snapshot"]):
        yield "There is no snapshot of what Hindsight returned."
        if not result["storing"]:
            yield next_step("To keep one", "hindsight config recall.storeLastRecall true")
        return
    yield (faint(f"Asked on {taken.at:%Y-%m-%d %H:%M}: "), taken.query)
    for bank in taken.banks:
        found = f"{bank.returned} returned, {bank.usable} usable"
        yield (f"{bank.bank_id}: ", caution(bank.error) if bank.error else found)
    yield Table([(name(it.id), it.text) for it in taken.memories], indent=2)


def _cleaned(result: Cleanup) -> Iterator[Line]:
    blocks = count(len(result.lines), "recall block")
    if result.pruned:
        yield (good(f"Took {blocks} out of {result.path}."), f" The original is {result.backup}.")
    elif result.lines:
        yield f"{result.path} holds {blocks}, at line {', '.join(map(str, result.lines[:50]))}."
        yield faint("Add --prune to take them out.")
    else:
        yield f"{result.path} holds no recall block."


@command("hindsight recall", view=_recalled)
def recall(
    call: Call, query: Query, *, bank: Bank = "project", tags: shared.Tags = ()
) -> dict[str, Any]:
    """Search the server's memories of this project."""
    return named("recall").for_person(call.engine, {"query": query, "bank": bank, "tags": tags})


@command("hindsight retain", view=_retained)
def retain(
    call: Call,
    text: Annotated[str, Arg("The text, or - to read it from stdin.", text=True)],
    *,
    context: Annotated[str, Arg("What kind of text it is.", "TEXT")] = "",
    bank: Bank = "project",
    tags: shared.Tags = (),
) -> dict[str, Any]:
    """Store a text on the server. It does not become a record."""
    given = {"content": text, "context": context, "bank": bank, "tags": tags, "async": False}
    return named("retain").for_person(call.engine, given)


@command("hindsight reflect", view=lambda result: [str(result.get("text", ""))])
def reflect(call: Call, query: Query, *, bank: Bank = "project") -> dict[str, Any]:
    """Have the server reason over its memories to answer a question."""
    return named("reflect").for_person(call.engine, {"query": query, "bank": bank})


@command("hindsight tools", slash="hindsight:tools", view=_tools)
def tools(
    call: Call, tool: Annotated[str | None, Arg("Show this one's arguments.", "TOOL")] = None
) -> dict[str, Any]:
    """List Hindsight's tools, and which of them agents are offered."""
    found = configuration(call.engine)
    return {
        "tools": [
            {
                "name": it.name,
                "group": it.group,
                "offered": not found.off and it.is_offered(found.settings),
                "description": it.description,
                "arguments": it.for_agents().schema,
            }
            for it in ([named(tool)] if tool else SURFACE.values())
        ]
    }


@command(
    "hindsight tool",
    slash="hindsight:tool",
    view=lambda result: [json.dumps(result, indent=2, ensure_ascii=False)],
)
def call_tool(
    call: Call,
    tool: Annotated[str, Arg(f"Its name, with or without `{PREFIX}`.", "TOOL")],
    arguments: Annotated[Sequence[str], Arg("NAME=VALUE, or a JSON object.", "ARGUMENT")] = (),
) -> dict[str, Any]:
    """Call any of Hindsight's tools, whether or not agents are offered it."""
    chosen = named(tool)
    return chosen.for_person(call.engine, _given(chosen, arguments))


def _given(tool: Declaration, words: Sequence[str]) -> dict[str, Any]:
    """A value is text unless its argument is a list or an object. A repeated name makes a list."""
    properties = tool.for_agents().schema["properties"]
    given: dict[str, Any] = {}
    for word in words:
        key, equals, value = word.partition("=")
        kind = properties.get(key, {}).get("type")
        if word.lstrip().startswith("{"):
            given |= _json(word)
        elif not equals:
            raise BadUsage(f"Write each argument as NAME=VALUE, not as {word[:40]!r}.")
        elif kind != "string" and value.startswith(("[", "{")):
            given[key] = _json(value)
        else:
            earlier = given.get(key) if isinstance(given.get(key), list) else []
            given[key] = [*(earlier or []), value] if kind == "array" else value
    return {key: value for key, value in given.items() if value is not None}


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise BadUsage(f"{text[:40]!r} is not valid JSON. Check its quotes.") from None


@command("hindsight models", slash="hindsight:models", view=model_lines)
def models(
    call: Call,
    model_id: Annotated[str | None, Arg("Show this one.", "ID")] = None,
    *,
    bank: Bank = "project",
) -> dict[str, Any]:
    """List the server's mental models, or read one."""
    with connect(call.engine) as connection:
        chosen = connection.bank(bank)
        if model_id:
            model = mental_models.read(connection, chosen, model_id)
            return {"model": replies.shown(connection, msgspec.to_builtins(model))}
        found = msgspec.to_builtins(mental_models.listed(connection, chosen))
        return {"models": [replies.shown(connection, model) for model in found]}


@command("hindsight last-recall", slash="hindsight:last-recall", view=_last_recall)
def last_recall(call: Call) -> dict[str, Any]:
    """Show the latest block, and the opt-in snapshot of its remote part."""
    engine = call.engine
    return {
        "block": snapshot.last_block(engine),
        "snapshot": snapshot.load(engine),
        "storing": configuration(engine).settings.store_last_recall,
    }


@command("hindsight recall-cleanup", slash="hindsight:recall-cleanup", view=_cleaned)
def recall_cleanup(
    call: Call,
    file: Annotated[Path | None, Arg("The transcript. The default is the current one.")] = None,
    *,
    prune: Annotated[bool, "Take them out, after making a backup."] = False,
) -> Cleanup:
    """Find recall blocks that were saved into a transcript."""
    return cleanup.clean_up(call.engine, file, prune=prune)
