"""inquiries, and their answer or withdrawal."""

from collections.abc import Iterator
from typing import Annotated, Any

from pi_memory.commands.arguments import Limit
from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command
from pi_memory.commands.framework.lines import Cell, Line, Table, faint, name, next_step
from pi_memory.govern.inquiries import settle_inquiry
from pi_memory.model.enums import InquiryStatus
from pi_memory.model.limits import STATEMENT_CHARS, check_text
from pi_memory.retain.remember import remember as remember_text

InquiryId = Annotated[str, Arg("The inquiry, or the start of its id.", "ID")]
Every = Annotated[bool, Arg("The settled ones too.", flag="--all")]


def _listed(result: dict[str, Any]) -> Iterator[Line]:
    texts = {record.id: record.text for record in result["records"]}
    rows: list[tuple[Cell, Cell]] = []
    for it in result["inquiries"]:
        rows.append((name(it.id), (it.question, faint(f"  {it.status}, {it.priority} priority"))))
        rows += [("", (name(id_), f": {texts[id_]}")) for id_ in it.record_ids if id_ in texts]
        if it.answer:
            rows.append(("", f"Answer: {it.answer}"))
        if it.status is InquiryStatus.OPEN:
            rows += [("", faint(it.context))] if it.context else []
            rows += [("", next_step("If both hold", f"inquiries withdraw {it.id}"))] * it.conflict
    yield Table(rows) if rows else "No open inquiries."


def _settled(result: dict[str, Any]) -> Iterator[Line]:
    inquiry = result["inquiry"]
    yield (name(inquiry.id), f" is {inquiry.status}.")
    if inquiry.settled_by:
        yield ("The answer is the record ", name(inquiry.settled_by), ".")
    if inquiry.conflict and inquiry.status is InquiryStatus.ANSWERED:
        lead = "Both records are rules again. If one replaces the other"
        yield next_step(lead, f"supersede {' '.join(inquiry.record_ids[:2])}")


@command("inquiries", slash="memory-inquiries", view=_listed)
def inquiries(call: Call, *, every: Every = False, limit: Limit = None) -> dict[str, Any]:
    """List, answer and withdraw open questions."""
    return _list(call, every, limit)


@command("inquiries list", view=_listed)
def list_(call: Call, *, every: Every = False, limit: Limit = None) -> dict[str, Any]:
    """List the open questions."""
    return _list(call, every, limit)


@command("inquiries answer", view=_settled)
def answer(
    call: Call,
    inquiry_id: InquiryId,
    text: Annotated[str, Arg("The answer.", text=True)],
    *,
    remember: Annotated[bool, "Make a record of the answer too."] = False,
) -> dict[str, Any]:
    """Answer an inquiry."""
    engine = call.engine
    check_text(text, STATEMENT_CHARS, "answer")
    scope = engine.store.inquiries.find(inquiry_id).scope
    if remember:
        _ = engine.embedding.usable  # a download must not happen while the store is locked
    with engine.write():
        made = remember_text(engine, text, by=call.channel, scope=scope) if remember else None
        record_id = made.record.id if made else None
        status = InquiryStatus.ANSWERED
        inquiry = settle_inquiry(engine, inquiry_id, status, answer=text, record_id=record_id)
    return {"inquiry": inquiry, "patch_id": made.patch_id if made else None}


@command("inquiries withdraw", view=_settled)
def withdraw(call: Call, inquiry_id: InquiryId) -> dict[str, Any]:
    """Drop an inquiry. For a conflict, this says that both records hold."""
    return {"inquiry": settle_inquiry(call.engine, inquiry_id, InquiryStatus.WITHDRAWN)}


def _list(call: Call, every: bool, limit: int | None) -> dict[str, Any]:
    store = call.engine.store
    unsettled = (InquiryStatus.OPEN, InquiryStatus.STALE)
    found = [it for it in store.inquiries.all(call.engine.place) if every or it.status in unsettled]
    records = store.records.get_many(id_ for it in found[:limit] for id_ in it.record_ids)
    return {"inquiries": found[:limit], "records": [it for it in records.values() if it.is_current]}
