"""The tools for banks, templates, mental models and settings that take more than one request."""

import json
from typing import Annotated, Any

from msgspec import Meta, field

from pi_memory.hindsight import retaining
from pi_memory.hindsight.api import banks, mental_models, operations
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.errors import Rejected
from pi_memory.hindsight.outbound import outbound
from pi_memory.hindsight.settings import configure, schema
from pi_memory.hindsight.settings.consent import configuration
from pi_memory.model.errors import BadUsage, Refused
from pi_memory.model.values import without_none
from pi_memory.tools.hindsight.declaration import Camel, Confirm, Confirmed, OnBank, Tags, tool
from pi_memory.tools.hindsight.endpoints import ModelTokens, Trigger
from pi_memory.tools.tool import Effect

Trait = Annotated[int, Meta(ge=1, le=5)]


class Profile(Confirmed, frozen=True, kw_only=True):
    name: str | None = None
    reflect_mission: str | None = None
    retain_mission: str | None = None
    observations_mission: str | None = None


class Disposition(Confirmed, frozen=True, kw_only=True):
    skepticism: Trait | None = None
    literalism: Trait | None = None
    empathy: Trait | None = None


class Background(Confirmed, frozen=True, kw_only=True):
    content: Annotated[str, Meta(min_length=1)]


class Export(OnBank, frozen=True, kw_only=True):
    output_file: Annotated[str, Meta(description="A new .json file inside the project.")] = ""


class Template(OnBank, frozen=True, kw_only=True):
    source_file: Annotated[str, Meta(description="A template inside the project.")] = ""
    manifest_json: Annotated[str | dict[str, Any], Meta(description="The template itself.")] = ""
    dry_run: bool = True
    confirm_apply: Confirm = False


class Retagging(Confirmed, frozen=True, kw_only=True):
    document_id: str
    tags: Tags


class OneEntity(Confirmed, frozen=True, kw_only=True):
    entity_id: str


class OneOperation(Confirmed, frozen=True, kw_only=True):
    operation_id: str


class Model(OnBank, frozen=True, kw_only=True):
    name: str
    source_query: Annotated[str, Meta(description="The question that it answers.")]
    model_id: str | None = field(name="id", default=None)
    tags: Annotated[Tags, Meta(description="It draws on memories with all of these.")] = ()
    max_tokens: ModelTokens | None = None
    trigger: Trigger | None = None


class Promotion(OnBank, frozen=True, kw_only=True):
    name: str
    query: Annotated[str, Meta(description="The question that was given to reflect.")]
    model_id: str | None = field(name="id", default=None)
    tags: Tags = ()
    max_tokens: ModelTokens | None = None


class Changes(Camel, frozen=True, kw_only=True):
    project_bank_id: str | None = None
    base_url: Annotated[str, Meta(description="The user has to accept a new one.")] | None = None
    global_bank_id: str | None = None
    enable_global_bank: bool | None = None
    enabled: bool | None = None


@tool("get_bank_profile", "inspect", Effect.READS, OnBank)
def get_bank_profile(connection: Connection, given: OnBank) -> dict[str, Any]:
    """Read a bank's name, missions and disposition."""
    bank = connection.bank(given.bank)
    return {"bankId": bank.id} | banks.profile(connection, bank)


@tool("update_bank_profile", "admin", Effect.ALTERS, Profile)
def update_bank_profile(connection: Connection, given: Profile) -> dict[str, Any]:
    """Change a bank's name or missions. The reply's `before` holds the values that undo it."""
    missions = {name: getattr(given, name) for name in banks.MISSIONS}
    return _change(connection, given, missions, outbound(connection.engine, given.name))


@tool("update_bank_disposition", "admin", Effect.ALTERS, Disposition)
def update_bank_disposition(connection: Connection, given: Disposition) -> dict[str, Any]:
    """Set how sceptical, literal and empathetic reflect is, each from 1 to 5. The reply's `before`
    holds the values that undo it."""
    traits = {f"disposition_{trait}": getattr(given, trait) for trait in banks.TRAITS}
    return _change(connection, given, traits)


@tool("add_bank_background", "admin", Effect.ALTERS, Background)
def add_bank_background(connection: Connection, given: Background) -> dict[str, Any]:
    """Add background to a bank's reflect mission. The reply's `before` holds the earlier one."""
    bank, text = connection.bank(given.bank), outbound(connection.engine, given.content).strip()
    return {"bankId": bank.id} | banks.add_background(connection, bank, text)


@tool("export_bank_template", "admin", Effect.WRITES, Export)
def export_bank_template(connection: Connection, given: Export) -> dict[str, Any]:
    """Export a bank's overrides, mental models and directives, without its memories."""
    bank = connection.bank(given.bank)
    return {"bankId": bank.id} | banks.export_template(connection, bank, given.output_file)


