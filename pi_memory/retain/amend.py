"""Rewords or moves a statement, and keeps what it cites in step."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.screen import check_statement
from pi_memory.model.evidence import Citation
from pi_memory.model.record import Statement
from pi_memory.model.scope import Scope
from pi_memory.retain.remember import own_statement
from pi_memory.retain.write import citations

S = TypeVar("S", bound=Statement)


def amended(
    engine: Engine, statement: S, *, text: str | None = None, scope: Scope | None = None
) -> S:
    """A checked copy with another text or scope. Nothing is stored."""
    result = replace(
        statement,
        text=statement.text if text is None else own_statement(text),
        scope=scope or statement.scope,
    )
    check_statement(result)
    cites = {(it.path, it.symbol): it for it in _kept(engine, statement, result)}
    for citation in citations(engine, result.text, result.scope):
        cites.setdefault((citation.path, citation.symbol), citation)
    return replace(result, cites=tuple(cites.values()))


def _kept(engine: Engine, old: Statement, new: Statement) -> Iterator[Citation]:
    """What was cited outright stays. What the text only named goes when the text drops it."""
    root = engine.checkout.root
    for citation in old.cites:
        name, file = citation.symbol or citation.path, Path(citation.path)
        if new.scope.project is None:
            # A global record is recalled in checkouts that have no such file.
            if name not in old.text:
                yield replace(citation, path=(root / file).as_posix())
        elif name in new.text or name not in old.text:
            inside = file.relative_to(root) if file.is_relative_to(root) else file
            yield replace(citation, path=inside.as_posix())
