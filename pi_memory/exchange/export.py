"""Gathers what an export holds, and masks what it must not."""

import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.bundle import Bundle, KnownProject, to_json
from pi_memory.exchange.governance.writer import to_governance
from pi_memory.exchange.guards import keeping
from pi_memory.exchange.instructions.markdown import to_markdown
from pi_memory.govern.evidence import erased
from pi_memory.model.enums import Redaction, Status
from pi_memory.model.errors import BadUsage
from pi_memory.model.guard import Guard
from pi_memory.model.record import Record
from pi_memory.model.values import map_text
from pi_memory.store import dump
from pi_memory.text.secrets.scan import redact

T = TypeVar("T")

_SCOPED = ("records", "evidence", "candidates", "inquiries", "tombstones", "notes", "scratchpad")
_EMAIL = re.compile(
    r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b", re.ASCII
)
_HOME = re.compile(r"(?<![\w.-])(?:/home/|/Users/|[A-Za-z]:[\\/]+Users[\\/]+)[\w.-]+")


class ExportFormat(StrEnum):
    JSON = "json"
    GOVERNANCE = "pi-governance"
    MARKDOWN = "markdown"


def export(
    engine: Engine, form: ExportFormat, *, redacted: bool = False, project_only: bool = False
) -> str:
    """Secrets are masked in any export. A redacted one is for other people's eyes."""
    if project_only and form is ExportFormat.JSON:
        raise BadUsage("A JSON export is the whole store. For one project, use another --format.")
    mask = _masker(redacted)
    with engine.store.read():
        if form is ExportFormat.MARKDOWN:
            return to_markdown(_masked(engine, _rules(engine, project_only), mask))
        bundle = _rows(engine) if redacted or form is not ExportFormat.JSON else _whole(engine)
        if form is ExportFormat.GOVERNANCE:
            bundle = _of_one_person(engine, bundle, project_only)
        bundle = replace(bundle, projects=_projects(engine, bundle))
    bundle = _masked(engine, _for_others(bundle) if redacted else bundle, mask)
    return to_json(bundle) if form is ExportFormat.JSON else to_governance(bundle, engine.now())


def _rules(engine: Engine, project_only: bool) -> list[Record]:
    """The records that stand as rules here. One that is in dispute is only a warning."""
    store, now = engine.store, engine.now()
    disputed = {record_id for ids in store.open_conflicts() for record_id in ids}
    return [
        record
        for record in store.records.all(engine.place, status=Status.ACTIVE)
        if record.id not in disputed and record.scope.thread is None
        if (record.valid_from or now) <= now <= (record.valid_to or now)
        if record.scope.project or not project_only
    ]


def _rows(engine: Engine) -> Bundle:
    names = (*_SCOPED, "reinforcements")
    rows: dict[str, Any] = {name: list(getattr(engine.store, name).stream()) for name in names}
    return Bundle(**rows)


def _whole(engine: Engine) -> Bundle:
    store = engine.store
    turns = list(dump.all_turns(store))
    return replace(
        _rows(engine),
        patches=[store.patches.with_ops(patch) for patch in store.patches.stream()],
        history=dump.history(store),
        sightings=list(store.sightings.stream()),
        turns=turns,
        turn_key=store.meta.get(dump.TURN_KEY) if turns else None,
        conversations=[it.without_context() for it in store.conversations.with_pauses()],
    )


def _of_one_person(engine: Engine, bundle: Bundle, project_only: bool) -> Bundle:
    shelf = engine.place.scope.shelf[: 3 if project_only else 2]
    kept = {
        name: [it for it in getattr(bundle, name) if it.scope.shelf[: len(shelf)] == shelf]
        for name in _SCOPED
    }
    ids = {record.id for record in kept["records"]}
    events = [event for event in bundle.reinforcements if event.record_id in ids]
    return replace(bundle, reinforcements=events, **kept)


def _projects(engine: Engine, bundle: Bundle) -> list[KnownProject]:
    """Those that hold anything: merely to run a command in a folder adds nothing to an export."""
    past = (made.record for entry in bundle.history for made in entry.changes if made.record)
    rows = (it for name in (*_SCOPED, "conversations") for it in getattr(bundle, name))
    scoped: Iterable[Any] = (*past, *rows)
    used = {it.scope.project for it in scoped}
    used |= {it.project for it in bundle.patches} | {it.project for it in bundle.turns}
    projects = engine.store.projects
    return [
        KnownProject(id=project.id, name=project.name, aliases=tuple(projects.aliases(project.id)))
        for project in projects.all()
        if project.id in used
    ]


def _for_others(bundle: Bundle) -> Bundle:
    """Without what was said in conversations, what was deleted, or the means to test a guess."""
    deleted = {record.id for record in bundle.records if record.status is Status.DELETED}
    return replace(
        bundle,
        redacted=True,
        projects=[
            replace(it, aliases=tuple(a for a in it.aliases if a[0] in ("remote", "commit")))
            for it in bundle.projects
        ],
        records=[record for record in bundle.records if record.id not in deleted],
        evidence=[
            item if item.redaction is Redaction.DELETED else erased(item, Redaction.REDACTED)
            for item in bundle.evidence
        ],
        candidates=[it for it in bundle.candidates if it.record_id not in deleted],
        inquiries=[it for it in bundle.inquiries if deleted.isdisjoint(it.record_ids)],
        reinforcements=[
            replace(it, note="") for it in bundle.reinforcements if it.record_id not in deleted
        ],
        tombstones=[replace(it, key="", marks=(), part_marks=()) for it in bundle.tombstones],
        notes=(),
        scratchpad=(),
    )


def _masked(engine: Engine, value: T, mask: Callable[[str], str]) -> T:
    """A guard with a masked word would fire on something else, so it is left out."""
    owners: dict[str, None] = {}

    def keep(owner: str, found: object) -> list[Guard]:
        guards = msgspec.convert(msgspec.to_builtins(found), list[Guard])
        kept = [it for it in guards if map_text(it, mask) == it]
        owners.update({owner: None} if kept != guards else {})
        return kept

    value = map_text(keeping(value, keep), mask)
    for owner in owners:
        engine.notify(f"A guard of {owner} is left out, as it holds words that this export masks.")
    return value


def _masker(redacted: bool) -> Callable[[str], str]:
    home = Path.home()
    own_home = re.compile(rf"(?<![\w.-]){re.escape(str(home))}(?![\w-])" if home.name else "(?!)")

    def personal(text: str) -> str:
        return _HOME.sub("~", own_home.sub("~", _EMAIL.sub("[redacted_email]", redact(text))))

    # Most strings are ids, scopes and tags that come again and again.
    return lru_cache(maxsize=4096)(personal if redacted else redact)
