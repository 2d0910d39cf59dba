"""/hindsight: the status, and a menu over the other commands."""

import json
from collections.abc import Callable
from typing import Any

from pi_memory.commands.framework import Call, command
from pi_memory.commands.framework.call import Person
from pi_memory.commands.framework.declare import Command
from pi_memory.commands.framework.outcome import failure, run
from pi_memory.commands.hindsight import delivery, imports, memory, setup
from pi_memory.commands.lines import plain
from pi_memory.hindsight.settings import schema
from pi_memory.hindsight.settings.consent import configuration
from pi_memory.hindsight.status import SyncStatus, status
from pi_memory.model.errors import PiMemoryError

# What the person chose to do. It returns what to tell them.
Action = Callable[[Call, Person], str]

_LEAVE = "[q] Close"


@command("hindsight menu", view=setup.status_lines)
def menu(call: Call) -> SyncStatus:
    """Show the status, with a menu for set-up, the queue and imports."""
    found, told = status(call.engine), ""
    while call.person:
        actions = _ACTIONS if found.enabled else _WHILE_OFF
        shown = "\n\n".join(filter(None, (plain(setup.status_lines(found)), told)))
        choice = call.person.choose(shown, [*actions, _LEAVE])
        if choice not in actions:
            break
        try:
            told = actions[choice](call, call.person)
        except PiMemoryError as error:
            told = plain([failure(error)["message"]])
        found = status(call.engine)
    return found


def _said(chosen: Command, call: Call, **arguments: Any) -> str:
    return plain(run(chosen, call, arguments).lines())


def _just(chosen: Command, **arguments: Any) -> Action:
    return lambda call, _person: _said(chosen, call, **arguments)


def _set_up(call: Call, person: Person) -> str:
    now = configuration(call.engine).settings
    url = person.ask("The Hindsight server to send this project's records to:", now.url)
    if not url:
        return ""
    global_bank = None
    if not now.global_enabled and person.confirm("Sync your global records too?"):
        global_bank = person.ask("The bank for them:", now.global_bank or "pi-global")
    run(setup.init, call, {"url": url, "global_bank": global_bank})
    return "Hindsight is set up. A key, if the server needs one, goes in HINDSIGHT_API_KEY."


def _edit_setting(call: Call, person: Person) -> str:
    layer = schema.layer_of(configuration(call.engine).settings)
    del layer[schema.KEY]
    values = {name: "" if it is None else json.dumps(it).strip('"') for name, it in layer.items()}
    options = {f"{name} = {value}": name for name, value in values.items()}
    name = options.get(person.choose("Which setting?", list(options)) or "")
    if name is None:
        return ""
    flipped = json.dumps(not layer[name]) if isinstance(layer[name], bool) else None
    value = flipped or person.ask(f"{name}:", values[name])
    if not value or value == values[name]:
        return ""
    return _said(setup.config, call, setting=name, value=value)


def _browse_models(call: Call, person: Person) -> str:
    listed = run(memory.models, call, {})
    options = {plain([f"{it['name']} ({it['id']})"]): it["id"] for it in listed.result["models"]}
    if not options:
        return plain(listed.lines())
    model_id = options.get(person.choose("Which mental model?", list(options)) or "")
    return _said(memory.models, call, model_id=model_id) if model_id else ""


def _import(call: Call, person: Person) -> str:
    sources = {
        "This conversation": imports.import_current,
        "Every conversation in this project": imports.import_project_sessions,
    }
    chosen = sources.get(person.choose("Import what?", list(sources)) or "")
    if chosen is None:
        return ""
    preview = run(chosen, call, {"dry_run": True})
    if not preview.result.documents:
        return plain(preview.lines())
    return _said(chosen, call) if person.confirm(f"{plain(preview.lines())}\nGo ahead?") else ""


_WHILE_OFF: dict[str, Action] = {"[s] Set up": _set_up, "[c] Change a setting": _edit_setting}
_ACTIONS: dict[str, Action] = {
    "[f] Flush the queue": _just(delivery.flush),
    "[p] Pull other machines' records": _just(delivery.pull),
    "[m] Mental models": _browse_models,
    "[i] Import conversations": _import,
    "[j] List the queue's jobs": _just(delivery.show_queue, jobs=True, limit=20),
    "[r] Retry the dead letters": _just(delivery.retry),
    **_WHILE_OFF,
}
