"""What waits for a person: candidates, the pending ops of patches, and inquiries."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict, replace

from pi_memory.engine import Engine
from pi_memory.govern.patches.propose import open_patches as open_patches
from pi_memory.model.enums import CandidateStatus, InquiryStatus, Polarity
from pi_memory.model.inbox import Candidate, Inquiry, Match, ShownCandidate, Sibling
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.model.sharing import came_by_sharing
from pi_memory.model.wording import age, count, ending
from pi_memory.operations.projects import link_offer
from pi_memory.retain.siblings import Siblings
from pi_memory.retain.subfolders import paths_offered
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.preceding import answer_before

_BEFORE_CHARS = 300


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
        conflicts = {inquiry.id: inquiry.record_ids for inquiry in inquiries if inquiry.is_choice}
        found = store.records.get_many(id_ for ids in conflicts.values() for id_ in ids)
        sides = {key: [found[id_] for id_ in ids if id_ in found] for key, ids in conflicts.items()}
        return Waiting(inbox(engine), open_patches(engine), inquiries, sides)


def open_inquiries(engine: Engine) -> list[Inquiry]:
    return engine.store.inquiries.all(engine.place, status=InquiryStatus.OPEN)


def inbox(engine: Engine, siblings: Siblings | None = None) -> list[Candidate]:
    """The most repeated first, then the oldest, with today's text of the record each resembles."""
    pending = engine.store.candidates.pending(engine.place)
    candidates = _in_order(pending, siblings or Siblings(engine))
    records = engine.store.records.get_many(it.match.record_id or "" for it in candidates)
    return [
        replace(candidate, match=replace(candidate.match, text=record.text))
        if (record := records.get(candidate.match.record_id or "")) and record.is_current
        else replace(candidate, match=Match())
        for candidate in candidates
    ]


def shown_inbox(engine: Engine, limit: int | None = None) -> tuple[list[ShownCandidate], int]:
    """The first candidates in their context, and how many wait in all."""
    siblings = Siblings(engine)
    candidates = inbox(engine, siblings)
    return [in_context(engine, it, siblings) for it in candidates[:limit]], len(candidates)


def _in_order(candidates: list[Candidate], siblings: Siblings) -> list[Candidate]:
    """Siblings that were said as often stand together."""
    repeated = (it for it in candidates if len(it.evidence_ids) > 1 or siblings.of(it))
    said = {it.id: siblings.times_said(it) for it in repeated}
    left, ordered = {it.id: it for it in candidates}, list[Candidate]()
    for first in candidates:
        if first.id in left:
            ordered += [left.pop(it.id) for it in (first, *siblings.of(first)) if it.id in left]
    return sorted(ordered, key=lambda it: -max(said.get(it.id, 1), 1))


def if_waiting(engine: Engine, candidate_id: str) -> Candidate | None:
    found = engine.store.candidates.get(candidate_id)
    return found if found and found.status is CandidateStatus.NEW else None


def in_context(engine: Engine, candidate: Candidate, siblings: Siblings) -> ShownCandidate:
    """What came before is read from the turns, so it goes when they do."""
    found = engine.store.evidence.get_many(candidate.evidence_ids)
    cited = (found[id_] for id_ in candidate.evidence_ids if id_ in found)
    sayings = [it for it in cited if it.turn and it.polarity is Polarity.SUPPORTS]
    answered = ((it, answer_before(engine.store, engine.place, it.turn or "")) for it in sayings)
    # One that opened its conversation tells less than one that was a reply.
    said, before = next((it for it in answered if it[1]), (next(iter(sayings), None), ""))
    replaced = engine.store.records.get(candidate.replaces or "")
    ends_guards = replaced and replaced.is_current and not came_by_sharing(candidate)
    return ShownCandidate(
        **asdict(candidate),
        quote=said.excerpt if said else "",
        before=ending(before, _BEFORE_CHARS),
        times_said=siblings.times_said(candidate),
        siblings=tuple(Sibling(it.id, it.text) for it in siblings.of(candidate)),
        offered_paths=paths_offered(engine, candidate),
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


def opening_lines(engine: Engine, command: str, news: str | None = None) -> list[str]:
    """What to tell the person when a conversation starts."""
    unfinished = engine.store.meta.get(PURGE_PENDING) and engine.store.db.has_vectors
    purge = "An erasure has not yet reached every file. Run `pi-memory reindex` to finish it."
    lines = (news or announcement(engine, command), link_offer(engine), unfinished and purge)
    return [line for line in lines if line]


def announcement(engine: Engine, command: str = "pi-memory review") -> str | None:
    """One line for the person, when anything waits for them."""
    counts, since = backlog(engine)
    if since is None:
        return None
    what = " and ".join(count(number, noun) for noun, number in counts.items())
    verb = "waits" if sum(counts.values()) == 1 else "wait"
    return f"{what} {verb} for review, the oldest for {age(engine.now() - since)}. Run `{command}`."
