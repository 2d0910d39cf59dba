"""Which record stands for each shared rule, and whether this checkout still has the rule."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from pi_memory.model.enums import CandidateStatus
from pi_memory.model.inbox import Candidate
from pi_memory.model.record import Record
from pi_memory.model.scope import Place
from pi_memory.model.sharing import Sighting
from pi_memory.model.values import encodable
from pi_memory.recall.shared.files import SharedFiles
from pi_memory.store.store import Store
from pi_memory.text.shared.rule import SharedRule, rule_of


class Link(NamedTuple):
    # Oldest first.
    sightings: list[Sighting]
    # What the last one put to the person.
    candidate: Candidate | None
    # As it is today, or the record that has superseded it. It may be retired.
    record: Record | None

    @property
    def last(self) -> Sighting:
        return self.sightings[-1]

    @property
    def waits(self) -> bool:
        return self.candidate is not None and self.candidate.status is CandidateStatus.NEW

    @property
    def was_rejected(self) -> bool:
        return self.candidate is not None and self.candidate.status is CandidateStatus.REJECTED

    @property
    def current(self) -> Record | None:
        return self.record if self.record and self.record.is_current else None

    @property
    def started_here(self) -> bool:
        return self.sightings[0].own


class Links:
    """Git is asked only about a rule that is not as it was last seen."""

    def __init__(
        self, store: Store, place: Place, sightings: Sequence[Sighting], names: Iterable[str] = ()
    ) -> None:
        """`names` are files to read besides those that rules have been seen in."""
        self._store = store
        self.sightings = sightings
        self.checkout = encodable(place.root)
        self.files = SharedFiles(place.root, (*(it.file for it in sightings), *names))

    @cached_property
    def by_rule(self) -> dict[str, Link]:
        grouped = defaultdict(list)
        for sighting in self.sightings:
            grouped[sighting.rule].append(sighting)
        lasts = [each[-1] for each in grouped.values()]
        candidates = self._store.candidates.get_many(it.candidate_id or "" for it in lasts)
        approved = {
            it.id: it.record_id
            for it in candidates.values()
            if it.status is CandidateStatus.PATCHED
        }
        ids = {it.rule: approved.get(it.candidate_id or "", it.record_id) or "" for it in lasts}
        records = self._store.records.get_many(ids.values())
        links = {}
        for last in lasts:
            record = records.get(ids[last.rule])
            # What a person puts in the place of a removed rule is a new rule.
            record = record if last.gone else self._successor(record)
            links[last.rule] = Link(
                grouped[last.rule], candidates.get(last.candidate_id or ""), record
            )
        return links

    @cached_property
    def in_section(self) -> set[str]:
        """The ids of the records whose rules are in this checkout."""
        present = (link for id_, link in self.by_rule.items() if id_ in self.files.rules)
        return {link.record.id for link in present if link.record}

    def removed_from(self, record: Record) -> str | None:
        """The file that has dropped the record's rule, unless the person chose to keep it."""
        if record.id in self.in_section or record.scope.project is None:
            return None
        for link in self._by_record.get(record.id, ()):
            if (link.waits or not link.last.gone) and self.has_left(link):
                return link.last.file
        return None

    def has_left(self, link: Link) -> bool:
        """False where this branch has yet to get the rule."""
        files, id_ = self.files, link.last.rule
        if id_ in files.rules or files.problems or not self._was_dropped(link):
            return False
        # The section may have moved to another file.
        after = files if link.last.file in files.documents else files.searched
        return id_ not in after.rules and not after.problems

    def _was_dropped(self, link: Link) -> bool:
        files, id_ = self.files, link.last.rule
        if id_ in files.history.had:
            return True
        if not link.started_here:
            return id_ not in files.on_any_branch.had
        # It was never committed here. Its line was deleted, unless the whole change was put aside.
        return self.is_where_seen(link) and files.is_edited

    def is_news(self, rule: SharedRule) -> bool:
        """False for a rule as it was last seen, and for one that an older branch still has."""
        link = self.by_rule.get(rule.id)
        if link is None or all(it.version != rule.version for it in link.sightings):
            return not self._is_bygone(rule)
        if link.last.version == rule.version:
            return False
        if not link.last.own and self.is_where_seen(link):
            return True
        history = self.files.history
        if link.last.gone:
            is_revert = rule.id in history.removed
        else:
            is_revert = link.last.version in history.had.get(rule.id, ())
        return is_revert or self._was_only_visited(rule, link)

    def _was_only_visited(self, rule: SharedRule, link: Link) -> bool:
        """Whether the last state was on a branch that this checkout has left, as after a review."""
        last = link.last
        if last.own or last.checkout != self.checkout:
            return False
        if link.waits and link.current and rule_of(link.current).words == rule.words:
            return True
        # What the person has decided stands until that branch is given up.
        anywhere = self.files.on_any_branch
        if last.gone:
            return rule.id not in anywhere.removed
        return last.version not in anywhere.had.get(rule.id, ())

    def is_where_seen(self, link: Link) -> bool:
        return (link.last.checkout, link.last.head) == (self.checkout, self.files.head)

    def _is_bygone(self, rule: SharedRule) -> bool:
        """Whether the commit that was seen last had left this version behind, and this lacks it."""
        latest = self.sightings[-1].head if self.sightings else ""
        if not latest or latest == self.files.head:
            return False
        there, here = self.files.history_of(latest), self.files.history
        is_behind = not there.removed <= here.removed or any(
            not versions <= here.had.get(id_, set()) for id_, versions in there.had.items()
        )
        return is_behind and rule.version in there.had.get(rule.id, ())

    @cached_property
    def _by_record(self) -> dict[str, list[Link]]:
        found = defaultdict(list)
        for link in self.by_rule.values():
            if link.record:
                found[link.record.id].append(link)
        return found

    def _successor(self, record: Record | None) -> Record | None:
        passed = set()
        while record and not record.is_current and record.superseded_by and record.id not in passed:
            passed.add(record.id)
            record = self._store.records.get(record.superseded_by[-1]) or record
        return record
