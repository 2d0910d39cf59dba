"""config: the policy in force, and the user's overrides."""

from collections.abc import Iterator
from typing import Annotated, Any

from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import command
from pi_memory.commands.framework.lines import Line, Table, faint
from pi_memory.model.errors import NotFound
from pi_memory.policy.files import CONFIG, load_policy, set_override, settings

Key = Annotated[str, "A key, such as recall.budget."]


def _listed(result: dict[str, Any]) -> Iterator[Line]:
    yield Table([(key, _toml(value)) for key, value in result["settings"].items()])
    yield faint(f"Overrides are in {result['path']}")


def _one(result: dict[str, Any]) -> Iterator[Line]:
    yield _toml(result["value"])


def _changed(result: dict[str, Any]) -> Iterator[Line]:
    yield f"{result['key']} = {_toml(result['value'])}"


@command("config", view=_listed)
def config(call: Call) -> dict[str, Any]:
    """Show and change the settings."""
    return {"ok": True, "path": call.home / CONFIG, "settings": settings(load_policy(call.home))}


@command("config get", view=_one)
def get(call: Call, key: Key) -> dict[str, Any]:
    """Print one setting."""
    return _setting(call, key)


@command("config set", view=_changed)
def set_(call: Call, key: Key, value: Annotated[str, "Its new value."]) -> dict[str, Any]:
    """Override one setting."""
    set_override(call.home, key.lower(), value)
    return _setting(call, key)


@command("config unset", view=_changed)
def unset(call: Call, key: Key) -> dict[str, Any]:
    """Return one setting to its default."""
    set_override(call.home, key.lower(), None)
    return _setting(call, key)


def _setting(call: Call, key: str) -> dict[str, Any]:
    known = settings(load_policy(call.home))
    if (key := key.lower()) not in known:
        raise NotFound(f"There is no key `{key[:100]}`. `pi-memory config` lists the keys.")
    return {"ok": True, "key": key, "value": known[key]}


def _toml(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
