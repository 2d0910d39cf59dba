"""Opens and settles inquiries."""

from collections.abc import Collection, Sequence
from itertools import permutations

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.matching import compare
from pi_memory.model.enums import InquiryStatus, Level, MatchKind
from pi_memory.model.errors import Refused
from pi_memory.model.inbox import SUSPECTED, Inquiry
from pi_memory.model.limits import STATEMENT_CHARS, check_length
from pi_memory.model.patch import Op
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.model.values import new_id
from pi_memory.text.normalise import normalise


def open_inquiry(
    engine: Engine,
    question: str,
    scope: Scope,
    *,
    context: str = "",
    priority: Level = Level.MEDIUM,
    record_ids: Sequence[str] = (),
) -> Inquiry:
    """Ask a question, or refresh the open inquiry that already asks it."""
    inquiries, now = engine.store.inquiries, engine.now()
    with engine.write():
        question = engine.screen.clean(question)
        asked = normalise(question)
        for known in inquiries.all(status=InquiryStatus.OPEN, conflict=False):
            same = known.scope == scope and normalise(known.question) == asked
            if same and set(known.record_ids) == set(record_ids):
                inquiries.replace(known := replace(known, updated_at=now))
                return known
        inquiry = Inquiry(
            id=new_id("inq"),
            scope=scope,
            question=question,
            context=engine.screen.clean(context),
            created_at=now,
            updated_at=now,
            priority=priority,
            record_ids=tuple(record_ids),
        )
        inquiries.add(inquiry)
    return inquiry


def ask_which_holds(
    engine: Engine, old: Record, new: Record, priority: Level, *, conflict: bool = False
) -> Inquiry:
    """One open inquiry for a pair. With `conflict`, recall shows the two as warnings meanwhile."""
    inquiries, now = engine.store.inquiries, engine.now()
    with engine.write():
        for known in choices_between(engine, old.id, new.id):
            if known.status is InquiryStatus.OPEN:
                known = replace(known, priority=priority, conflict=conflict, updated_at=now)
                inquiries.replace(known := _tagged(known))
                return known
        inquiry = Inquiry(
            id=new_id("inq"),
            # It is asked where both hold: a global record's rival may be in one project only.
            scope=new.scope if new.scope.project else old.scope,
            question=f"Does {new.id} replace {old.id}, or do both hold?",
            context=f"If it does: pi-memory supersede {old.id} {new.id}",
            created_at=now,
            updated_at=now,
            priority=priority,
            conflict=conflict,
            record_ids=(old.id, new.id),
        )
        inquiries.add(inquiry := _tagged(inquiry))
    return inquiry


def flag_conflict(engine: Engine, old: Record, new: Record, *, sure: bool, reworded: bool) -> None:
    """Ask about two records that may contradict each other, unless a person has said both hold.

    Only a conflict that is `sure`, or that their words make sure, turns them into warnings.
    """
    sure = sure or _standing(engine, [old, new]) is Level.HIGH
    # To have waved a suspicion away says nothing of a new wording that plainly contradicts.
    if not any(
        both_hold(asked) and (asked.conflict or not (sure and reworded))
        for asked in choices_between(engine, old.id, new.id)
    ):
        ask_which_holds(engine, old, new, Level.HIGH if sure else Level.MEDIUM, conflict=sure)


def both_hold(inquiry: Inquiry) -> bool:
    """Whether a person settled it, and not a patch that changed one of its records."""
    settled = inquiry.status in (InquiryStatus.ANSWERED, InquiryStatus.WITHDRAWN)
    return settled and not (inquiry.settled_by or "").startswith("patch_")


def choices_between(engine: Engine, one_id: str, other_id: str) -> list[Inquiry]:
    asked = engine.store.inquiries.all()
    return [it for it in asked if it.is_choice and set(it.record_ids) == {one_id, other_id}]


