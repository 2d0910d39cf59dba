"""Lists and answers inquiries. `reject` withdraws one."""

from functools import partial

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.inquiries import reopen_inquiry, settle_inquiry
from pi_memory.model.enums import InquiryStatus
from pi_memory.model.inbox import Inquiry
from pi_memory.model.limits import STATEMENT_CHARS, check_text
from pi_memory.model.record import Record
from pi_memory.operations.decided import Decided, inverse_of
from pi_memory.operations.remember import remember


class Inquiries(Struct, frozen=True):
    inquiries: list[Inquiry]
    # The current records that they are about.
    records: list[Record]


def get_inquiry(engine: Engine, inquiry_id: str) -> Inquiry:
    return engine.store.inquiries.find(inquiry_id)


def list_inquiries(engine: Engine, every: bool, limit: int | None) -> Inquiries:
    store, unsettled = engine.store, (InquiryStatus.OPEN, InquiryStatus.STALE)
    found = [it for it in store.inquiries.all(engine.place) if every or it.status in unsettled]
    records = store.records.get_many(id_ for it in found[:limit] for id_ in it.record_ids)
    return Inquiries(found[:limit], [record for record in records.values() if record.is_current])


def answer(
    engine: Engine, inquiry: Inquiry, text: str, *, by: str, as_record: bool = False
) -> Decided:
    """To answer a conflict is to say that both of its records hold."""
    check_text(text, STATEMENT_CHARS, "answer")
    with engine.write(embeds=as_record):
        made = remember(engine, text, by=by, scope=inquiry.scope) if as_record else None
        record_id, patch_id = (made.record.id, made.patch_id) if made else (None, None)
        settle_inquiry(engine, inquiry.id, InquiryStatus.ANSWERED, answer=text, record_id=record_id)
    message = "Both records hold." if inquiry.is_choice else f"Answered {inquiry.id}."
    unmake = inverse_of(engine, patch_id, by) if patch_id else ()
    return Decided(
        message=f"Remembered as {record_id}." if made else message,
        patch_id=patch_id,
        record_id=record_id,
        inverse=(partial(reopen_inquiry, engine, inquiry.id), *unmake),
    )
