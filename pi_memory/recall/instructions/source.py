"""The instruction file that a record was imported from, and whether the record depends on it."""

import re
from collections.abc import Sequence
from pathlib import Path

from pi_memory.model.enums import Polarity, SourceKind, TrustClass
from pi_memory.model.evidence import Citation, Evidence
from pi_memory.model.record import Record
from pi_memory.policy.rules import USER_TRUST
from pi_memory.text.normalise import normalise
from pi_memory.workspace.citations import LATIN_WORD, line_fingerprint
from pi_memory.workspace.paths import paths_in
from pi_memory.workspace.rule_files import is_prose, is_rule_file


class Source:
    """What the evidence of an imported record tells of where it came from."""

    def __init__(self, record: Record, evidence: Sequence[Evidence]) -> None:
        self._record = record
        self._evidence = evidence
        self._imports = list(filter(is_import, evidence))
        self._import = next(iter(self._imports), None)
        # Where it was first read. A record does not cite a file that other checkouts lack.
        self.origin = self._import.cites[0] if self._import else None
        self.citation = next(filter(self._is_source, record.cites), None)

    @property
    def texts(self) -> list[str]:
        """Its text, and the file's where that differs."""
        text, excerpt = self._record.text, self._import.excerpt if self._import else ""
        return [text] if text.startswith(excerpt) else [text, excerpt]

    @property
    def copies(self) -> list[str]:
        """How other files word it."""
        return [it.excerpt for it in self._imports[1:]]

    @property
    def is_the_users(self) -> bool:
        """Whether a person has said it, reworded it or made it global."""
        said = (it.trust_class for it in self._evidence if it.polarity is Polarity.SUPPORTS)
        # `maintain` rewrites the paths in a text, which leaves it the file's.
        reworded = len({_without_paths(text) for text in self.texts}) > 1
        return reworded or self._record.scope.project is None or not USER_TRUST.isdisjoint(said)

    def is_untouched(self, citation: Citation, file: Path, words: frozenset[str]) -> bool:
        """For a citation of the line alone: whether nothing wrote to the file since the import.

        Another checkout can be older than the import, so the line and the `words` must agree too.
        """
        if not (self._import and citation.line and words):
            return False
        return (
            file.stat().st_ctime < self._import.created_at.timestamp()
            and line_fingerprint(file, citation.line) == citation.fingerprint
            and words.issuperset(re.findall(LATIN_WORD, self.texts[-1]))
        )

    def _is_source(self, citation: Citation) -> bool:
        path = Path(citation.path)
        if citation.symbol or (self.origin and citation.path == self.origin.path):
            return not citation.symbol
        named = citation.path in self._record.text
        return is_prose(path) if citation.line else is_rule_file(path) and not named


def is_import(evidence: Evidence) -> bool:
    kind = (evidence.source_kind, evidence.trust_class)
    is_line = len(evidence.cites) == 1 and evidence.cites[0].line is not None
    return is_line and kind == (SourceKind.FILE, TrustClass.REPOSITORY_TEXT)


def _without_paths(text: str) -> str:
    for path in sorted(paths_in(text), key=len, reverse=True):
        text = text.replace(path, "")
    return normalise(text)