@tool("import_bank_template", "admin", Effect.WRITES, Template)
def import_bank_template(connection: Connection, given: Template) -> dict[str, Any]:
    """Preview a bank template. Applying it takes `dryRun: false` and `confirmApply: true`."""
    if bool(given.source_file) == bool(given.manifest_json):
        raise BadUsage("Give exactly one of sourceFile and manifestJson.")
    if not (given.dry_run or given.confirm_apply):
        raise Refused("Applying a template needs `confirmApply: true`. Nothing was changed.")
    bank, inline = connection.bank(given.bank), given.manifest_json
    if given.source_file:
        text = banks.template_in(connection, given.source_file)
    else:
        text = inline if isinstance(inline, str) else json.dumps(inline)
    return {"bankId": bank.id} | banks.import_template(
        connection, bank, text, dry_run=given.dry_run
    )


@tool("update_document_tags", "admin", Effect.ALTERS, Retagging)
def update_document_tags(connection: Connection, given: Retagging) -> dict[str, Any]:
    """Replace a document's tags. Those that say whose it is, such as `repo:`, stay."""
    bank = connection.bank(given.bank)
    return {"bankId": bank.id} | retaining.retag(connection, bank, given.document_id, given.tags)


@tool("regenerate_entity", "admin", Effect.ALTERS, OneEntity)
def regenerate_entity(_connection: Connection, _given: OneEntity) -> dict[str, Any]:
    """Removed by Hindsight 1.1. Use hindsight_trigger_consolidation."""
    raise Rejected(
        "Hindsight removed entity regeneration, and nothing replaces it. The closest is "
        "hindsight_trigger_consolidation, which updates the whole bank's observations.",
        410,
    )


@tool("cancel_operation", "admin", Effect.ALTERS, OneOperation)
def cancel_operation(connection: Connection, given: OneOperation) -> dict[str, Any]:
    """Cancel an operation that is still pending, and its parts."""
    bank = connection.bank(given.bank).id
    return {"bankId": bank, "cancelled": operations.cancel(connection, bank, given.operation_id)}


@tool("create_mental_model", "models", Effect.WRITES, Model)
def create_mental_model(connection: Connection, given: Model) -> dict[str, Any]:
    """Save a recurring question as a mental model. The server answers it in the background."""
    return _create_model(connection, given, given.source_query, given.trigger)


@tool("promote_reflect_query_to_mental_model", "models", Effect.WRITES, Promotion)
def promote_reflect_query(connection: Connection, given: Promotion) -> dict[str, Any]:
    """Keep a reflect question that proved useful, as a mental model."""
    return _create_model(connection, given, given.query, None)


@tool("configure", "admin", Effect.WRITES, Changes)
def configure_project(connection: Connection, given: Changes) -> dict[str, Any]:
    """Write the project's .pi/hindsight.json."""
    wanted = {
        schema.PROJECT_BANK: given.project_bank_id,
        schema.URL: given.base_url,
        schema.GLOBAL_BANK: given.global_bank_id,
        schema.GLOBAL_ENABLED: given.enable_global_bank,
        "enabled": given.enabled,
    }
    changes = without_none(wanted)
    if not changes:
        raise BadUsage("There is nothing to change. Give a setting.")
    # Not accepted here: only a person can agree to a new server.
    path = configure.write_settings(connection.engine, changes)
    off = configuration(connection.engine).off
    return {"path": str(path), "changed": changes, "enabled": not off, "reason": off}


def _change(
    connection: Connection, given: OnBank, wanted: dict[str, Any], name: str | None = None
) -> dict[str, Any]:
    updates = outbound(connection.engine, without_none(wanted))
    if not updates and name is None:
        raise BadUsage("There is nothing to change. Give a new value.")
    bank = connection.bank(given.bank)
    return {"bankId": bank.id} | banks.change_profile(connection, bank, updates, name)


def _create_model(
    connection: Connection, given: Model | Promotion, query: str, trigger: dict[str, Any] | None
) -> dict[str, Any]:
    bank = connection.bank(given.bank)
    options = {"id": given.model_id, "max_tokens": given.max_tokens, "trigger": trigger}
    created = mental_models.create(connection, bank, given.name, query, given.tags, **options)
    return {"bankId": bank.id} | created


TOOLS = (
    get_bank_profile,
    create_mental_model,
    promote_reflect_query,
    update_bank_profile,
    update_bank_disposition,
    add_bank_background,
    export_bank_template,
    import_bank_template,
    update_document_tags,
    regenerate_entity,
    cancel_operation,
    configure_project,
)
