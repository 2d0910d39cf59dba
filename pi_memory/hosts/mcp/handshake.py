"""Answers a client's first requests without the SDK, which takes a second to import.

Codex waits one second for a server's tools, and then starts without them. At the first request
that is not answered here the SDK takes over, and is told the handshake again.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any, NamedTuple, TextIO

from pi_memory.hosts.mcp import prompts
from pi_memory.hosts.mcp.dialogs import GO_ON, asked_for
from pi_memory.hosts.mcp.tools import INSTRUCTIONS, NAME, Tools
from pi_memory.hosts.typed import DIALOG_TOOL

# A client that asks for any other is answered by the SDK.
VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# This one has no handshake: each request names it. Claude Code and Codex try it first.
STATELESS = "2026-07-28"
_META = "io.modelcontextprotocol/"
_CAPABILITIES = {"prompts": {"listChanged": False}, "tools": {"listChanged": False}}


class Opening(NamedTuple):
    """What the SDK has missed."""

    lines: list[str]
    # The id of the request among them that has had its answer.
    answered: str | int | None


def shake_hands(
    incoming: TextIO, outgoing: TextIO, tools: Tools, listed: Callable[[], None]
) -> Opening | None:
    """None if the input has ended."""
    missed: list[str] = []
    initialized = None
    for line in iter(incoming.readline, ""):
        method, id_, params = request_in(line)
        result: dict[str, Any]
        if not missed and method == "initialize" and id_ is not None and _is_known(params):
            missed, initialized, result = [line], id_, _greeting(params["protocolVersion"])
        elif missed and method == "notifications/initialized" and id_ is None:
            missed.append(line)
            continue
        elif missed and method == "tools/list" and id_ is not None and not params.get("cursor"):
            result = tools.listed()
        elif method == "prompts/list" and id_ is not None and (missed or _is_stateless(params)):
            result = _prompts(missed, params)
        elif missed and method == "ping" and id_ is not None:
            result = {}
        elif not missed and id_ is not None and _opens_stateless(method, params):
            result = _stateless(tools.listed() if method == "tools/list" else _discovered())
        elif id_ is not None and (missed or _is_stateless(params)) and _goes_on(method, params):
            result = {"content": [{"type": "text", "text": GO_ON}], "isError": False}
            result = result if missed else _complete(result)
        else:
            return Opening([*missed, line], initialized)
        outgoing.write(json.dumps({"jsonrpc": "2.0", "id": id_, "result": result}) + "\n")
        outgoing.flush()
        if method == "tools/list":
            listed()
    return None


def request_in(line: str) -> tuple[object, str | int | None, dict[str, Any]]:
    """Its method, id and parameters."""
    with suppress(ValueError, RecursionError):
        if isinstance(it := json.loads(line), dict) and it.get("jsonrpc") == "2.0":
            id_, params = it.get("id"), it.get("params") or {}
            if type(id_) in (str, int, type(None)) and isinstance(params, dict):
                return it.get("method"), id_, params
    return None, None, {}


def _is_known(params: dict[str, Any]) -> bool:
    described = all(isinstance(params.get(key), dict) for key in ("capabilities", "clientInfo"))
    return described and params.get("protocolVersion") in VERSIONS


def _greeting(protocol: str) -> dict[str, Any]:
    return {
        "protocolVersion": protocol,
        "capabilities": _CAPABILITIES,
        "serverInfo": {"name": NAME, "version": version(NAME)},
        "instructions": INSTRUCTIONS,
    }


def _opens_stateless(method: object, params: dict[str, Any]) -> bool:
    opens = method in ("server/discover", "tools/list") and not params.get("cursor")
    return opens and _is_stateless(params)


def _is_stateless(params: dict[str, Any]) -> bool:
    meta = params.get("_meta")
    return isinstance(meta, dict) and meta.get(f"{_META}protocolVersion") == STATELESS


def _goes_on(method: object, params: dict[str, Any]) -> bool:
    """Codex's hook asks of every prompt whether it opens a dialog, while the prompt waits."""
    is_asking = method == "tools/call" and params.get("name") == DIALOG_TOOL
    return is_asking and not asked_for(params.get("arguments"), params.get("_meta"))


def _prompts(missed: list[str], params: dict[str, Any]) -> dict[str, Any]:
    if missed:
        hello = request_in(missed[0])[2]
        return prompts.listed(hello["clientInfo"], hello["capabilities"])
    client = (params["_meta"].get(_META + it) for it in ("clientInfo", "clientCapabilities"))
    return _stateless(prompts.listed(*client))


def _discovered() -> dict[str, Any]:
    return {
        "supportedVersions": [STATELESS],
        "capabilities": _CAPABILITIES,
        "instructions": INSTRUCTIONS,
    }


def _stateless(result: dict[str, Any]) -> dict[str, Any]:
    return _complete(result) | {"cacheScope": "private", "ttlMs": 0}


def _complete(result: dict[str, Any]) -> dict[str, Any]:
    server = {f"{_META}serverInfo": {"name": NAME, "version": version(NAME)}}
    return result | {"resultType": "complete", "_meta": server}
