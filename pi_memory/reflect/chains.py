"""Steps that were taught one record at a time, and whose own words put them in order."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from pi_memory.model.enums import Status
from pi_memory.model.record import Record
from pi_memory.reflect.steps import FEWEST_IN_PROSE, is_action, opening, worded
from pi_memory.text.terms import terms

# "Then" reaches back over this many other records, if they were all taught in one sitting.
_MOST_BETWEEN = 3
_SITTING = timedelta(hours=1)


class Chain(NamedTuple):
    # The words that name the job, such as "To release,".
    lead: str
    steps: list[Record]


def chains(every: Mapping[str, Record], free: Sequence[Record]) -> Iterator[Chain]:
    """`free` are the current records that are part of no other procedure."""
    taught = list(_as_taught(every, {it.id for it in free}))
    moments: dict[str, list[tuple[set[str], Record]]] = defaultdict(list)
    for record in free:
        if (found := worded("moment").match(record.text)) and is_action(record.text):
            moments[found[1].lower()].append((set(terms(found[2])), record))
    for at, record in enumerate(taught):
        if _opens(record):
            lead, _ = opening(record.text)
            own = _followed(lead, record, (taught[n] for n in range(at + 1, len(taught))))
            if own and (job := set(terms(lead))):
                own[:0] = (it for said, it in moments["before"] if said == job and it not in own)
                own += _afterwards(job, own, moments["after"])
            if len(own) >= FEWEST_IN_PROSE and any(it.is_current for it in own):
                yield Chain(lead, own)


def _as_taught(every: Mapping[str, Record], free: set[str]) -> Iterator[Record]:
    """A replacement takes the place of its step. If it names no place, the gap shows."""
    seen = set()
    for record in every.values():
        last = record
        while last.id not in seen:
            seen.add(last.id)
            if last.status is Status.SUPERSEDED and last.superseded_by:
                newer = every.get(last.superseded_by[-1], last)
                if newer.id not in seen and (_opens(newer) or worded("later").search(newer.text)):
                    last = newer
                    continue
            if last.id in free or last.status is Status.SUPERSEDED:
                yield last


def _opens(record: Record) -> bool:
    if worded("later").match(record.text):
        return False
    says_so = worded("first").search(record.text) or worded("purpose").match(record.text)
    return bool(says_so) and is_action(record.text)


def _followed(lead: str, first: Record, later: Iterator[Record]) -> list[Record]:
    """It and the records that say "then", up to one that says "finally" or starts another job."""
    own, between, unclear = [first], 0, False
    # "Always write the test first" is a rule by itself, unless a "then" follows at once.
    announces = bool(lead or worded("first").match(first.text))
    for record in later:
        mark = worded("later").search(record.text)
        if mark and record.text[: mark.start()].casefold().strip() in ("", lead.casefold().strip()):
            if between and record.created_at - own[-1].created_at > _SITTING:
                break
            if unclear:
                return []
            own.append(record)
            between = 0
            if worded("last").search(mark[0]):
                break
        elif _opens(record) or between == _MOST_BETWEEN or not (announces or own[1:]):
            break
        else:
            between += 1
            unclear = unclear or _may_be_a_step(record, own)
    return own


def _may_be_a_step(record: Record, own: Sequence[Record]) -> bool:
    """An action on the same matter, with no word for its place, cannot be left out or put in."""
    said = {term for it in own for term in terms(it.text)}
    is_order = is_action(record.text) and not worded("moment").match(record.text)
    return is_order and not said.isdisjoint(terms(record.text)[1:])


def _afterwards(
    job: set[str], own: Sequence[Record], afters: Sequence[tuple[set[str], Record]]
) -> list[Record]:
    """Those that name the step before them, as "After tagging" does, and then the whole job."""
    steps = list(own)

    def names_the_last(said: set[str]) -> bool:
        done = terms(worded("preamble").sub("", opening(steps[-1].text)[1], count=1))
        return bool(done) and done[0] in said - job and said <= {*done, *job}

    while found := [it for said, it in afters if names_the_last(said) and it not in steps]:
        steps += found
    steps += [it for said, it in afters if said == job and it not in steps]
    return steps[len(own) :]
