"""Whether a text deserves a place in memory. docs/internals/judgement.md describes the steps."""

import re
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.judge.worth import model
from pi_memory.judge.worth.danger import danger_in
from pi_memory.judge.worth.exclusions import is_pasted_prompt, personal_data
from pi_memory.judge.worth.kind import classify
from pi_memory.judge.worth.signals import by_rules, has_signal, signals_in, word_count
from pi_memory.model.enums import Decision
from pi_memory.model.errors import ModelUnavailable
from pi_memory.model.inbox import Worth
from pi_memory.model.limits import STATEMENT_CHARS
from pi_memory.text.embedder import Embedder
from pi_memory.text.normalise import sentences
from pi_memory.text.pastes import prose
from pi_memory.text.weights import weights_for

DANGEROUS = "dangerous"

# A text up to this long is one statement. A longer one is searched for its lasting sentences.
_SHORT_CHARS = 240
_READ_CHARS = 600
_SENTENCES_READ = 24
_LASTING_SIGNALS = ("asks_to_keep", "standing", "convention", "repeats")
# A task's description is full of sentences that could pass for rules, so one that is taken out of
# a longer text must be likelier than usual, and more so if no word marks it as lasting.
_SURE_WITH_SIGNAL = 0.6
_SURE_WITHOUT_SIGNAL = 0.93
_RULES_CONFIDENCE = 0.7
# What a certain inquiry scores.
_DANGER_SCORE = 0.5
_NO_ADVICE_SIGNALS = ("pasted_prompt", "personal_data", "machine_output", "question", "narration")
_FOR_NOW_SIGNALS = ("passing", "own_work", "points_at")
# Some patterns look at the first letter of the next word.
_CUT_WORD = re.compile(r" [a-z]$")
_CLAUSE_END = re.compile(r"(?<=[,;，；])\s*|\s+(?=(?:anyway|but|so|and) )", re.IGNORECASE)

_VERDICTS = {
    Decision.REJECT: "It reads as chatter, a passing question or output, with nothing to act on.",
    Decision.DAILY_ONLY: "It concerns the work at hand rather than later work.",
    Decision.CANDIDATE: "It reads as a rule, preference or fact that will hold in later work.",
    Decision.INQUIRY: "It may matter later, but leaves out the detail needed to act on it.",
}
_CHANCES = {
    Decision.REJECT: "trivial",
    Decision.DAILY_ONLY: "temporary",
    Decision.CANDIDATE: "lasting",
    Decision.INQUIRY: "underspecified",
}
# The signals that can be given as a reason, each with the decision that it speaks for.
_REASONS = {
    "asks_to_keep": (Decision.CANDIDATE, "It asks to be kept"),
    "standing": (Decision.CANDIDATE, "It is meant to hold from now on"),
    "convention": (Decision.CANDIDATE, "It says how things are done here"),
    "obliges": (Decision.CANDIDATE, "It requires or forbids something"),
    "general": (Decision.CANDIDATE, "It covers a whole class of cases"),
    "states_fact": (Decision.CANDIDATE, "It states how something works"),
    "contrasts": (Decision.CANDIDATE, "It chooses one way over another"),
    "repeats": (Decision.CANDIDATE, "It corrects a habit"),
    "passing": (Decision.DAILY_ONLY, "It is tied to the present"),
    "task_order": (Decision.DAILY_ONLY, "It asks for one piece of work"),
    "own_work": (Decision.DAILY_ONLY, "It reports on work in progress"),
    "points_at": (Decision.DAILY_ONLY, "It points at something in the conversation"),
    "vague": (Decision.INQUIRY, "It does not name what it means"),
    "unsure": (Decision.INQUIRY, "The writer is unsure"),
    "warns": (Decision.INQUIRY, "It warns of a risk"),
    "chatter": (Decision.REJECT, "It only acknowledges"),
    "narration": (Decision.REJECT, "It narrates a step"),
    "question": (Decision.REJECT, "It asks rather than tells"),
    "banter": (Decision.REJECT, "It is small talk"),
}


