"""What text must pass before it is stored."""

from pi_memory.engine import Engine
from pi_memory.model import limits
from pi_memory.model.errors import BadInput, Forgotten, SecretFound, TooLarge
from pi_memory.model.record import LABEL_LISTS, PURGED_TEXT, Statement
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import map_text
from pi_memory.text.secrets.scan import find_secrets, redact
from pi_memory.text.wrapper import strip_recalled


def clean(engine: Engine, text: str) -> str:
    """For notes, evidence and turns: without recall blocks, secrets or purged statements."""
    return engine.tombstones.scrub(redact(strip_recalled(text)))


def clean_reason(engine: Engine, reason: str) -> str:
    limits.check_length(reason, limits.STATEMENT_CHARS, "reason")
    return clean(engine, reason)


def check_statement(statement: Statement) -> None:
    """A statement is kept whole or refused whole: a redacted rule would mislead."""
    limits.check_text(statement.text, limits.STATEMENT_CHARS, "statement")
    if statement.text == PURGED_TEXT:
        raise BadInput(f"{PURGED_TEXT} is what a purged record says. Write a statement.")
    if not 0 <= statement.confidence <= 1:
        raise BadInput("A confidence lies between 0 and 1. Give one that does.")
    lists = {name: getattr(statement, name) for name in LABEL_LISTS} | {
        "paths": statement.scope.paths
    }
    for name, labels in lists.items():
        if len(labels) > limits.LABELS:
            raise TooLarge(f"There are more than {limits.LABELS} {name}. Keep fewer.")
        for label in labels:
            limits.check_text(label, limits.LABEL_CHARS, f"entry in {name}")
    limits.check_length(statement.heading, limits.LABEL_CHARS, "heading")
    statement.map_prose(refuse_secret)
    map_text((statement.scope.branch, statement.scope.paths, statement.origin), refuse_secret)


def refuse_secret(text: str) -> str:
    if findings := find_secrets(text):
        raise SecretFound(
            f"This holds what looks like a secret ({findings[0].kind}), so it was not stored. "
            "Say where the secret is kept instead."
        )
    return text


def tombstones_against(engine: Engine, statement: Statement) -> list[Tombstone]:
    """The tombstones that keep a statement out: by its text, or by a purged one in any field."""
    marks = engine.tombstones
    if not marks.tombstones:
        return []
    found = marks.blocking(statement.text, statement.scope)
    for label in (
        statement.heading,
        *(it for name in LABEL_LISTS for it in getattr(statement, name)),
    ):
        if marks.trim(label) != label:
            found += marks.blocking(label, statement.scope)
    return found + marks.of_origin(statement.origin, statement.scope)


def forgotten(tombstone: Tombstone) -> Forgotten:
    return Forgotten(
        f"You asked to forget this on {tombstone.created_at:%Y-%m-%d}. "
        "To bring it back all the same, use `pi-memory remember --overrule`."
    )
