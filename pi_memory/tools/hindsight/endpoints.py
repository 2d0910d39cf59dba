"""The tools that are one request each."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from pi_memory.hindsight.settings.schema import FactType
from pi_memory.tools.hindsight.declaration import Tags, TagsMatch
from pi_memory.tools.hindsight.rest import Endpoint, Field
from pi_memory.tools.tool import Effect

ModelTokens = Annotated[int, Meta(ge=256, le=8_192)]
Trigger = Annotated[
    dict[str, Any], Meta(description="When it refreshes, as `refresh_after_consolidation: true`.")
]

_SEARCH = {"q": Annotated[str, Meta(description="Text to look for.")]}
_TAGGED = {"tags": Tags, "tags_match": TagsMatch}
_LOOSELY_TAGGED = {"tags": Tags, "tags_match": Literal["any", "all", "exact"]}
_NODES = {"limit": Field(Annotated[int, Meta(ge=1, le=1_000)], default=50)}
_DETAIL = {"detail": Literal["metadata", "content", "full"]}
_DIRECTIVE = {"name": str, "content": str, "priority": int, "is_active": bool, "tags": Tags}
_STATUS = Literal["pending", "processing", "completed", "failed", "cancelled"]

ENDPOINTS = (
    Endpoint(
        "list_documents",
        "inspect",
        "GET documents",
        "List a bank's documents. `q` matches their ids.",
        _SEARCH | _TAGGED,
        pages="items",
    ),
    Endpoint("get_document", "inspect", "GET documents/{document_id}", "Read one document."),
    Endpoint(
        "list_memories",
        "inspect",
        "GET memories/list",
        "List the facts and observations in a bank.",
        _SEARCH | _TAGGED | {"type": FactType, "document_id": str},
        pages="items",
    ),
    Endpoint("get_memory", "inspect", "GET memories/{memory_id}", "Read one fact or observation."),
    Endpoint(
        "get_memory_history",
        "inspect",
        "GET memories/{memory_id}/history",
        "Show how an observation has changed. A fact has no history.",
    ),
    Endpoint(
        "get_chunk",
        "inspect",
        "GET /v1/default/chunks/{chunk_id}",
        "Read the piece of a document that a fact was drawn from.",
    ),
    Endpoint(
        "list_entities", "inspect", "GET entities", "List what a bank knows of.", pages="items"
    ),
    Endpoint("get_entity", "inspect", "GET entities/{entity_id}", "Read one entity."),
    Endpoint(
        "get_graph",
        "inspect",
        "GET graph",
        "Show memories and the links between them.",
        _SEARCH | _TAGGED | _NODES | {"type": FactType, "document_id": str, "chunk_id": str},
    ),
    Endpoint(
        "get_entity_graph",
        "inspect",
        "GET entities/graph",
        "Show which entities occur together.",
        _NODES | {"min_count": Annotated[int, Meta(ge=1)]},
    ),
    Endpoint(
        "list_tags",
        "inspect",
        "GET tags",
        "List the tags in use, with their counts. `q` takes `*` as a wildcard.",
        _SEARCH | {"source": Literal["memories", "mental_models"]},
        pages="items",
    ),
    Endpoint(
        "list_operations",
        "inspect",
        "GET operations",
        "List the server's background work, such as retains in progress.",
        {"status": _STATUS, "task_type": Field(str, sent_as="type")},
        pages="operations",
    ),
    Endpoint("get_bank_config", "inspect", "GET config", "Read a bank's config and overrides."),
    Endpoint(
        "get_bank_template_schema",
        "inspect",
        "GET /v1/bank-template-schema",
        "Read the JSON Schema of a bank template.",
    ),
    Endpoint(
        "list_directives",
        "inspect",
        "GET directives",
        "List the rules that reflect follows. Inactive ones need `activeOnly: false`.",
        _LOOSELY_TAGGED | {"active_only": bool},
        pages="items",
    ),
    Endpoint("get_directive", "inspect", "GET directives/{directive_id}", "Read one directive."),
    Endpoint(
        "list_mental_models",
        "models",
        "GET mental-models",
        "List mental models: saved answers to recurring questions.",
        _LOOSELY_TAGGED | _DETAIL,
        pages="items",
    ),
    Endpoint(
        "get_mental_model",
        "models",
        "GET mental-models/{mental_model_id}",
        "Read one mental model.",
        _DETAIL,
    ),
    Endpoint(
        "get_mental_model_history",
        "models",
        "GET mental-models/{mental_model_id}/history",
        "Show a mental model's earlier contents.",
    ),
    Endpoint(
        "update_mental_model",
        "models",
        "PATCH mental-models/{mental_model_id}",
        "Change a mental model's name, question, tags, size or trigger.",
        {
            "name": str,
            "source_query": str,
            "tags": Tags,
            "max_tokens": ModelTokens,
            "trigger": Trigger,
        },
    ),
    Endpoint(
        "refresh_mental_model",
        "models",
        "POST mental-models/{mental_model_id}/refresh",
        "Answer a mental model's question again, in the background.",
    ),
    Endpoint(
        "create_directive",
        "admin",
        "POST directives",
        "Add a rule that reflect must follow in this bank.",
        _DIRECTIVE | {"name": Field(str, required=True), "content": Field(str, required=True)},
    ),
    Endpoint(
        "update_directive",
        "admin",
        "PATCH directives/{directive_id}",
        "Change a directive.",
        _DIRECTIVE,
    ),
    Endpoint(
        "update_bank_config",
        "admin",
        "PATCH config",
        "Override a bank's config, under Hindsight's own field names. A null drops an override.",
        {"updates": Field(dict[str, Any], required=True)},
        Effect.ALTERS,
    ),
    Endpoint(
        "trigger_consolidation",
        "admin",
        "POST consolidate",
        "Have the server turn new facts into observations now.",
    ),
    Endpoint(
        "recover_consolidation",
        "admin",
        "POST consolidation/recover",
        "Retry the facts whose consolidation failed.",
    ),
    Endpoint(
        "retry_operation",
        "admin",
        "POST operations/{operation_id}/retry",
        "Run a failed or cancelled operation again.",
    ),
    Endpoint(
        "reset_bank_config",
        "delete",
        "DELETE config",
        "Drop all of a bank's overrides, its missions and disposition included.",
    ),
    Endpoint(
        "delete_directive", "delete", "DELETE directives/{directive_id}", "Delete a directive."
    ),
    Endpoint(
        "delete_mental_model",
        "delete",
        "DELETE mental-models/{mental_model_id}",
        "Delete a mental model and its history.",
    ),
    Endpoint(
        "delete_memory_observations",
        "delete",
        "DELETE memories/{memory_id}/observations",
        "Delete the observations drawn from one fact. The fact stays.",
    ),
    Endpoint(
        "clear_observations",
        "delete",
        "DELETE observations",
        "Delete every observation in a bank. For one fact's, use delete_memory_observations.",
    ),
)

TOOLS = tuple(endpoint.tool() for endpoint in ENDPOINTS)
