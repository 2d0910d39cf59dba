"""Keeps this project's taught rules in a marked section of a file that git carries."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.sharing.arrival import Arrived, take_in
from pi_memory.exchange.sharing.choosing import Reason as Reason
from pi_memory.exchange.sharing.outgoing import LeftOut as LeftOut
from pi_memory.exchange.sharing.outgoing import Outgoing
from pi_memory.exchange.sharing.sightings import links_of
from pi_memory.files import write_file
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.model.enums import OpKind
from pi_memory.model.errors import BadInput, BadUsage, Outdated, Refused
from pi_memory.model.record import Record
from pi_memory.model.sharing import PERSONAL, SOURCE, TEAM
from pi_memory.model.wording import count
from pi_memory.recall.shared.files import (
    DEFAULT,
    can_be_shared,
    marked_files,
    name_within,
    read_document,
)
from pi_memory.text.shared.conflicts import settled
from pi_memory.text.shared.section import Conflicted, Document, rules_in
from pi_memory.workspace.git import ignored
from pi_memory.workspace.versions import blobs


class Shared(Struct, frozen=True, kw_only=True):
    # From the project's root.
    file: str
    dry_run: bool
    # How many rules the section then has, and what this does to it.
    rules: int
    added: int = 0
    changed: int = 0
    removed: int = 0
    # Whether this settles a git conflict. It then does nothing else.
    settled: bool = False
    diff: str
    left_out: list[LeftOut] = []
    # Your own candidates, which are not shared before you approve them.
    unreviewed: int = 0
    # Whether git can take the file to anyone.
    travels: bool = True
    # What teammates did: all that waits for you, and what has only just arrived.
    waiting: int = 0
    arrived: Arrived


def share(
    engine: Engine,
    path: Path | None,
    *,
    apply: bool,
    by: str,
    put_in: Sequence[Record] = (),
    leave_out: Sequence[Record] = (),
) -> Shared:
    """Teammates' changes come in for review even without `apply`, as they do for `inbox`."""
    root, store = engine.place.root, engine.store
    names = marked_files(root)
    names.append(name := _name(engine, path, names))
    tagged, before = _tagged(engine, put_in, leave_out), read_document(root, name)
    try:
        _ = before.rules
    except Conflicted:
        return _settle(engine, before, names, apply)
    arrived = take_in(engine, names)
    if arrived.damaged:
        raise BadInput(arrived.damaged[0])
    with engine.write() if apply else store.read():
        links = links_of(engine, names)
        outgoing = Outgoing(engine, links, before, tagged)
        after = outgoing.document
        if apply:
            _save_tags(engine, tagged, by)
            store.sightings.add(*outgoing.sightings)
            # Last, so that a file that cannot be written leaves the store as it was.
            _replace(root, before, after)
        waiting = store.candidates.count(engine.place, status="new", source=SOURCE)
        unreviewed = store.candidates.waiting(engine.place)[0] - waiting
        waiting += store.patches.count(engine.place, status="proposed", source=SOURCE)
    if unseen := _why_unseen(engine, name):
        engine.notify(unseen)
    if outgoing.kept_purged:
        engine.notify(
            f"{name} still has words that you purged, in {count(outgoing.kept_purged, 'rule')} "
            "that you never reviewed. To take those words out, edit the file by hand."
        )
    removed = sum(it is None for it in outgoing.changes.values())
    return Shared(
        file=name,
        dry_run=not apply,
        rules=len(after.rules),
        added=len(outgoing.added),
        changed=len(outgoing.changes) - removed,
        removed=removed,
        diff=_diff(before, after),
        left_out=outgoing.left_out,
        unreviewed=unreviewed,
        travels=not unseen,
        waiting=waiting,
        arrived=arrived,
    )


def _name(engine: Engine, path: Path | None, marked: Sequence[str]) -> str:
    """With no path, the file that has the section."""
    root = engine.place.root
    if path is None:
        having = links_of(engine, marked).files.having
        if having and name_within(root, root / DEFAULT) not in having:
            return having[0]
    given = path.absolute() if path else root / DEFAULT
    if (name := name_within(root, given)) is None:
        raise BadInput(
            f"{path or DEFAULT} leads outside the project's files in {root}, where teammates "
            "would not get it. Name a file in the project."
        )
    if not can_be_shared(name):
        raise BadInput(
            f"Teammates would not find a section in {name}. Name a Markdown or text file of the "
            f"project's own, such as {DEFAULT}."
        )
    return name


def _settle(engine: Engine, before: Document, names: Sequence[str], apply: bool) -> Shared:
    root, stage = engine.place.root, f":1:{before.name}"
    after = settled(before, rules_in(blobs(root, [stage]).get(stage, b"")) or {})
    if apply:
        _replace(root, before, after)
    return Shared(
        file=before.name,
        dry_run=not apply,
        rules=len(after.rules),
        settled=True,
        diff=_diff(before, after),
        arrived=take_in(engine, names) if apply else Arrived(),
    )


def _tagged(
    engine: Engine, put_in: Sequence[Record], leave_out: Sequence[Record]
) -> dict[str, Record]:
    if both := {it.id for it in put_in} & {it.id for it in leave_out}:
        raise BadUsage(f"{min(both)} cannot be both put in and left out. Choose one.")
    found = {}
    for tag, records in ((TEAM, put_in), (PERSONAL, leave_out)):
        for record in records:
            if not (record.is_current and record.scope.meets(engine.place.scope)):
                raise Refused(f"{record.id} is not a current record here. See `pi-memory list`.")
            others = (it for it in record.tags if it not in (TEAM, PERSONAL))
            found[record.id] = replace(record, tags=(*others, tag))
    return found


def _save_tags(engine: Engine, tagged: dict[str, Record], by: str) -> None:
    stored = engine.store.records.get_many(tagged)
    ops = [
        op_on(record, OpKind.UPDATE, tags=record.tags)
        for record in tagged.values()
        if set(record.tags) != set(stored[record.id].tags)
    ]
    if ops:
        commit(engine, "share", f"Tag {count(len(ops), 'record')} for sharing", ops, by=by)


def _replace(root: Path, before: Document, after: Document) -> None:
    if after.data == before.data:
        return
    if read_document(root, before.name).data != before.data:
        raise Outdated(f"{before.name} has just been changed by something else. Try again.")
    write_file(root / before.name, after.data)


def _why_unseen(engine: Engine, name: str) -> str | None:
    if not engine.checkout.is_git:
        return f"This folder is not in git, so teammates will not get {name} unless you send it."
    if ignored(engine.place.root, [name]):
        return f"Git ignores {name}, so teammates will not get it."
    return None


def _diff(before: Document, after: Document) -> str:
    names = (f"a/{before.name}", f"b/{before.name}")
    return "\n".join(difflib.unified_diff(before.bare, after.bare, *names, n=2, lineterm=""))
