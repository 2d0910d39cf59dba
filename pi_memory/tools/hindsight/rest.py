"""Makes a tool out of the description of one REST endpoint."""

import re
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from pi_memory.hindsight.api import replies
from pi_memory.hindsight.api.client import bank_path, chunk_path, document_path, segment
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.outbound import outbound
from pi_memory.hindsight.settings.schema import Group
from pi_memory.model.errors import BadUsage
from pi_memory.model.values import without_none
from pi_memory.tools.hindsight.declaration import Camel, Confirmed, OnBank, remote_tool
from pi_memory.tools.tool import Arguments, Effect, Tool


class Field(Struct, frozen=True):
    """An argument that is not part of the path. It goes in the query of a GET, else in the body."""

    kind: Any
    required: bool = False
    default: Any = None
    # The server's name for it, where that differs.
    sent_as: str | None = None


_PAGING = {
    "limit": Field(Annotated[int, Meta(ge=1, le=100)], default=20),
    "offset": Field(
        Annotated[int, Meta(ge=0, le=10**9, description="A reply's `nextOffset`.")], default=0
    ),
}


class Endpoint(Struct, frozen=True):
    name: str
    group: Group
    # A method, and a path under the bank or from the root. Each {id} in it is an argument.
    route: str
    description: str
    fields: dict[str, Any] = {}
    effect: Effect | None = None
    # The key of the reply's list, if the endpoint pages.
    pages: str | None = None

    def tool(self) -> Tool:
        effect, arguments = self._effect, self._arguments()
        return remote_tool(self.name, self.group, effect, arguments, self.description, self._run)

    @property
    def _method(self) -> str:
        return self.route.split()[0]

    @property
    def _path(self) -> str:
        return self.route.split()[1]

    @property
    def _ids(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self._path)

    @property
    def _fields(self) -> dict[str, Field]:
        given = self.fields | (_PAGING if self.pages else {})
        return {
            name: kind if isinstance(kind, Field) else Field(kind) for name, kind in given.items()
        }

    @property
    def _effect(self) -> Effect:
        usual = {"GET": Effect.READS, "DELETE": Effect.DESTROYS}
        return self.effect or usual.get(self._method, Effect.WRITES)

    def _arguments(self) -> type[Arguments]:
        confirmed = self._effect in (Effect.ALTERS, Effect.DESTROYS)
        base = Camel if self._path.startswith("/") else Confirmed if confirmed else OnBank
        fields: list[Any] = [(name, str) for name in self._ids]
        for name, field in self._fields.items():
            optional = field.kind | None if field.default is None else field.kind
            fields.append((name, field.kind) if field.required else (name, optional, field.default))
        made = msgspec.defstruct(self.name, fields, bases=(base,), frozen=True, kw_only=True)
        assert issubclass(made, Arguments)
        return made

    def _run(self, connection: Connection, arguments: Any) -> dict[str, Any]:
        client = connection.client
        bank = None if self._path.startswith("/") else connection.bank(arguments.bank).id
        given = {
            field.sent_as or name: getattr(arguments, name) for name, field in self._fields.items()
        }
        values = outbound(connection.engine, without_none(given))
        if self._method == "PATCH" and not values:
            raise BadUsage(f"There is nothing to change. Give one of: {', '.join(self.fields)}.")
        where, url = {"bankId": bank} if bank else {}, self._url(bank, arguments)
        if self.pages:
            # A bank that has had no write yet is empty, not missing.
            found = client.shaped(client.find("GET", url, params=values) or {}, _Paged)
            items = getattr(found, self.pages)
            return where | replies.page(connection, items, found.total, arguments.offset)
        options = {"params" if self._method == "GET" else "json": values} if self.fields else {}
        reply = client.request(self._method, url, **options)
        return where | (reply if isinstance(reply, dict) else {"items": reply})

    def _url(self, bank: str | None, arguments: Any) -> str:
        if bank and self._ids == ["document_id"]:
            return document_path(bank, arguments.document_id)
        if self._ids == ["chunk_id"]:
            return chunk_path(arguments.chunk_id)
        ids = {id_: segment(getattr(arguments, id_), id_.replace("_", " ")) for id_ in self._ids}
        return bank_path(bank, self._path.format(**ids)) if bank else self._path.format(**ids)


class _Paged(Struct):
    items: list[Any] = []
    operations: list[Any] = []
    total: int | None = None
