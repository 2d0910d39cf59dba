"""The settings, under the names that pi-hindsight's files and variables give them."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field

from pi_memory.files import read_text
from pi_memory.model.errors import BadInput
from pi_memory.model.limits import SETTINGS_BYTES
from pi_memory.model.values import flatten, map_text
from pi_memory.model.wording import did_you_mean
from pi_memory.text.json_text import without_comments

Count = Annotated[int, Meta(ge=1, le=10_000_000)]
Name = Annotated[str, Meta(min_length=1)]
FactType = Literal["world", "experience", "observation"]
Group = Literal["core", "inspect", "import", "models", "admin", "delete"]
# A flat map of dotted names to values.
Layer = dict[str, Any]

URL = "hindsight.baseUrl"
KEY = "hindsight.apiKey"
PROJECT_BANK = "banks.project.bankId"
GLOBAL_BANK = "banks.user.bankId"
GLOBAL_ENABLED = "banks.user.enabled"

VARIABLES = {
    "PI_HINDSIGHT_ENABLED": "enabled",
    "HINDSIGHT_BASE_URL": URL,
    "HINDSIGHT_API_KEY_REF": KEY,
    "HINDSIGHT_API_KEY": KEY,
    "PI_HINDSIGHT_PROJECT_BANK_ID": PROJECT_BANK,
    "PI_HINDSIGHT_GLOBAL_BANK_ID": GLOBAL_BANK,
    "PI_HINDSIGHT_USER_BANK_ID": GLOBAL_BANK,
}
_FORMER_NAMES = {"banks.global.": "banks.user."}
_BOOLEANS = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(
    ("0", "false", "no", "off"), False
)


class KeyReference(Struct, frozen=True):
    source: Literal["env"]
    name: Name


class Entity(Struct, frozen=True, omit_defaults=True):
    text: Name
    type: str | None = None


class Settings(Struct, frozen=True, kw_only=True):
    enabled: bool = True
    url: str = field(name=URL, default="http://localhost:8888")
    key: str | KeyReference | None = field(name=KEY, default=None)
    timeout_ms: Count = field(name="hindsight.timeoutMs", default=30_000)

    project_enabled: bool = field(name="banks.project.enabled", default=True)
    derive: Literal["repo", "cwd", "manual"] = field(name="banks.project.derive", default="repo")
    project_bank: Name | None = field(name=PROJECT_BANK, default=None)
    global_enabled: bool = field(name=GLOBAL_ENABLED, default=False)
    global_bank: Name | None = field(name=GLOBAL_BANK, default=None)

    recall: bool = field(name="recall.enabled", default=True)
    budget: Literal["low", "mid", "high"] = field(name="recall.budget", default="mid")
    max_tokens: Count = field(name="recall.maxTokens", default=800)
    # Observations alone would miss fresh writes, and everything on a server without an LLM.
    types: tuple[FactType, ...] = field(name="recall.types", default=())
    top_k: Count = field(name="recall.topK", default=8)
    max_query_chars: Count = field(name="recall.maxQueryChars", default=800)
    recall_timeout_ms: Count = field(name="recall.timeoutMs", default=2_000)
    store_last_recall: bool = field(name="recall.storeLastRecall", default=False)

    retain: bool = field(name="retain.enabled", default=False)
    retain_async: bool = field(name="retain.async", default=True)
    entities: tuple[Entity, ...] = field(name="retain.entities", default=())
    routing: Literal["explicit-only", "router"] = field(
        name="userRetain.mode", default="explicit-only"
    )
    observations: bool = field(name="observations.enabled", default=True)
    # A scope that several projects share would show each one's facts to the others.
    observation_scopes: tuple[tuple[Name, ...], ...] = field(
        name="observations.scopes", default=(("repo:{repoKey}",),)
    )

    import_mode: Literal["curated", "raw", "forensic"] = field(
        name="import.mode", default="curated"
    )
    turns_per_document: Count = field(name="import.turnsPerDocument", default=12)
    max_document_bytes: Count = field(name="import.maxDocumentBytes", default=80_000)
    branches: Literal["current-only", "all-leaves"] = field(
        name="import.includeBranches", default="current-only"
    )
    tool_results: Literal["errors-only", "summary", "content"] = field(
        name="import.toolResults", default="errors-only"
    )
    tool_result_chars: Count = field(name="import.toolResultSummaryMaxChars", default=500)
    replace_imported: bool = field(name="import.replaceExistingImportedDocs", default=True)

    tools: tuple[Group | Literal["all"], ...] = ("core",)

    def __repr__(self) -> str:
        return "Settings(...)"  # never the key

    def offers(self, group: str | None) -> bool:
        return group in self.tools or "all" in self.tools

    @property
    def api_key(self) -> str | None:
        key = os.environ.get(self.key.name) if isinstance(self.key, KeyReference) else self.key
        if key and not re.fullmatch(r"[!-~]*", key.strip()):
            raise BadInput("The Hindsight API key holds spaces or other stray characters. Fix it.")
        return (key or "").strip() or None


NAMES = Settings.__struct_encode_fields__
_FIELDS = dict(zip(NAMES, Settings.__struct_fields__, strict=True))


def read_tree(path: Path) -> dict[str, Any]:
    """A file as it is nested. Comments and trailing commas are allowed."""
    text = without_comments(read_text(path, SETTINGS_BYTES))
    try:
        tree = json.loads(text if text.strip() else "{}")
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise BadInput(f"{path} is not valid JSON at line {line}. Fix it or remove it.") from None
    if not isinstance(tree, dict):
        raise BadInput(f"{path} does not hold a JSON object. Fix it or remove it.")
    return tree


def file_layer(path: Path | None, problems: list[str]) -> Layer:
    """An unknown name or a bad value is skipped, and added to `problems`."""
    flat = flatten(read_tree(path) if path else {}, NAMES)
    given = {name: value for name, value in flat if name != "$schema" and value is not None}
    layer: Layer = {}
    for name, value in given.items():
        current = current_name(name)
        if current == name or current not in given:
            try:
                layer[current] = checked(current, value)
            except BadInput as error:
                # The default could be another server or bank than the one that was meant.
                if current in (URL, PROJECT_BANK):
                    raise BadInput(f"{path}: {error}") from None
                # Nor may a switch that cannot be read leave anything on.
                switch = current in NAMES and current.endswith("enabled")
                layer |= {current: False} if switch else {}
                problems.append(f"{path}: {'taken as false' if switch else 'skipped'}. {error}")
    return layer


def environment_layer(problems: list[str]) -> Layer:
    layer: Layer = {}
    for variable, name in VARIABLES.items():
        value: Any = os.environ.get(variable, "").strip()
        if not value:
            continue
        if variable == "HINDSIGHT_API_KEY_REF":
            value = {"source": "env", "name": value.removeprefix("env:")}
        if name == "enabled" and (value := _BOOLEANS.get(value.lower())) is None:
            problems.append(f"{variable}: taken as false. Set it to true or false.")
            value = False
        layer[name] = checked(name, value)
    if GLOBAL_BANK in layer:
        layer[GLOBAL_ENABLED] = True
    return layer


def current_name(name: str) -> str:
    for former, current in _FORMER_NAMES.items():
        if name.startswith(former):
            return current + name.removeprefix(former)
    # `"recall": false` switches its section off.
    return f"{name}.enabled" if f"{name}.enabled" in NAMES else name


def known_name(name: str) -> str:
    if current_name(name) not in NAMES:
        step = did_you_mean(name, NAMES, "See `pi-memory hindsight config`.", 0.85)
        raise BadInput(f"{name[:60]!r} is not a setting. {step}")
    return current_name(name)


def checked(name: str, value: Any) -> Any:
    """The value in the setting's own type: "30" is a number where one is due, and `Low` is low."""
    kind = get_type_hints(Settings, include_extras=True)[_FIELDS[known_name(name)]]
    if choices := _choices(kind):
        value = map_text(value, lambda word: word.strip().lower())
    elif isinstance(value, str):
        value = _BOOLEANS.get(value.strip().lower(), value) if kind is bool else value.strip()
    try:
        value = msgspec.to_builtins(msgspec.convert(value, kind, strict=False))
    except msgspec.ValidationError as error:
        reason = "Give a string" if name == KEY else str(error).partition(" - at ")[0][:100]
        reason = f"Choose from {', '.join(choices)}" if choices else reason
        raise BadInput(f"The value of {name} is not valid. {reason}.") from None
    return server_url(value) if name == URL else list(value) if type(value) is tuple else value


