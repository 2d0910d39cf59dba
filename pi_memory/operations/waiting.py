"""What waits for a person: candidates, the pending ops of patches, and inquiries."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict, replace

from pi_memory.engine import Engine
from pi_memory.govern.patches.propose import open_patches as open_patches
from pi_memory.model.enums import InquiryStatus, Polarity
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import Candidate, Inquiry, Match
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.model.sharing import came_by_sharing
from pi_memory.model.wording import age, count
from pi_memory.operations.projects import link_offer
from pi_memory.retain.repeats import times_said
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.preceding import answer_before

_BEFORE_CHARS = 300


class ShownCandidate(Candidate, frozen=True, kw_only=True):
    # The user's words that it rests on, and the end of what the agent had just said.
    quote: str
    before: str
    # In how many conversations.
    times_said: int
    # Of the record that it would replace or retire.
    replaced_text: str
    # Its guards, which would end with it.
    ended_guards: tuple[Guard, ...]


class Waiting(Struct, frozen=True):
    candidates: list[Candidate]
    patches: list[Patch]
    inquiries: list[Inquiry]
    # The records of each conflict, by the inquiry's id.
    sides: dict[str, list[Record]]


def waiting(engine: Engine) -> Waiting:
    store = engine.store
    with store.read():
        inquiries = open_inquiries(engine)
        conflicts = {inquiry.id: inquiry.record_ids for inquiry in inquiries if inquiry.conflict}
        found = store.records.get_many(id_ for ids in conflicts.values() for id_ in ids)
        sides = {key: [found[id_] for id_ in ids if id_ in found] for key, ids in conflicts.items()}
        return Waiting(inbox(engine), open_patches(engine), inquiries, sides)


def open_inquiries(engine: Engine) -> list[Inquiry]:
    return engine.store.inquiries.all(engine.place, status=InquiryStatus.OPEN)


def inbox(engine: Engine) -> list[Candidate]:
    """Oldest first, each with today's text of the record that it resembles."""
    candidates = engine.store.candidates.pending(engine.place)
    records = engine.store.records.get_many(it.match.record_id or "" for it in candidates)
    return [
        replace(candidate, match=replace(candidate.match, text=record.text))
        if (record := records.get(candidate.match.record_id or "")) and record.is_current
        else replace(candidate, match=Match())
        for candidate in candidates
    ]


def in_context(engine: Engine, candidate: Candidate) -> ShownCandidate:
    """What came before is read from the turns, so it goes when they do."""
    found = engine.store.evidence.get_many(candidate.evidence_ids)
    cited = (found[id_] for id_ in candidate.evidence_ids if id_ in found)
    said = next((it for it in cited if it.turn and it.polarity is Polarity.SUPPORTS), None)
    before = answer_before(engine.store, engine.place, said.turn) if said and said.turn else ""
    end = " ".join(before.split())
    replaced = engine.store.records.get(candidate.replaces or "")
    ends_guards = replaced and replaced.is_current and not came_by_sharing(candidate)
    return ShownCandidate(
        **asdict(candidate),
        quote=said.excerpt if said else "",
        before=end if len(end) <= _BEFORE_CHARS else f"…{end[-_BEFORE_CHARS:].partition(' ')[2]}",
        times_said=times_said(engine, candidate),
        replaced_text=replaced.text if replaced else "",
        ended_guards=replaced.guards if replaced and ends_guards else (),
    )


def backlog(engine: Engine) -> tuple[dict[str, int], datetime | None]:
    """How many candidates and patches wait, if any, and since when the oldest has."""
    candidates, oldest = engine.store.candidates.waiting(engine.place)
    # A patch from `curate` only repeats the inbox.
    patches = [patch.created_at for patch in open_patches(engine) if patch.source != "curate"]
    counts = {"candidate": candidates, "patch": len(patches)}
    since = min(filter(None, (oldest, *patches)), default=None)
    return {noun: number for noun, number in counts.items() if number}, since


def opening_lines(engine: Engine, command: str) -> list[str]:
    """What to tell the person when a conversation starts."""
    unfinished = engine.store.meta.get(PURGE_PENDING) and engine.store.db.has_vectors
    purge = "An erasure has not yet reached every file. Run `pi-memory reindex` to finish it."
    lines = (announcement(engine, command), link_offer(engine), unfinished and purge)
    return [line for line in lines if line]


def announcement(engine: Engine, command: str = "pi-memory review") -> str | None:
    """One line for the person, when anything waits for them."""
    counts, since = backlog(engine)
    if since is None:
        return None
    what = " and ".join(count(number, noun) for noun, number in counts.items())
    verb = "waits" if sum(counts.values()) == 1 else "wait"
    return f"{what} {verb} for review, the oldest for {age(engine.now() - since)}. Run `{command}`."