class _Reading(Struct, frozen=True):
    """What one short text seems to be."""

    text: str
    found: dict[str, str]
    odds: dict[Decision, float]
    by_model: bool = False

    @property
    def decision(self) -> Decision:
        return max(self.odds, key=self.odds.__getitem__)

    @property
    def stands_alone(self) -> bool:
        marked = any(signal in self.found for signal in _LASTING_SIGNALS)
        return self.odds[Decision.CANDIDATE] >= (
            _SURE_WITH_SIGNAL if marked else _SURE_WITHOUT_SIGNAL
        )


def judge(text: str, embedder: Embedder | None) -> Worth:
    """Judge by the trained model, or by rules if `embedder` is not the one it was trained with."""
    worth = _judged(text, embedder)
    if not (_may_be_advice(worth) and (danger := danger_in(worth.statement))):
        return worth
    reason = f'It advises {danger.sort} ("{danger.words[:60]}").'
    return replace(
        worth,
        decision=Decision.INQUIRY,
        score=min(worth.score, _DANGER_SCORE),
        reasons=(
            reason,
            "That is too risky to keep until a person says whether and where it holds.",
        ),
        signals=worth.signals | {DANGEROUS: 1.0},
    )


def _may_be_advice(worth: Worth) -> bool:
    """An order for now, such as "force-push this branch", is no habit and stays in the log."""
    if worth.decision in (Decision.CANDIDATE, Decision.INQUIRY):
        return True
    found = worth.signals.keys()
    if len(worth.statement) > _SHORT_CHARS or not found.isdisjoint(_NO_ADVICE_SIGNALS):
        return False
    return not found.isdisjoint(_LASTING_SIGNALS) or found.isdisjoint(_FOR_NOW_SIGNALS)


def _judged(text: str, embedder: Embedder | None) -> Worth:
    if is_pasted_prompt(text):
        return _screened(text, "pasted_prompt", "It is a prompt that sets a model's role.")
    if personal := personal_data(text):
        return _personal(text, *personal)
    # A single line is left to the model, which has learnt what output looks like.
    written = prose(text) if "\n" in text.strip() else text.strip()
    if not any(map(str.isalpha, written)):
        if written == text.strip():
            return _screened(text, "no_words", "It has no words.")
        return _screened(text, "machine_output", "It is a log, a stack trace or code.")

    whole = _read(written, embedder)
    mostly_output = len(written) * 2 < len(text.strip()) and len(text) > _SHORT_CHARS
    if len(written) <= _SHORT_CHARS and whole.decision is Decision.CANDIDATE:
        return _worth(whole, written if mostly_output else text)
    parts = _promising(_parts(written))
    readings = [whole if part == written else _read(part, embedder) for part in parts]
    fits = len(text) <= STATEMENT_CHARS and not mostly_output
    if fits and whole.decision is Decision.CANDIDATE and _mostly_lasting(readings):
        return _worth(whole, text)
    if lasting := [reading for reading in readings if reading.stands_alone]:
        surest = max(lasting, key=lambda reading: reading.odds[Decision.CANDIDATE])
        note = "Only its lasting part is proposed."
        return _worth(surest, _joined(lasting), note)
    if whole.decision is Decision.CANDIDATE:
        whole = replace(whole, odds=_certain(Decision.DAILY_ONLY))
    return _worth(whole, text)


def _read(text: str, embedder: Embedder | None) -> _Reading:
    opening = text[:_READ_CHARS]
    found = signals_in(opening)
    if embedder and (weights := weights_for("worth", embedder)):
        with suppress(ModelUnavailable):
            odds = model.probabilities(opening, found, embedder, weights)
            return _Reading(text, found, odds, by_model=True)
    return _Reading(text, found, _certain(by_rules(opening, found)))


def _certain(decision: Decision) -> dict[Decision, float]:
    rest = (1 - _RULES_CONFIDENCE) / (len(Decision) - 1)
    return dict.fromkeys(Decision, rest) | {decision: _RULES_CONFIDENCE}


def _parts(text: str) -> list[str]:
    """The distinct sentences. One that runs on without a full stop is cut between clauses."""
    parts = []
    for sentence in dict.fromkeys(sentences(text)):
        parts += [sentence] if len(sentence) <= _SHORT_CHARS * 1.5 else _clauses(sentence)
    return parts


