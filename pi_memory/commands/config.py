"""config: the policy in force, and the user's overrides."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from pi_memory.commands.framework import Call, command
from pi_memory.commands.lines import Line, Table, faint
from pi_memory.model.errors import NotFound
from pi_memory.policy.files import CONFIG, load_policy, set_override, settings

Key = Annotated[str, "A key, such as recall.budget."]


class Settings(Struct, frozen=True):
    path: Path
    settings: dict[str, object]
    ok: bool = True


class Setting(Struct, frozen=True):
    key: str
    value: object
    ok: bool = True


def _listed(result: Settings) -> Iterator[Line]:
    yield Table([(key, _toml(value)) for key, value in result.settings.items()])
    yield faint(f"Overrides are in {result.path}")


def _one(result: Setting) -> Iterator[Line]:
    yield _toml(result.value)


def _changed(result: Setting) -> Iterator[Line]:
    yield f"{result.key} = {_toml(result.value)}"


@command("config", view=_listed)
def config(call: Call) -> Settings:
    """Show and change the settings."""
    return Settings(call.home / CONFIG, settings(load_policy(call.home)))


@command("config get", view=_one)
def get(call: Call, key: Key) -> Setting:
    """Print one setting."""
    return _setting(call, key)


@command("config set", view=_changed)
def set_(call: Call, key: Key, value: Annotated[str, "Its new value."]) -> Setting:
    """Override one setting."""
    set_override(call.home, key.lower(), value)
    return _setting(call, key)


@command("config unset", view=_changed)
def unset(call: Call, key: Key) -> Setting:
    """Return one setting to its default."""
    set_override(call.home, key.lower(), None)
    return _setting(call, key)


def _setting(call: Call, key: str) -> Setting:
    known = settings(load_policy(call.home))
    if (key := key.lower()) not in known:
        raise NotFound(f"There is no key `{key[:100]}`. `pi-memory config` lists the keys.")
    return Setting(key, known[key])


def _toml(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
