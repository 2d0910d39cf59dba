"""The latest recall of a conversation. Only ids and reasons were kept, so the texts are today's."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.model.conversation import LastRecall
from pi_memory.model.enums import Status
from pi_memory.model.errors import NotFound
from pi_memory.model.recall import Tier, Xray, XrayEntry
from pi_memory.model.values import map_text
from pi_memory.recall.xray import INCLUDED, OTHER_SHELF
from pi_memory.retain.conversation import current, latest
from pi_memory.text.secrets.scan import redact

# By step. The detail that a recall gives may quote a record or a file, so it is not kept.
_LEFT_OUT = {
    "scope": "It holds elsewhere.",
    "tombstone": "It was forgotten.",
    "status": "It did not hold then.",
    "negative_scope": "One of its exceptions applied.",
    "dependency": "What it rests on was gone.",
    "briefing": "It waits for a prompt or an action about it.",
    "threshold": "It did not match well enough.",
    "rank": "Others came first, or said the same.",
    "context": "The model had it already.",
    "budget": "The token budget was used up.",
    "remote": "It added nothing to this store.",
}
_OCCASIONS = {"start": "conversation", "subagent": "task", "action": "action"}
_IN_HOST_FILE = "The host had loaded an instruction file that says this."


class Recalled(Struct, frozen=True):
    id: str
    reason: str
    # None for what was forgotten since, or came from Hindsight.
    text: str | None


class LatestBlock(Struct, frozen=True, kw_only=True):
    at: datetime
    trigger: str
    tokens: int
    records: list[Recalled]
    earlier: str | None


class LatestXray(Xray, frozen=True, kw_only=True):
    at: datetime
    trigger: str
    earlier: str | None


def latest_block(engine: Engine) -> LatestBlock:
    last = _last(engine)
    texts = _texts(engine, last.reasons)
    return LatestBlock(
        at=last.at,
        trigger=last.trigger,
        tokens=last.tokens,
        records=[Recalled(id_, why, texts.get(id_)) for id_, why in last.reasons.items()],
        earlier=last.earlier,
    )


def latest_xray(engine: Engine, why: str | None = None) -> LatestXray:
    """What became of each record at the time, which a new run could not tell."""
    last = _last(engine)
    if (trace := last.trace) is None:
        raise NotFound("The latest recall kept no reasons. Send a prompt, or give a query.")
    excluded = {id_: it for id_, it in trace.excluded.items() if id_ not in last.reasons}
    visible = (id_ for id_, (_, reason) in excluded.items() if reason not in OTHER_SHELF)
    texts = _texts(engine, {*last.reasons, *visible})

    def entry(id_: str, step: str, reason: str, detail: str) -> XrayEntry:
        text, score = texts.get(id_), trace.scores.get(id_)
        return XrayEntry(id=id_, step=step, reason=reason, detail=detail, text=text, score=score)

    entries = {
        id_: entry(id_, "block", reason, _why_included(reason, last.trigger))
        for id_, reason in last.reasons.items()
    }
    entries |= {id_: entry(id_, *it, _why_left_out(*it)) for id_, it in excluded.items()}
    asked = engine.store.records.find(why).id if why else None
    if asked and asked not in entries:
        raise NotFound(f"{asked} was not among the latest recall's near misses. Give a query too.")
    found = LatestXray(
        at=last.at,
        trigger=last.trigger,
        earlier=last.earlier,
        included=[entries[id_] for id_ in last.reasons],
        excluded=[entries[id_] for id_ in excluded],
        included_count=len(last.reasons),
        excluded_count=len(excluded),
        omission_reasons=dict(Counter(reason for _, reason in excluded.values()).most_common()),
        mode=trace.mode,
        threshold=trace.threshold,
        semantic=trace.semantic,
        tokens=last.tokens,
        characters=trace.characters,
        budget=trace.budget,
        why=entries.get(asked or ""),
    )
    return map_text(found, redact)


def _why_included(reason: str, trigger: str) -> str:
    if reason not in list(Tier):
        return "The action called it up."
    return INCLUDED[Tier(reason)].format(_OCCASIONS.get(trigger, "prompt"))


def _why_left_out(step: str, reason: str) -> str:
    return _IN_HOST_FILE if reason == "in_host_file" else _LEFT_OUT.get(step, "")


def _last(engine: Engine) -> LastRecall:
    engine = latest(engine)
    if not engine.policy.capture.last_recall:
        raise NotFound(
            "No snapshot is kept. Turn it on with `pi-memory config set capture.last_recall true`."
        )
    state = current(engine)
    if state.last_recall:
        return state.last_recall
    if not state.recalls:
        raise NotFound(
            "This conversation is ignored, so it recalls nothing. "
            "To change that, run `pi-memory conversation mode normal`."
        )
    raise NotFound("This conversation has no recall yet. Send a prompt first.")


def _texts(engine: Engine, ids: Collection[str]) -> dict[str, str]:
    records = engine.store.records.get_many(ids).values()
    texts = {record.id: record.text for record in records if record.status is not Status.DELETED}
    candidates = engine.store.candidates.get_many(ids).values()
    return texts | {it.id: it.text for it in candidates if not engine.screen.against(it)}