def _clauses(sentence: str) -> list[str]:
    clauses = [""]
    for clause in _CLAUSE_END.split(" ".join(sentence.split())):
        # A short clause belongs to the one before it, as in "use pnpm, not npm".
        if len(clause) < 25 and len(clauses[-1]) < _SHORT_CHARS:
            clauses[-1] += f" {clause}"
        else:
            clauses.append(clause)
    return [kept for clause in clauses if (kept := clause.strip(" ,;，；"))]


def _promising(parts: list[str]) -> list[str]:
    """As many parts as the model has time for, in order, favouring those with lasting words."""

    def promise(part: str) -> int:
        opening = part[:_READ_CHARS]
        lasting = sum(
            has_signal(opening, signal) for signal in (*_LASTING_SIGNALS, "obliges", "contrasts")
        )
        return lasting - has_signal(opening, "passing") if lasting else -1

    parts = [part for part in parts if word_count(part) >= 2 and len(part) <= STATEMENT_CHARS]
    if len(parts) <= _SENTENCES_READ:
        return parts
    chosen = set(sorted(parts, key=promise, reverse=True)[:_SENTENCES_READ])
    return [part for part in parts if part in chosen]


def _mostly_lasting(readings: list[_Reading]) -> bool:
    lasting = sum(len(part.text) for part in readings if part.decision is Decision.CANDIDATE)
    return lasting > 0.6 * sum(len(part.text) for part in readings)


def _joined(readings: list[_Reading]) -> str:
    """Whole sentences, as many as a statement can hold."""
    statement = ""
    for reading in readings:
        gap = " " if statement.endswith((".", "!", "。")) else "\n"
        longer = f"{statement}{gap}{reading.text}".lstrip()
        if len(longer) <= STATEMENT_CHARS:
            statement = longer
    return statement


def _worth(reading: _Reading, statement: str, *notes: str) -> Worth:
    decision, odds = reading.decision, reading.odds
    because = [
        f'{reason} ("{_CUT_WORD.sub("", reading.found[signal]).strip(" ,")[:40]}").'
        for signal, (speaks_for, reason) in _REASONS.items()
        if speaks_for is decision and signal in reading.found
    ]
    fallback = () if reading.by_model else ("Judged by wording alone, without the default model.",)
    statement = statement[:STATEMENT_CHARS]
    kind, rule_type = classify(statement)
    score = odds[Decision.CANDIDATE] + odds[Decision.INQUIRY] / 2 + odds[Decision.DAILY_ONLY] / 5
    return Worth(
        decision=decision,
        score=round(score, 3),
        reasons=(_VERDICTS[decision], *because[:2], *notes, *fallback),
        statement=statement,
        signals={_CHANCES[name]: round(odd, 3) for name, odd in odds.items() if reading.by_model}
        | dict.fromkeys(reading.found, 1.0),
        kind=kind,
        rule_type=rule_type,
    )


def vouched_for(worth: Worth) -> Worth:
    """Where no word speaks against a text, the model's doubt yields to a writer who saw more."""
    against = {name for name, (decision, _) in _REASONS.items() if decision is worth.decision}
    against |= {DANGEROUS, "machine_output", "no_words", "pasted_prompt", "personal_data"}
    if worth.decision is Decision.CANDIDATE or not worth.statement or against & set(worth.signals):
        return worth
    reasons = ("Nothing in its wording speaks against it, so review decides.",)
    return replace(worth, decision=Decision.CANDIDATE, reasons=reasons)


def _screened(text: str, signal: str, reason: str) -> Worth:
    return Worth(
        decision=Decision.REJECT,
        score=0.0,
        reasons=(reason,),
        statement=text[:STATEMENT_CHARS],
        signals={signal: 1.0},
    )


def _personal(text: str, sort: str, requested: bool) -> Worth:
    holds = f"It holds sensitive personal data ({sort})"
    if not requested:
        return _screened(text, "personal_data", f'{holds}. Say "remember" with it to keep it.')
    if len(text) > _READ_CHARS:
        asked = [part for part in sentences(text) if personal_data(part)]
        text = " ".join(asked) or text
    kind, rule_type = classify(text)
    return Worth(
        decision=Decision.CANDIDATE,
        score=_RULES_CONFIDENCE,
        reasons=(f"{holds}, and asks for it to be kept.",),
        statement=text[:STATEMENT_CHARS],
        signals={"personal_data": 1.0, "asks_to_keep": 1.0},
        kind=kind,
        rule_type=rule_type,
    )
