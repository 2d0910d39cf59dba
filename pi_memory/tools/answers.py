"""What the agent's tools do. What they recall is wrapped like a block, so it is never retained."""

import re
from collections.abc import Iterable, Iterator
from itertools import starmap

from pi_memory.engine import Engine
from pi_memory.model.enums import Decision
from pi_memory.model.errors import BadUsage
from pi_memory.model.inbox import Receipt
from pi_memory.model.recall import Request
from pi_memory.model.times import shown
from pi_memory.model.wording import count
from pi_memory.operations import agent, notes, recall
from pi_memory.operations.records import list_records
from pi_memory.operations.sessions import session_search
from pi_memory.operations.waiting import inbox
from pi_memory.text import wrapper
from pi_memory.text.secrets.scan import redact
from pi_memory.text.tokens import count_tokens
from pi_memory.tools.memory import Explain, Read, Scratch, Search, Sessions, Write

_RESULT_TOKENS = 4_000
_EXCLUDED_SHOWN = 25


def write(engine: Engine, given: Write) -> str:
    branch = engine.place.branch if given.scope == "branch" else None
    if (given.scope == "branch" and not branch) or (given.scope == "thread" and not engine.thread):
        raise BadUsage(f"No {given.scope} is known here. Use the scope project.")
    find = "Find it with memory_search."
    guard = given.guard.made if given.guard else None
    if given.retires:
        if guard:
            raise BadUsage("A record that is retired can have no guard. Leave `guard` out.")
        if given.replaces:
            raise BadUsage("Give `replaces` for a new rule in its place, or `retires` for none.")
        record = agent.visible_record(engine, given.retires, find)
        return "\n".join(_receipt(agent.retire_quoting(engine, record, given.content, given.quote)))
    receipt = agent.write_quoting(
        engine,
        given.content,
        given.target,
        given.quote,
        engine.scope_for(given.scope == "global", branch, (), given.scope == "thread"),
        given.tags,
        guard,
        confidence=given.confidence,
        cites=given.cites,
        applies_when=given.applies_when,
        replaces=agent.visible_record(engine, given.replaces, find).id if given.replaces else None,
    )
    # The checks of a guard name the command line's flags.
    note = re.sub(r"--(command|unless|edit|adds|in)\b", r"`\1`", receipt.guard_note)
    return "\n".join(filter(None, (*_receipt(receipt), note)))


def _receipt(receipt: Receipt) -> Iterator[str]:
    if receipt.repeats and not receipt.candidate_id:
        yield f"repeat: the user has had to say {receipt.repeats} again, and that is counted."
        return
    unstored = "no new rule" if receipt.guard_note else "nothing"
    yield {
        Decision.CANDIDATE: f"candidate: {receipt.candidate_id} waits for the user's review.",
        Decision.INQUIRY: f"inquiry: no rule as it is. Ask the user ({receipt.inquiry_id}).",
        Decision.DAILY_ONLY: "daily_only: it is in the daily log.",
        Decision.REJECT: f"reject: {unstored} was stored.",
    }[receipt.decision]
    yield from receipt.reasons
    match = receipt.match
    if match.record_id and match.text and match.verb and not match.exact:
        yield f"It {match.verb}:"
        yield _line(match.record_id, match.text)


def search(engine: Engine, given: Search) -> str:
    hits = recall.search(engine, Request(query=given.query, search_mode=given.mode), given.limit)
    lines = (
        _line(hit.id, hit.worded((*hit.cautions, f"score {hit.score:.2f}"), hit.updated_at))
        for hit in hits
    )
    return _wrapped("Records, best match first. A weak one may be beside the point:", lines)


def explain(engine: Engine, given: Explain) -> str:
    # What was excluded is named and never quoted: quoting it would be recalling it.
    xray = recall.xray(engine, Request(query=given.query))
    reasons = ", ".join(f"{number} {why}" for why, number in xray.omission_reasons.items())
    return _wrapped(
        f"{xray.included_count} included, in {xray.tokens} of {xray.budget} tokens. "
        f"{xray.excluded_count} excluded{f': {reasons}' if reasons else ''}.",
        [
            *(_line(it.id, f"included, {it.reason}: {it.text}") for it in xray.included),
            *(_line(it.id, f"excluded, {it.reason}") for it in xray.excluded[:_EXCLUDED_SHOWN]),
        ],
        empty="Memory holds no records.",
    )


def read(engine: Engine, given: Read) -> str:
    target = given.target.strip()
    view = target.lower().replace("-", "_")
    if view == "scratchpad":
        return scratchpad(engine, Scratch(action="list"))
    if view == "daily":
        kept = agent.in_scope(engine, reversed(notes.daily(engine)))
        lines = (_line(it.id, f"{shown(it.created_at)}: {it.text[:1_000]}") for it in kept)
        return _wrapped("Notes, newest first. They are not rules:", lines)
    if view == "inbox":
        waiting = agent.in_scope(engine, inbox(engine))
        lines = (_line(it.id, it.worded([str(it.trust_class)], it.created_at)) for it in waiting)
        return _wrapped("Candidates that no one has reviewed. They are not rules:", lines)
    if view == "long_term":
        worded, _ = agent.as_recalled(engine, list_records(engine)[::-1])
        heading = f"{count(len(worded), 'record')}, newest first:"
        return _wrapped(heading, starmap(_line, worded.items()))
    next_step = "Give long_term, daily, scratchpad, inbox or a record's id."
    record = agent.visible_record(engine, target, next_step)
    worded, dropped = agent.as_recalled(engine, [record])
    if dropped:
        return f"{record.id} is not recalled here: {dropped[record.id]}."
    heading = f"{record.layer} {record.kind}, trust {record.trust_class}:"
    return _wrapped(heading, starmap(_line, worded.items()))


def scratchpad(engine: Engine, given: Scratch) -> str:
    if given.action in ("add", "done", "undo") and not given.text.strip():
        raise BadUsage(f"The action {given.action} needs `text`. Give the item's words.")
    if given.action == "add":
        notes.add_item(engine, given.text)
    elif given.action == "clear_done":
        notes.clear_done(engine)
    elif given.action != "list":
        notes.tick_item(engine, given.text, done=given.action == "done")
    items = sorted(notes.scratchpad(engine), key=lambda item: item.done)
    lines = (_line(it.id, f"{'done' if it.done else 'open'}: {it.text}") for it in items)
    return _wrapped("The scratchpad:", lines, empty="The scratchpad is empty.")


def sessions(engine: Engine, given: Sessions) -> str:
    return session_search(engine, given.query, given.session)


def _line(id_: str, text: str) -> str:
    return wrapper.line(id_, redact(text))


def _wrapped(heading: str, lines: Iterable[str], empty: str = "Nothing was found.") -> str:
    kept: list[str] = []
    left = _RESULT_TOKENS
    for text in lines:
        if (left := left - count_tokens(text)) < 0 and kept:
            kept.append("More were left out for space.")
            break
        kept.append(text)
    return "\n".join((wrapper.OPEN, heading, *kept, wrapper.CLOSE)) if kept else empty
