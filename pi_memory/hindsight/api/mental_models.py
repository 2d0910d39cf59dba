"""Mental models: the server's saved answers to recurring questions. None is made unasked."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from pi_memory.hindsight.api.client import bank_path, segment
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.outbound import outbound
from pi_memory.model.values import without_none

_MOST = 1_000


class MentalModel(Struct, frozen=True):
    id: str
    name: str
    source_query: str | None = None
    content: str | None = None
    tags: list[str] | None = None
    last_refreshed_at: str | None = None


class _Page(Struct):
    items: list[MentalModel] = []


def listed(connection: Connection, bank: Bank) -> list[MentalModel]:
    path = bank_path(bank.id, "mental-models")
    reply = connection.client.find("GET", path, params={"limit": _MOST})
    return connection.client.shaped(reply or {}, _Page).items


def read(connection: Connection, bank: Bank, model_id: str) -> MentalModel:
    reply = connection.client.request("GET", _path(bank, model_id), params={"detail": "content"})
    return connection.client.shaped(reply, MentalModel)


def refresh(connection: Connection, bank: Bank, model_id: str) -> None:
    connection.client.request("POST", f"{_path(bank, model_id)}/refresh")


def create(
    connection: Connection,
    bank: Bank,
    name: str,
    query: str,
    tags: Sequence[str] = (),
    **options: Any,
) -> dict[str, Any]:
    """It is tagged with the scope, so that in a shared bank it draws on this project alone."""
    if options.get("id") is not None:
        segment(options["id"], "mental model id")
    body = {"name": name, "source_query": query, "tags": list(dict.fromkeys((bank.tags[0], *tags)))}
    body |= without_none(options)
    path = bank_path(bank.id, "mental-models")
    reply = connection.client.request("POST", path, json=outbound(connection.engine, body))
    return connection.client.shaped(reply, dict[str, Any])


def _path(bank: Bank, model_id: str) -> str:
    return bank_path(bank.id, f"mental-models/{segment(model_id, 'mental model id')}")