def asked_by(engine: Engine, op: Op) -> Inquiry | None:
    """The open inquiry about the record of an applied op and the one that it may contradict."""
    own = op.record.id if op.record else op.record_id
    asked = choices_between(engine, own, op.conflicts_with) if own and op.conflicts_with else ()
    return next((it for it in asked if it.status is InquiryStatus.OPEN), None)


def settle_inquiry(
    engine: Engine,
    inquiry_id: str,
    status: InquiryStatus,
    *,
    answer: str = "",
    record_id: str | None = None,
) -> Inquiry:
    check_length(answer, STATEMENT_CHARS, "answer")
    with engine.write():
        inquiry = engine.store.inquiries.find(inquiry_id)
        if inquiry.status not in (InquiryStatus.OPEN, InquiryStatus.STALE):
            raise Refused(f"{inquiry.id} is {inquiry.status} already. See `pi-memory inquiries`.")
        inquiry = replace(
            inquiry,
            status=status,
            answer=engine.screen.clean(answer),
            settled_by=engine.store.records.find(record_id).id if record_id else None,
            updated_at=engine.now(),
        )
        engine.store.inquiries.replace(inquiry)
    return inquiry


def reopen_inquiry(engine: Engine, inquiry_id: str) -> None:
    """Take back an answer or a withdrawal."""
    with engine.write():
        inquiry = replace(engine.store.inquiries.find(inquiry_id), answer="", settled_by=None)
        reopened = replace(inquiry, status=InquiryStatus.OPEN, updated_at=engine.now())
        engine.store.inquiries.replace(reopened)


def settle_conflicts(engine: Engine, retired: Collection[str], patch_id: str) -> None:
    """A conflict ends when one of its records does, and so does a suspicion."""
    engine.store.inquiries.replace(
        *(_ended(engine, it, patch_id) for it in _about(engine, retired))
    )


def settle_resolved(engine: Engine, changed: Collection[str], patch_id: str) -> None:
    """After one is reworded or moved, their conflict may be over, or be more or less sure."""
    store = engine.store
    for asked in _about(engine, changed):
        level = _standing(engine, list(store.records.get_many(asked.record_ids).values()))
        if level is None:
            store.inquiries.replace(_ended(engine, asked, patch_id))
        else:
            judged = replace(asked, priority=level, conflict=level is Level.HIGH)
            store.inquiries.replace(_tagged(judged))


def reopen_conflicts(engine: Engine, patch_id: str) -> None:
    """After an undo, the conflicts that the patch settled are open again if both sides are back."""
    store = engine.store
    for inquiry in store.inquiries.all(settled_by=patch_id):
        if all(record.is_current for record in store.records.get_many(inquiry.record_ids).values()):
            store.inquiries.replace(replace(inquiry, status=InquiryStatus.OPEN, settled_by=None))


def _about(engine: Engine, record_ids: Collection[str]) -> list[Inquiry]:
    asked = engine.store.inquiries.all(status=InquiryStatus.OPEN) if record_ids else ()
    return [it for it in asked if it.is_choice and any(id_ in record_ids for id_ in it.record_ids)]


def _standing(engine: Engine, sides: Sequence[Record]) -> Level | None:
    """High for a sure conflict among them, medium for a suspected one."""
    found = [compare(engine, *pair) for pair in permutations(sides, 2)]
    if conflicts := [it for it in found if it.kind is MatchKind.CONFLICT]:
        return Level.HIGH if any(it.sure for it in conflicts) else Level.MEDIUM
    return None


def _ended(engine: Engine, asked: Inquiry, patch_id: str) -> Inquiry:
    now = engine.now()
    return replace(asked, status=InquiryStatus.ANSWERED, settled_by=patch_id, updated_at=now)


def _tagged(asked: Inquiry) -> Inquiry:
    others = (tag for tag in asked.tags if tag != SUSPECTED)
    return replace(asked, tags=(*others, *[SUSPECTED] * (not asked.conflict)))
