"""A bank's profile and template. Hindsight 1.1 keeps the profile in the bank's config."""

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from pi_memory.files import decode, read_bytes, write_file
from pi_memory.hindsight.api.client import bank_path
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.files import given_path, inside_project
from pi_memory.hindsight.outbound import outbound
from pi_memory.model.errors import BadInput, Refused
from pi_memory.model.limits import SETTINGS_BYTES
from pi_memory.model.values import map_text

TRAITS = ("skepticism", "literalism", "empathy")
MISSIONS = ("reflect_mission", "retain_mission", "observations_mission")


class _Config(Struct):
    config: dict[str, Any]


class _Listed(Struct):
    bank_id: str
    name: str | None = None
    # With the server's defaults filled in, unlike the config.
    disposition: dict[str, int] = {}


class _Banks(Struct):
    banks: list[_Listed]


def profile(connection: Connection, bank: Bank) -> dict[str, Any]:
    client = connection.client
    config = client.shaped(client.request("GET", bank_path(bank.id, "config")), _Config).config
    found = client.request("GET", "/v1/default/banks", params={"q": bank.id, "limit": 1_000})
    listed = (listed for listed in client.shaped(found, _Banks).banks if listed.bank_id == bank.id)
    own = next(listed, _Listed(bank.id))
    disposition = {it: config.get(f"disposition_{it}") or own.disposition.get(it) for it in TRAITS}
    missions = {name: config.get(name) or "" for name in MISSIONS}
    return {"name": own.name, "disposition": disposition} | missions


def change_profile(
    connection: Connection, bank: Bank, updates: dict[str, Any], name: str | None = None
) -> dict[str, Any]:
    """The profile before and after, so that the change can be taken back."""
    before = profile(connection, bank)
    if updates:
        connection.client.request("PATCH", bank_path(bank.id, "config"), json={"updates": updates})
    if name is not None:
        connection.client.request("PATCH", bank_path(bank.id), json={"name": name})
    return {"before": before, "after": profile(connection, bank)}


def add_background(connection: Connection, bank: Bank, text: str) -> dict[str, Any]:
    """The background now lives in the reflect mission. A repeat adds nothing."""
    mission = profile(connection, bank)["reflect_mission"]
    known = f"\n{text}\n" in f"\n{mission}\n"
    updates = {} if known else {"reflect_mission": f"{mission}\n{text}".strip()}
    return change_profile(connection, bank, updates)


def export_template(connection: Connection, bank: Bank, file: str) -> dict[str, Any]:
    """A file gets the template whole, where a reply may be cut."""
    template = connection.client.request("GET", bank_path(bank.id, "export"))
    if not file:
        return {"manifest": template}
    path = _project_file(connection, file)
    if path.suffix != ".json" or path.exists():
        raise Refused(f"{path} is not a new .json file. Choose another name.")
    safe = map_text(template, lambda text: connection.engine.screen.clean(text))
    write_file(path, json.dumps(safe, indent=2, ensure_ascii=False) + "\n")
    return {"outputFile": str(path)}


def template_in(connection: Connection, file: str) -> str:
    return decode(read_bytes(_project_file(connection, file), SETTINGS_BYTES), file)


def import_template(
    connection: Connection, bank: Bank, text: str, *, dry_run: bool
) -> dict[str, Any]:
    try:
        template = msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        raise BadInput("The template is not a JSON object. Export one to see the form.") from None
    reply = connection.client.request(
        "POST",
        bank_path(bank.id, "import"),
        # Always sent, since the server's own default is to apply.
        params={"dry_run": dry_run},
        json=outbound(connection.engine, template),
    )
    return connection.client.shaped(reply, dict[str, Any])


def _project_file(connection: Connection, file: str) -> Path:
    return inside_project(connection.place.root, given_path(connection.place.cwd, file))
