"""What import-linter cannot see: a front gets the engine, and must not reach through it."""

import ast
from types import UnionType
from typing import get_args, get_origin, get_type_hints

from msgspec import Struct

from pi_memory import cli
from tests.conftest import ROOT

FRONTS = ("cli.py", "memory.py", "commands", "hosts", "review", "tools")
# Their result is whatever JSON the server sent.
RELAYS = {f"hindsight {name}" for name in ("tool", "recall", "retain", "reflect", "models")}
# They serve a host on stdout, so they print no result.
SERVERS = {"hook", "mcp", "bridge"}


def test_no_front_reads_or_writes_the_store():
    package = ROOT / "pi_memory"
    files = [path for path in package.rglob("*.py") if path.relative_to(package).parts[0] in FRONTS]
    reaching = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in files
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in ("store", "write", "screen")
        if ast.unparse(node.value).endswith("engine")
    ]
    assert len(files) > 50
    assert reaching == []


def test_commands_return_typed_results():
    untyped = set()
    for command in (command for command in cli.catalogue().all() if command.run):
        returned = get_type_hints(command.run)["return"]
        kinds = get_args(returned) if isinstance(returned, UnionType) else [returned]
        if not any(issubclass(get_origin(kind) or kind, Struct) for kind in kinds):
            untyped.add(command.name)
    assert untyped == RELAYS | SERVERS
