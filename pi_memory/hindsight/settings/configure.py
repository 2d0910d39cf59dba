"""Writes the project's settings file."""

import json
from pathlib import Path
from typing import Any

from pi_memory.engine import Engine
from pi_memory.files import write_file
from pi_memory.hindsight.api.client import check_bank
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.errors import NO_EXTRA, NotConfigured
from pi_memory.hindsight.files import inside_project
from pi_memory.hindsight.settings import consent, paths, schema
from pi_memory.hindsight.settings.schema import Layer
from pi_memory.model.errors import BadInput, Refused
from pi_memory.text.secrets.scan import find_secrets


def init(engine: Engine, url: str | None, bank: str | None, global_bank: str | None) -> Path:
    """Write the server and bank down, and accept them. Only a person's command may call this."""
    if not consent.has_extra():
        raise NotConfigured(NO_EXTRA)
    before = consent.configuration(engine)
    current = before.settings.url
    if url is None and before.off and paths.project_file(engine):
        raise Refused(before.off)
    url = schema.server_url(url) if url else current
    changes: Layer = {schema.URL: url}
    if not before.settings.enabled:
        changes["enabled"] = True
    if bank or before.settings.project_enabled:
        # Written down, so that the bank stays the same if the project gains or changes a remote.
        changes[schema.PROJECT_BANK] = bank or Connection(engine, before.settings).bank().id
    if global_bank:
        changes |= {schema.GLOBAL_ENABLED: True, schema.GLOBAL_BANK: global_bank}
    path = write_settings(engine, changes)
    consent.accept(engine, consent.configuration(engine).settings)
    return path


def change(engine: Engine, name: str, value: Any) -> Path:
    """A person's edit. It keeps an acceptance up to date, but is not a first one."""
    was_on = not consent.configuration(engine).off
    path = write_settings(engine, {name: value})
    if was_on:
        consent.accept(engine, consent.configuration(engine).settings)
    return path


def write_settings(engine: Engine, changes: Layer) -> Path:
    """Change some settings and keep the rest. None removes one."""
    _refuse_overridden(changes)
    path = paths.project_file(engine)
    old = schema.read_tree(path) if path else {}
    tree = json.loads(json.dumps(old))
    for name, value in changes.items():
        _put(tree, name.split("."), None if value is None else _storable(name, value))
    if path and tree == old:
        return path
    if path and path.suffix == ".jsonc":
        raise Refused(f"Rewriting {path} would lose its comments. Edit it by hand.")
    path = path or engine.checkout.root / ".pi" / "hindsight.json"
    inside_project(path.parent.parent, path)
    write_file(path, json.dumps(tree, indent=2, ensure_ascii=False) + "\n")
    return path


def _storable(name: str, value: Any) -> Any:
    literal_key = name == schema.KEY and isinstance(value, str)
    if literal_key or find_secrets(json.dumps(value)):
        raise Refused("A key does not belong in the project's file. Set HINDSIGHT_API_KEY instead.")
    value = schema.checked(name, value)
    return check_bank(value) if name in (schema.PROJECT_BANK, schema.GLOBAL_BANK) else value


def _refuse_overridden(changes: Layer) -> None:
    for name, value in schema.environment_layer([]).items():
        wanted = changes.get(name)
        if name != schema.KEY and wanted is not None and schema.checked(name, wanted) != value:
            variables = " or ".join(it for it, sets in schema.VARIABLES.items() if sets == name)
            raise BadInput(f"The environment sets {name} to {value}. Unset {variables} first.")


def _put(tree: dict[str, Any], names: list[str], value: Any) -> None:
    *sections, last = names
    for section in sections:
        if not isinstance(old := tree.get(section), dict):
            tree[section] = {} if old is None else {"enabled": old}
        tree = tree[section]
    if value is None:
        tree.pop(last, None)
    else:
        tree[last] = value
