"""What has become, in this checkout, of the files that records cite or were imported from."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import Outcome, TrustClass
from pi_memory.model.evidence import Citation, Evidence
from pi_memory.model.record import Record
from pi_memory.model.scope import Place
from pi_memory.recall.instructions.source import Source
from pi_memory.workspace.citations import Freshness, exists, file_fingerprint, freshness, words_in
from pi_memory.workspace.git import ignored
from pi_memory.workspace.paths import relative
from pi_memory.workspace.renames import Renames
from pi_memory.workspace.rule_files import is_rule_file

if TYPE_CHECKING:
    from pi_memory.recall.instructions.search import RuleSearch
    from pi_memory.recall.shared.links import Links

# A rename can be older than the record that it affects, if its branch was merged later.
_UNMERGED_FOR = timedelta(days=365)


class Fate(Struct, frozen=True):
    """A citation as it was made, where that thing is now, and its state there."""

    was: Citation
    now: Citation
    state: Freshness
    # It is the instruction file that the record was imported from.
    is_source: bool = False
    # That file no longer says it, but a person has.
    outlived: bool = False

    @property
    def moved(self) -> bool:
        return self.was.path != self.now.path

    @property
    def name(self) -> str:
        return f"{self.now.symbol} in {self.now.path}" if self.now.symbol else self.now.path

    @property
    def cautions(self) -> Iterator[str]:
        if self.moved and not self.is_source:
            yield f"{self.was.path} is now {self.now.path}"
        if self.outlived:
            yield f"{self.name} no longer says this"
        elif self.state is Freshness.CHANGED:
            yield f"{self.name} has changed since"


class Dependencies:
    """While a file is unchanged, git is not asked and no Markdown is parsed."""

    def __init__(self, engine: Engine, place: Place) -> None:
        self._store = engine.store
        self._place = place
        self._root = place.root
        self._fates: dict[str, tuple[Fate, ...]] = {}
        self._evidence: dict[str, Evidence] = {}
        self._renames: dict[int, Renames] = {}
        self._cited = cache(self._follow)
        self._fingerprint = cache(file_fingerprint)
        self._words = cache(words_in)
        self._is_local = cache(self._only_here)

    def of(self, record: Record) -> tuple[Fate, ...]:
        """Nothing for a record of another project or branch, which this checkout cannot judge."""
        if not self._can_judge(record):
            return ()
        if record.id not in self._fates:
            self._fates[record.id] = tuple(self._judge(record))
        return self._fates[record.id]

    def prepare(self, records: Collection[Record]) -> None:
        """Ask the store and git about many records at once."""
        records = [record for record in records if self._can_judge(record)]
        self._load([id_ for it in records if _is_imported(it) for id_ in it.evidence_ids])
        missing: dict[Renames, set[str]] = {}
        for record in records:
            if paths := {it.path for it in record.cites if not exists(self._root / it.path)}:
                found = missing.setdefault(self.renames(record), set())
                found.update(relative(path, self._root) for path in paths)
        for renames, paths in missing.items():
            renames.trace(paths)

    def source(self, record: Record) -> Source:
        self._load(record.evidence_ids)
        return Source(record, [*filter(None, map(self._evidence.get, record.evidence_ids))])

    def renames(self, record: Record) -> Renames:
        """Records of one year share what git has said."""
        since = record.created_at.replace(month=1, day=1)
        if since.year not in self._renames:
            long_ago = since.year < 1980  # undated, and beyond what git can parse
            bound = None if long_ago else since - _UNMERGED_FOR
            self._renames[since.year] = Renames(self._root, bound)
        return self._renames[since.year]

    @cached_property
    def search(self) -> "RuleSearch":
        from pi_memory.recall.instructions.search import RuleSearch

        return RuleSearch(self._root)

    def unshared_by(self, record: Record) -> str | None:
        """The file whose shared section has dropped the record."""
        return self._links.removed_from(record) if self._links else None

    @cached_property
    def _links(self) -> "Links | None":
        if not (sightings := self._store.sightings.all(self._place)):
            return None
        from pi_memory.recall.shared.links import Links

        return Links(self._store, self._place, sightings)

    def _can_judge(self, record: Record) -> bool:
        place, scope = self._place, record.scope
        here = scope.project in (None, place.project) and scope.branch in (None, place.branch)
        return here and (bool(record.cites) or _is_imported(record))

    def _judge(self, record: Record) -> Iterator[Fate]:
        cited = None
        if _is_imported(record):
            source = self.source(record)
            cited = source.citation
            # A line that was moved into the shared section has not been dropped.
            is_shared = self._links is not None and record.id in self._links.in_section
            if not is_shared and (fate := self._of_source(record, source)):
                yield fate
        for citation in record.cites:
            if citation is not cited:
                yield self._cited(citation, self.renames(record))

    def _of_source(self, record: Record, source: Source) -> Fate | None:
        if (citation := source.citation or source.origin) is None:
            return None
        file = self._root / citation.path
        # A file such as CLAUDE.local.md counts only in a checkout that has it.
        if not source.citation and not (is_rule_file(file) and exists(file)):
            return None
        unchanged = self._fingerprint(file) == (citation.fingerprint or "").rpartition(":")[2]
        if exists(file) and (unchanged or source.is_untouched(citation, file, self._words(file))):
            return Fate(citation, citation, Freshness.PRESENT, True) if source.citation else None
        if not source.citation and not self._is_local(citation.path):
            return None  # a person cleared its citations
        now, state = self.search.locate(
            citation, source.texts + source.copies, record.heading, self.renames(record)
        )
        if state is not Freshness.PRESENT and (source.is_the_users or self._is_confirmed(record)):
            outlived = state is Freshness.GONE
            state = Freshness.CHANGED if outlived else Freshness.PRESENT
            return Fate(citation, now, state, True, outlived) if source.citation else None
        return Fate(citation, now if source.citation else citation, state, True)

    def _follow(self, citation: Citation, renames: Renames) -> Fate:
        root, now = self._root, citation
        path = relative(citation.path, root)
        if not exists(root / path) and (moved := renames.destination(path)):
            absolute = Path(citation.path).is_absolute()
            now = replace(citation, path=(root / moved).as_posix() if absolute else moved)
        return Fate(citation, now, freshness(now, root))

    def _only_here(self, path: str) -> bool:
        return Path(path).is_absolute() or bool(ignored(self._root, [path]))

    def _is_confirmed(self, record: Record) -> bool:
        """A repeat is only the engine's reading of what was said, so it does not count."""
        events, outcome = self._store.reinforcements, Outcome.EXPLICIT_REINFORCEMENT
        return bool(events.count(record_id=record.id, outcome=outcome, repeat=False))

    def _load(self, evidence_ids: Collection[str]) -> None:
        if wanted := [id_ for id_ in evidence_ids if id_ not in self._evidence]:
            self._evidence |= self._store.evidence.get_many(wanted)


def _is_imported(record: Record) -> bool:
    return record.trust_class is TrustClass.REPOSITORY_TEXT
