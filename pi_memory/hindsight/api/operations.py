"""The server's background work. A retain is a parent operation, whose children do the writing."""

from contextlib import suppress

from msgspec import Struct

from pi_memory.hindsight.api.client import bank_path, segment
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.errors import Rejected


class Child(Struct, frozen=True):
    operation_id: str
    status: str


class Operation(Struct, frozen=True):
    status: str = "not_found"
    error_message: str | None = None
    child_operations: list[Child] | None = None


def operation(connection: Connection, bank: str, operation_id: str) -> Operation:
    reply = connection.client.find("GET", operation_path(bank, operation_id))
    return connection.client.shaped(reply or {}, Operation)


def cancel(connection: Connection, bank: str, operation_id: str) -> list[str]:
    """The ids that were cancelled. Cancelling only the parent would leave its children to write."""
    cancelled = []
    for child in operation(connection, bank, operation_id).child_operations or []:
        with suppress(Rejected):
            connection.client.request("DELETE", operation_path(bank, child.operation_id))
            cancelled.append(child.operation_id)
    try:
        connection.client.request("DELETE", operation_path(bank, operation_id))
    except Rejected:
        # The parent ends with its last child.
        if not cancelled:
            raise
    return [operation_id, *cancelled]


def operation_path(bank: str, operation_id: str) -> str:
    return bank_path(bank, f"operations/{segment(operation_id)}")