def from_command_line(name: str, text: str) -> Any:
    """JSON if it opens like JSON. Otherwise text, or for a list, words with commas between."""
    if text.lstrip().startswith(("[", "{", '"')):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise BadInput(f"The value of {name} is not valid JSON. Check its quotes.") from None
    is_list = isinstance(getattr(Settings(), _FIELDS[name]), tuple)
    return text.replace(",", " ").split() if is_list else text


def _choices(kind: Any) -> list[str]:
    """The words that a type allows, if it is made of literals."""
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [word for part in get_args(kind) for word in _choices(part)]


def settings_of(layer: Layer) -> Settings:
    return msgspec.convert(layer, Settings)


def layer_of(settings: Settings) -> Layer:
    """Every setting as JSON would hold it, with a literal key hidden."""
    layer: Layer = msgspec.json.decode(msgspec.json.encode(settings))
    return layer | ({KEY: "[set]"} if isinstance(settings.key, str) else {})


def server_url(url: str) -> str:
    """One spelling for a server, so that accepting it and queueing for it agree."""
    try:
        parts = urlsplit(url.strip())
        port = parts.port
    except ValueError:
        parts = urlsplit("")
    plain = parts.netloc and re.fullmatch(r"[^\s?#@\\]+", url.strip()) and url.strip().isprintable()
    if parts.scheme not in ("http", "https") or not parts.hostname or not plain:
        raise BadInput(
            "The Hindsight URL is not valid. Write it as http://HOST:PORT or https://HOST, "
            "with no password or query; a key goes in HINDSIGHT_API_KEY."
        )
    host = parts.netloc.lower()
    if port == {"http": 80, "https": 443}[parts.scheme]:
        host = host.rpartition(":")[0]
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
