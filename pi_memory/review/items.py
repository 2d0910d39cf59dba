"""The lines of the queue."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.model.enums import Level, MatchKind
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.operations.cases import Subject, risk_of_candidate
from pi_memory.operations.waiting import waiting
from pi_memory.policy.rules import USER_TRUST, highest_risk

_LABELS = {MatchKind.NEW: "new", MatchKind.DUPLICATE: "repeat", MatchKind.CONFLICT: "conflict"}


class WaitingItem(Struct, frozen=True):
    """One line of the queue. A patch holds only its pending ops."""

    subject: Subject
    # What it is, in a word: new, repeat, conflict, replace, retire, patch or inquiry.
    label: str
    text: str
    # An inquiry has none, since it proposes no change.
    risk: Level | None

    @property
    def id(self) -> str:
        return self.subject.id

    @property
    def created_at(self) -> datetime:
        return self.subject.created_at

    def matches(self, words: Iterable[str]) -> bool:
        """Whether every word, in lower case, is in its text or among its traits."""
        subject = self.subject
        traits = [self.id, self.label, self.text, f"risk:{self.risk or ''}"]
        if isinstance(subject, Candidate):
            who = "user" if subject.trust_class in USER_TRUST else ""
            scope = "project" if subject.scope.project else "global"
            traits += ["candidate", subject.layer, subject.heading, *subject.tags]
            traits += [f"trust:{subject.trust_class}", f"trust:{who}", f"scope:{scope}"]
        if not isinstance(subject, Inquiry):
            traits.append(f"source:{subject.source}")
        else:
            traits.append("inquiry")
        known = "\n".join(traits).casefold()
        return all(word in known for word in words)


def queue_items(engine: Engine) -> list[WaitingItem]:
    """Candidates, the most repeated first, then patches and inquiries, each oldest first."""
    found = waiting(engine)
    items = [candidate_item(engine, candidate) for candidate in found.candidates]
    items += [WaitingItem(it, "patch", it.summary, highest_risk(it.ops)) for it in found.patches]
    for inquiry in found.inquiries:
        sides = found.sides.get(inquiry.id, ())
        texts = (" ≠ " if inquiry.conflict else " / ").join(it.text for it in sides)
        label = "conflict" if inquiry.conflict else "inquiry"
        items.append(WaitingItem(inquiry, label, texts or inquiry.question, None))
    return items


def candidate_item(engine: Engine, candidate: Candidate) -> WaitingItem:
    label = "replace" if candidate.replaces else _LABELS[candidate.match.kind]
    label = "retire" if candidate.retires else label
    return WaitingItem(candidate, label, candidate.text, risk_of_candidate(engine, candidate))
