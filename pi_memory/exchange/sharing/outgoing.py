"""Works out what `share` does to a section. It writes nothing."""

from collections.abc import Mapping
from functools import cached_property, partial

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.sharing import guards
from pi_memory.exchange.sharing.arrival import is_pending
from pi_memory.exchange.sharing.choosing import WHY, Choice, Reason
from pi_memory.exchange.sharing.placing import place_for
from pi_memory.exchange.sharing.purged import holds_purged
from pi_memory.exchange.sharing.sightings import sighting
from pi_memory.model.errors import Refused, TooLarge
from pi_memory.model.guard import Guard
from pi_memory.model.recall import Loaded
from pi_memory.model.record import Record
from pi_memory.model.sharing import TEAM, Sighting
from pi_memory.recall.instructions.host_files import HostFiles
from pi_memory.recall.shared.links import Link, Links
from pi_memory.text.normalise import text_key
from pi_memory.text.shared.rule import SharedRule, id_for, rule_of
from pi_memory.text.shared.section import MOST_RULES, Document, without_section
from pi_memory.workspace.versions import rank_among_authors

_PRIVATE = (Reason.GLOBAL, Reason.NARROW, Reason.IDENTITY, Reason.PERSONAL)


class LeftOut(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    reason: Reason
    why: str


class Outgoing:
    """`tagged` are the records that the person has just put in or left out, as they will be."""

    def __init__(
        self, engine: Engine, links: Links, document: Document, tagged: Mapping[str, Record]
    ) -> None:
        self._engine, self._links, self._document = engine, links, document
        self._tagged = tagged
        self._choice = Choice(engine)
        # The records that a rule of the section stands for.
        self._settled: set[str] = set()
        self.changes: dict[str, SharedRule | None] = {}
        self.added: list[SharedRule] = []
        self.left_out: list[LeftOut] = []
        # Teammates' rules that hold purged words, and that the person has never been shown.
        self.kept_purged = 0
        self.sightings: list[Sighting] = []
        # Of two rules that one record has come to stand for, the one that says it stays.
        for rule in sorted(document.rules.values(), key=self._differs):
            if (link := links.by_rule.get(rule.id)) and link.record:
                self._follow(rule, link, tagged.get(link.record.id, link.record))
            elif link and not link.last.words and holds_purged(engine.screen, rule):
                # It was in the inbox, where the purge showed it to the person and erased it.
                self._write(rule, None, None)
            elif holds_purged(engine.screen, rule):
                self.kept_purged += 1
        self._add_the_rest()

    @cached_property
    def document(self) -> Document:
        document, links = self._document, self._links
        if not self.added:
            return document.changed(self.changes, {})
        if len(document.rules) + len(self.added) > MOST_RULES:
            raise TooLarge(f"A section takes at most {MOST_RULES:,} rules. Share fewer.")
        rules = sorted(self.added, key=lambda it: it.text.casefold())
        if document.span is None:
            document = document.with_section()
            return document.changed({}, {document.open_places[0]: rules})
        own = {id_ for id_, link in links.by_rule.items() if link.started_here}
        rank = partial(rank_among_authors, links.files.root, document.name)
        return document.changed(
            self.changes, {place_for(document, rules[0].text, own, rank): rules}
        )

    def _differs(self, rule: SharedRule) -> bool:
        link = self._links.by_rule.get(rule.id)
        return not (link and link.record and rule_of(link.record).words == rule.words)

    def _follow(self, rule: SharedRule, link: Link, record: Record) -> None:
        """Bring a rule of the section into line with its record, where the record has changed."""
        is_twin = record.id in self._settled
        self._settled.add(record.id)
        if record.is_current and not is_twin:
            self._follow_current(rule, link, record)
        elif holds_purged(self._engine.screen, rule) or (
            # On an older branch, a teammate's removal is left to the merge.
            _is_reviewed(rule, link) and (link.last.own or not link.last.gone)
        ):
            self._write(rule, None, None if is_twin else record)

    def _follow_current(self, rule: SharedRule, link: Link, record: Record) -> None:
        reason = self._choice.against(record, is_shared=True)
        mine = rule_of(record, rule.id, guards.shareable(record.guards))
        insists = self._is_put_in(record) or holds_purged(self._engine.screen, rule)
        rewords = mine.words != rule.words and _is_edit(mine, rule, link)
        if reason is None and insists:
            self._write(rule, mine, record)
        elif reason is None:
            if rewords or _is_reviewed(rule, link):
                there = self._guards(rule, link, record)
                wanted = replace(mine if rewords else rule, guards=there, unread=rule.unread)
                self._write(rule, wanted, record)
            elif link.was_rejected and mine.words != rule.words:
                self._leave_out(record, Reason.CHANGED_TOO)
        else:
            # What the person made their own takes a rule from the team only if they put it there.
            private = (reason is Reason.MARKED) or (rewords and reason in _PRIVATE)
            takes_out = record.id in self._tagged or link.started_here or link.last.own
            if insists or (private and takes_out and _is_reviewed(rule, link)):
                self._write(rule, None, record)
            if insists or private or rewords:
                self._leave_out(record, reason)

    def _guards(self, rule: SharedRule, link: Link, record: Record) -> tuple[Guard, ...]:
        if rule.version != link.last.version:
            # The file is older. What was written here before is written again.
            return guards.shareable(record.guards) if link.last.own else rule.guards
        if is_pending(self._engine, link.last.patch_id):
            return rule.guards
        return guards.wanted(self._engine.store, link, record, rule.guards).there

    def _add_the_rest(self) -> None:
        engine, links = self._engine, self._links
        known = {it.record.id: it for it in links.by_rule.values() if it.record}
        said = {text_key(it.text) for it in self._document.rules.values()}
        worded = {it.words for it in self._document.rules.values()}
        taken = set(self._document.rules) | {k for k, it in links.by_rule.items() if it.current}
        for stored in engine.store.records.all(engine.place):
            record, link = self._tagged.get(stored.id, stored), known.get(stored.id)
            if not record.is_current or record.id in self._settled:
                continue
            rule = rule_of(record, guards=guards.shareable(record.guards))
            if rule.words in worded or (
                not link and not rule.paths and text_key(rule.text) in said
            ):
                continue
            if reason := self._against_adding(record, link):
                self._leave_out(record, reason)
                continue
            rule = replace(rule, id=link.last.rule if link else id_for(rule.text, taken))
            taken.add(rule.id)
            worded.add(rule.words)
            self.added.append(rule)
            self._note(rule, record)

    def _against_adding(self, record: Record, link: Link | None) -> Reason | None:
        links, reason = self._links, self._choice.against(record, is_shared=link is not None)
        if self._is_put_in(record):
            return reason
        if link and link.last.gone and not link.last.own:
            return Reason.REMOVED
        if reason:
            return reason
        if link:
            elsewhere = link.last.rule in links.files.rules
            return None if link.started_here or link.last.own or elsewhere else Reason.OTHER_BRANCH
        id_ = id_for(rule_of(record).text)
        if id_ not in links.by_rule and id_ in links.files.history.removed:
            return Reason.REMOVED
        is_said = not record.guards and TEAM not in record.tags and self._rest.saying(record)
        return Reason.IN_FILE if is_said else None

    @cached_property
    def _rest(self) -> HostFiles:
        root, document = self._links.files.root, self._document
        text = without_section("\n".join(document.bare))
        return HostFiles([Loaded(path=str(root / document.name), text=text)], root)

    def _is_put_in(self, record: Record) -> bool:
        return record.id in self._tagged and TEAM in record.tags

    def _leave_out(self, record: Record, reason: Reason) -> None:
        if self._is_put_in(record):
            raise Refused(
                f"{record.id} cannot be shared, because {WHY[reason]}. "
                "Teach it as a rule of this project, or settle what is wrong with it."
            )
        self.left_out.append(
            LeftOut(id=record.id, text=record.text, reason=reason, why=WHY[reason])
        )

    def _write(self, rule: SharedRule, wanted: SharedRule | None, record: Record | None) -> None:
        if wanted is None or wanted.version != rule.version:
            self.changes[rule.id] = wanted
            self._note(wanted or rule.id, record)

    def _note(self, rule: SharedRule | str, record: Record | None) -> None:
        name = self._document.name
        self.sightings.append(sighting(self._engine, self._links, name, rule, record, own=True))


def _is_reviewed(rule: SharedRule, link: Link) -> bool:
    """Whether the person has accepted these words, or later ones. What was refused is not seen."""
    is_seen = any(it.words == rule.words for it in link.sightings)
    return is_seen and not (link.waits or link.was_rejected)


def _is_edit(mine: SharedRule, rule: SharedRule, link: Link) -> bool:
    """Whether a record differs from its rule by the person's doing, and not by a teammate's."""
    last = link.last
    if link.was_rejected:
        return mine.words != last.held and not last.gone
    if not _is_reviewed(rule, link) or (last.gone and not last.own):
        return False
    as_accepted = last.words if link.candidate else last.held
    return last.own or mine.words != as_accepted
