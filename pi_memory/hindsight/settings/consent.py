"""Whether Hindsight is on here. A file that came with a repository cannot decide that."""

from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.hindsight.errors import NO_EXTRA
from pi_memory.hindsight.settings import paths, schema
from pi_memory.hindsight.settings.schema import Layer, Settings
from pi_memory.workspace.git import git

# The settings that decide what leaves the machine, where it goes, and what agents may do there.
_GRANTS = (
    schema.URL,
    schema.KEY,
    schema.PROJECT_BANK,
    schema.GLOBAL_BANK,
    schema.GLOBAL_ENABLED,
    "enabled",
    "banks.project.enabled",
    "recall.enabled",
    "retain.enabled",
    "userRetain.mode",
    "observations.scopes",
    "import.mode",
    "import.toolResults",
    "import.includeBranches",
    "tools",
)


class Configuration(Struct, frozen=True, kw_only=True):
    settings: Settings
    files: tuple[Path, ...] = ()
    # Settings that were skipped.
    problems: tuple[str, ...] = ()
    # Why nothing may be sent, with the next step. Empty when Hindsight is on.
    off: str = ""


def configuration(engine: Engine) -> Configuration:
    problems: list[str] = []
    user_file, local_file = paths.user_file(), paths.project_file(engine)
    user, local = schema.file_layer(user_file, problems), schema.file_layer(local_file, problems)
    environment = schema.environment_layer(problems)
    settings = schema.settings_of(user | local | environment)
    users_own = None
    if user_file or schema.URL in environment or environment.get("enabled"):
        users_own = grants(schema.settings_of(user | environment))

    if not settings.enabled:
        off = "Hindsight is switched off. Set `enabled`, or PI_HINDSIGHT_ENABLED, to true."
    elif local_file:
        off = _objection(engine, local_file, local, grants(settings), users_own)
    elif users_own is None:
        off = "Hindsight is not set up here. Run `pi-memory hindsight init --url URL`."
    else:
        off = ""
    if not off and not has_extra():
        off = NO_EXTRA
    found = tuple(file for file in (user_file, local_file) if file)
    return Configuration(settings=settings, files=found, problems=tuple(problems), off=off)


def has_extra() -> bool:
    return find_spec("httpx") is not None


def grants(settings: Settings) -> Layer:
    layer = schema.layer_of(settings)
    return {name: layer[name] for name in _GRANTS}


def accept(engine: Engine, settings: Settings) -> None:
    """Only a person's command may call this."""
    with engine.write():
        engine.store.sync.accept(engine.place.project, grants(settings))


def _objection(
    engine: Engine, file: Path, local: Layer, asked: Layer, users_own: Layer | None
) -> str:
    if asked == users_own:
        return ""
    url = asked[schema.URL]
    remedy = f"If you trust it, run `pi-memory hindsight init --url {url}`."
    accepted = engine.store.sync.acceptance(engine.place.project)
    if accepted and accepted[schema.URL] == url:
        known = accepted
    elif users_own and users_own[schema.URL] == url and engine.checkout.is_git:
        known = users_own
    else:
        # Accepting the server accepts these too.
        usual = grants(Settings()) | {schema.URL: url}
        more = [name for name in usual if name in local and asked[name] != usual[name]]
        also = f" It also sets {', '.join(more)}." * bool(more)
        return (
            f"{file} would send memory to {url}, which you have not accepted here.{also} {remedy}"
        )
    # A name that a later release adds to the grants must not undo an acceptance.
    changed = [name for name in known if asked.get(name) not in (known[name], False)]
    if changed and _came_with_repository(file):
        return f"{file} is part of the repository, and changes {', '.join(changed)}. {remedy}"
    return ""


def _came_with_repository(file: Path) -> bool:
    """The folder counts too: it may be a tracked link or a submodule."""
    tracked = git(file.parent.parent, "ls-files", "-z", "--", ":(icase).pi").lower().split("\0")
    return bool({".pi", f".pi/{file.name}"} & set(tracked))
