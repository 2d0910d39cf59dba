"""inquiries, and their answer or withdrawal."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from msgspec import Struct

from pi_memory.commands.arguments import Limit
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Cell, Line, Table, faint, name, next_step
from pi_memory.model.enums import InquiryStatus
from pi_memory.model.inbox import Inquiry
from pi_memory.operations import inquiries as decide
from pi_memory.operations.inbox import reject
from pi_memory.operations.inquiries import Inquiries, get_inquiry

InquiryId = Annotated[str, Arg("The inquiry, or the start of its id.", "ID")]
Every = Annotated[bool, Arg("The settled ones too.", flag="--all")]


class Settled(Struct, frozen=True):
    inquiry: Inquiry
    patch_id: str | None


def _listed(result: Inquiries) -> Iterator[Line]:
    texts = {record.id: record.text for record in result.records}
    rows = [row for inquiry in result.inquiries for row in _rows(inquiry, texts)]
    yield Table(rows) if rows else "No open inquiries."


def _rows(asked: Inquiry, texts: dict[str, str]) -> Iterator[tuple[Cell, Cell]]:
    yield name(asked.id), (asked.question, faint(f"  {asked.status}, {asked.priority} priority"))
    yield from (("", (name(id_), f": {texts[id_]}")) for id_ in asked.record_ids if id_ in texts)
    if asked.answer:
        yield "", f"Answer: {asked.answer}"
    if asked.status is not InquiryStatus.OPEN:
        return
    if asked.is_choice:
        yield from (("", line) for line in _answers(asked))
    elif asked.context:
        yield "", faint(asked.context)


def _answers(asked: Inquiry) -> Iterator[Cell]:
    if len(asked.record_ids) == 2:
        old, new = asked.record_ids
        yield next_step("If only the second holds", f"supersede {old} {new}")
        yield next_step("If only the first holds", f"supersede {new} {old}")
    yield next_step("If both hold", f"inquiries withdraw {asked.id}")
    yield faint(meanwhile(conflict=asked.conflict))


def meanwhile(*, conflict: bool) -> str:
    if conflict:
        return "Until then, both are recalled as warnings and not as rules."
    return "This is only a question. Until you answer it, both stay rules."


def _settled(result: Settled) -> Iterator[Line]:
    inquiry = result.inquiry
    yield (name(inquiry.id), f" is {inquiry.status}.")
    if inquiry.settled_by:
        yield ("The answer is the record ", name(inquiry.settled_by), ".")
    if inquiry.is_choice and inquiry.status is InquiryStatus.ANSWERED:
        lead = "Both records hold. If one replaces the other"
        yield next_step(lead, f"supersede {' '.join(inquiry.record_ids[:2])}")


@command("inquiries list", view=_listed)
def list_(call: Call, *, every: Every = False, limit: Limit = None) -> Inquiries:
    """List the open questions."""
    return decide.list_inquiries(call.engine, every, limit)


inquiries = replace(
    list_,
    name="inquiries",
    help="List, answer and withdraw open questions.",
    slash="memory-inquiries",
)


@command("inquiries answer", view=_settled)
def answer(
    call: Call,
    inquiry_id: InquiryId,
    text: Annotated[str, Arg("The answer.", text=True)],
    *,
    remember: Annotated[bool, "Make a record of the answer too."] = False,
) -> Settled:
    """Answer an inquiry."""
    engine, inquiry = call.engine, get_inquiry(call.engine, inquiry_id)
    done = decide.answer(engine, inquiry, text, by=call.channel, as_record=remember)
    return Settled(get_inquiry(engine, inquiry.id), done.patch_id)


@command("inquiries withdraw", view=_settled)
def withdraw(call: Call, inquiry_id: InquiryId) -> Settled:
    """Drop an inquiry. For a conflict, this says that both records hold."""
    reject(call.engine, [get_inquiry(call.engine, inquiry_id)], by=call.channel)
    return Settled(get_inquiry(call.engine, inquiry_id), None)
