"""Opens and settles inquiries."""

from collections.abc import Callable, Collection, Sequence
from itertools import permutations

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.matching import contradicts
from pi_memory.model.enums import InquiryStatus, Level
from pi_memory.model.errors import Refused
from pi_memory.model.inbox import Inquiry
from pi_memory.model.limits import STATEMENT_CHARS, check_length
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
    conflict: bool = False,
) -> Inquiry:
    """Ask a question, or refresh the open inquiry that already asks it."""
    inquiries, now = engine.store.inquiries, engine.now()
    with engine.write():
        question = engine.screen.clean(question)
        asked = normalise(question)
        for known in inquiries.all(status=InquiryStatus.OPEN, conflict=conflict):
            same = set(known.record_ids) == set(record_ids) and (
                conflict or (known.scope == scope and normalise(known.question) == asked)
            )
            if same:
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
            conflict=conflict,
            record_ids=tuple(record_ids),
        )
        inquiries.add(inquiry)
    return inquiry


def flag_conflict(engine: Engine, old_id: str, new_id: str, scope: Scope) -> Inquiry:
    """Until it is settled, recall shows the two records as a warning and not as rules."""
    return open_inquiry(
        engine,
        f"Does {new_id} replace {old_id}, or do both hold?",
        scope,
        context=f"If it does: pi-memory supersede {old_id} {new_id}",
        priority=Level.HIGH,
        record_ids=(old_id, new_id),
        conflict=True,
    )


def conflict_about(engine: Engine, record_id: str) -> str | None:
    """The id of an open conflict that the record is part of."""
    conflicts = engine.store.inquiries.all(status=InquiryStatus.OPEN, conflict=True)
    return next((inquiry.id for inquiry in conflicts if record_id in inquiry.record_ids), None)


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
    """A conflict ends when one of its records does."""
    _end_conflicts(engine, retired, patch_id, lambda _inquiry: True)


def settle_resolved(engine: Engine, changed: Collection[str], patch_id: str) -> None:
    """It also ends when one is reworded or moved so that they no longer contradict each other."""

    def resolved(inquiry: Inquiry) -> bool:
        sides = engine.store.records.get_many(inquiry.record_ids).values()
        return not any(contradicts(engine, *pair) for pair in permutations(sides, 2))

    _end_conflicts(engine, changed, patch_id, resolved)


def reopen_conflicts(engine: Engine, patch_id: str) -> None:
    """After an undo, the conflicts that the patch settled are open again if both sides are back."""
    store = engine.store
    for inquiry in store.inquiries.all(settled_by=patch_id):
        if all(record.is_current for record in store.records.get_many(inquiry.record_ids).values()):
            store.inquiries.replace(replace(inquiry, status=InquiryStatus.OPEN, settled_by=None))


def _end_conflicts(
    engine: Engine, record_ids: Collection[str], patch_id: str, ends: Callable[[Inquiry], bool]
) -> None:
    inquiries = engine.store.inquiries
    if record_ids:
        ended = (
            replace(
                asked, status=InquiryStatus.ANSWERED, settled_by=patch_id, updated_at=engine.now()
            )
            for asked in inquiries.all(status=InquiryStatus.OPEN, conflict=True)
            if any(record_id in record_ids for record_id in asked.record_ids) and ends(asked)
        )
        inquiries.replace(*ended)
