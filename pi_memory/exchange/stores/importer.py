"""Imports another store: a pi-persistent-intelligence folder, or a bundle in either format."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import NotRequired, TypedDict, Unpack

import msgspec

from pi_memory.engine import Engine
from pi_memory.exchange import bundle as own
from pi_memory.exchange.bundle import Bundle
from pi_memory.exchange.governance import reader as governance
from pi_memory.exchange.guards import reporting
from pi_memory.exchange.instructions.markdown import is_export
from pi_memory.exchange.json_rows import FILE_BYTES, json_object, row
from pi_memory.exchange.pi.folder import read_folder
from pi_memory.exchange.pi.to_bundle import bundle_of
from pi_memory.exchange.stores.arming import GuardChange, NotAgreed, only_as_agreed
from pi_memory.exchange.stores.ids import renamed
from pi_memory.exchange.stores.merge import Merge, likeness_of
from pi_memory.exchange.stores.projects import Placer
from pi_memory.exchange.stores.report import ImportReport
from pi_memory.exchange.stores.restoration import Restoration
from pi_memory.files import read_text
from pi_memory.govern.forgetting.purge import finish_purge
from pi_memory.model.enums import DeletionMode
from pi_memory.model.errors import BadInput, Refused

_FOLDER = "pi-persistent-intelligence"
_SCHEMA_VERSIONS = {own.FORMAT: own.SCHEMA_VERSION, governance.FORMAT: governance.SCHEMA_VERSION}


class Options(TypedDict):
    by: str
    # A person's word that the file is their own, so that its claims hold.
    as_mine: NotRequired[bool]
    # The local folder of each project that the source knows by that name.
    projects: NotRequired[Mapping[str, Path]]
    # Shows a person the guards that a restoration arms or disarms, and raises unless they agree.
    confirm: NotRequired[Callable[[list[GuardChange]], None]]


def import_pi(
    engine: Engine, folder: Path, *, apply: bool, **options: Unpack[Options]
) -> ImportReport:
    report = ImportReport(dry_run=not apply, format=_FOLDER)
    store, keep = read_folder(folder, report.problems), reporting(engine.screen, report.problems)
    bundle = bundle_of(store, engine.now(), report.problems, keep)
    return _bring_in(engine, bundle, report, [], **options)


def import_bundle(
    engine: Engine, path: Path, *, apply: bool, **options: Unpack[Options]
) -> ImportReport:
    report = ImportReport(dry_run=not apply, format="")
    bundle, agreed = _read_bundle(engine, path, report), list[GuardChange]()
    while True:
        try:
            return _bring_in(engine, bundle, deepcopy(report), agreed, **options)
        except NotAgreed as refusal:
            agreed = refusal.changes
        # Asked with the store unlocked. If it then comes out differently, they are asked again.
        if "confirm" not in options:
            raise Refused("It would arm or disarm guards. Run `pi-memory import bundle` to agree.")
        options["confirm"](agreed)


def _read_bundle(engine: Engine, path: Path, report: ImportReport) -> Bundle:
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Name a file, or use `pi-memory import pi`.")
    text = read_text(path, FILE_BYTES)
    if is_export(text) and not text.lstrip().startswith("{"):
        raise BadInput(f"{path} is a Markdown export. Use `pi-memory import instructions`.")
    members = json_object(text, str(path))
    del text
    report.format = str(msgspec.json.decode(members.get("format", b"null"))).strip().lower()
    if report.format not in _SCHEMA_VERSIONS:
        raise BadInput(
            f'{path} is not a bundle: its "format" is neither "pi-memory" nor "pi-governance". '
            "Name a file that `pi-memory export` or pi-persistent-intelligence wrote."
        )
    try:
        version = row(members.get("schema_version", b"1"), int)
    except BadInput:
        raise BadInput(
            f'The "schema_version" of {path} is not a number. Export it again.'
        ) from None
    if version > _SCHEMA_VERSIONS[report.format]:
        raise BadInput(f"{path} has schema version {version}, which is too new. Upgrade pi-memory.")
    keep = reporting(engine.screen, report.problems)
    if report.format == own.FORMAT:
        return own.from_json(members, str(path), keep)
    store = governance.read_governance(members, engine.checkout.path.name, report.problems)
    return bundle_of(store, engine.now(), report.problems, keep)


def _bring_in(
    engine: Engine,
    bundle: Bundle,
    report: ImportReport,
    agreed: list[GuardChange],
    **options: Unpack[Options],
) -> ImportReport:
    """In one transaction: all of it is there afterwards, or none."""
    # A copy, so that a failed import leaves the caller's engine knowing of no project that it made.
    engine, store = engine.at(), engine.store
    is_folder, as_mine = report.format == _FOLDER, options.get("as_mine", False)
    restoring = as_mine and report.format == own.FORMAT and not bundle.redacted
    placer = Placer(
        engine, bundle, options.get("projects", {}), exact=restoring, single=not is_folder
    )
    report.projects = list(placer.placements.values())
    bundle = placer.moved(bundle)
    if restoring:
        plan: Callable[[], Merge | Restoration] = partial(Restoration, engine, bundle, report)
    else:
        bundle = renamed(engine, bundle)
        plan = partial(Merge, engine, bundle, report, likeness_of(engine, bundle), as_mine)
    if report.dry_run:
        with store.read():
            plan()
        return report
    may_purge = restoring and any(it.mode is DeletionMode.PRIVACY_PURGE for it in bundle.tombstones)
    with engine.embedding.kept_up() if bundle.records else nullcontext():
        with store.exclusively() if may_purge else nullcontext(), store.write():
            planned = plan()
            placer.register()
            here = store.records.seqs(it.id for it in bundle.records)
            if isinstance(planned, Merge):
                planned.apply("import pi" if is_folder else "import bundle", options["by"])
            else:
                with only_as_agreed(store, agreed):
                    planned.apply()
            # No source says when a record was last recalled, so its time unused starts now.
            arrived = store.records.seqs(it.id for it in bundle.records if it.id not in here)
            store.recalls.note(arrived, engine.now())
        finish_purge(engine)
    return report
