"""Reads the shipped policies, and reads and edits the user's overrides."""

import re
import tomllib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from pi_memory.files import read_text, write_file
from pi_memory.model.errors import BadInput, BadPolicy, NotFound
from pi_memory.model.limits import SETTINGS_BYTES
from pi_memory.model.values import flatten
from pi_memory.model.wording import did_you_mean
from pi_memory.policy.schema import Policy
from pi_memory.shipped import shipped

CONFIG = "config.toml"
POLICIES = ("strict", "compatibility")


def load_policy(home: Path) -> Policy:
    path = home / CONFIG
    return _policy_in(_read(path), path)


def settings(policy: Policy) -> dict[str, Any]:
    """Every key in dotted form, with its value."""
    return dict(flatten(msgspec.to_builtins(policy)))


def set_override(home: Path, key: str, value: str | None) -> None:
    """Set one key in the user's file, or unset it. The file's comments are kept."""
    import tomlkit

    path = home / CONFIG
    _parse(text := _read(path), path)
    document = tomlkit.parse(text)
    *sections, name = key.split(".")
    table: Any = document
    for section in sections:
        table = table.setdefault(_as_spelled(section, table), tomlkit.table())
        if not isinstance(table, dict):
            raise BadPolicy(f"`{section}` is a value, not a section. See `pi-memory config`.")
    if value is not None:
        table[_as_spelled(name, table)] = _typed(key, value)
    elif table.pop(_as_spelled(name, table), None) is None:
        _check_keys({key: None}, _defaults("strict"), path)
    if sections and not document[outermost := _as_spelled(sections[0], document)]:
        del document[outermost]
    try:
        _policy_with(document.unwrap(), path)
    except BadPolicy as error:
        load_policy(home)  # a fault that the file had already is the one to name
        raise BadPolicy(str(error).replace(str(path), "Nothing was changed", 1)) from None
    write_file(path, document.as_string(), private=True)


@lru_cache(maxsize=4)
def _policy_in(text: str, path: Path) -> Policy:
    return _policy_with(_parse(text, path), path)


def _as_spelled(name: str, table: Iterable[str]) -> str:
    return next((key for key in table if key.lower() == name), name)


def _policy_with(overrides: dict[str, Any], path: Path) -> Policy:
    given = {key.lower(): value for key, value in flatten(overrides)}
    name = str(given.pop("policy", "strict")).strip().lower()
    if name not in POLICIES:
        raise BadPolicy(f"{path}: `policy` must be strict or compatibility. Correct that key.")
    defaults = _defaults(name)
    _check_keys(given, defaults, path)
    if isinstance(mode := given.get("recall.mode"), str):
        given["recall.mode"] = mode.strip().lower()
    try:
        return msgspec.convert(_nest(defaults | given), Policy, strict=False)
    except msgspec.ValidationError:
        raise _bad_value(given, defaults, path) from None


def _bad_value(given: dict[str, Any], defaults: dict[str, Any], path: Path) -> BadPolicy:
    # msgspec's own message hides the names under [trust], so find the key by trial.
    for key, value in given.items():
        try:
            msgspec.convert(_nest(defaults | {key: value}), Policy, strict=False)
        except msgspec.ValidationError as error:
            cause = re.sub(r" - at `.*", "", str(error))
            return BadPolicy(f"{path}: `{key}` is not valid. {cause}. Correct or remove that key.")
    return BadPolicy(f"{path} is not a valid policy. Compare it with `pi-memory config`.")


def _check_keys(given: dict[str, Any], defaults: dict[str, Any], path: Path) -> None:
    for key in (key for key in given if key not in defaults):
        step = did_you_mean(key, defaults, "`pi-memory config` lists the keys.")
        raise BadPolicy(f"{path}: there is no key `{key}`. {step}")


def _defaults(name: str) -> dict[str, Any]:
    merged: dict[str, Any] = {"policy": name}
    for layer in dict.fromkeys(("strict", name)):
        path = shipped("policies") / f"{layer}.toml"
        merged.update(flatten(_parse(_read(path), path)))
    return merged


def _read(path: Path) -> str:
    try:
        return read_text(path, SETTINGS_BYTES)
    except NotFound:
        return ""
    except BadInput as error:
        raise BadPolicy(str(error)) from None


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadPolicy(f"{path} is not valid TOML: {error}. Correct that line.") from None


def _typed(key: str, value: str) -> Any:
    """In the type of the key's default. What does not fit stays text, and is refused later."""
    try:
        return msgspec.convert(value.strip(), type(_defaults("strict").get(key, "")), strict=False)
    except msgspec.ValidationError:
        return value


def _nest(flat: dict[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *sections, name = key.split(".")
        table = nested
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = value
    return nested
