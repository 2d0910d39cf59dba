"""Judges a text and routes it: nowhere, to the daily log, to the inbox, or to an inquiry."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import forgotten, refuse_secret
from pi_memory.govern import matching
from pi_memory.govern.evidence import new_evidence
from pi_memory.govern.inquiries import open_inquiry
from pi_memory.judge.worth.kind import classify
from pi_memory.judge.worth.verdict import DANGEROUS, judge, vouched_for
from pi_memory.model.enums import Decision, SourceKind, Target, TrustClass
from pi_memory.model.errors import SecretFound
from pi_memory.model.evidence import Citation, Evidence
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import Inquiry, Receipt, Worth
from pi_memory.model.limits import STATEMENT_CHARS, WRITE_CHARS, check_text
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.policy.rules import confidence_for
from pi_memory.retain.capture.quote import Witnessed
from pi_memory.retain.inbox import admit, rejected
from pi_memory.retain.notes import add_note
from pi_memory.retain.quoted import heard_in, raw_captures, said_elsewhere, takes_back
from pi_memory.retain.retractions import retract
from pi_memory.text.normalise import sentences, text_key
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import strip_recalled
from pi_memory.workspace.citations import cite_reference, cited_by

_AGENT = TrustClass.AGENT_INFERENCE
_NOTHING_NEW = "It holds only recalled or forgotten text, which is never stored again."


def assess(engine: Engine, text: str, scope: Scope | None = None) -> Worth:
    """What `write` would decide. Stores nothing."""
    check_text(text, WRITE_CHARS, "text")
    scope = scope or engine.place.scope
    own = _own_words(engine, text, scope)
    worth = judge(redact(own), engine.embedding.model) if own else _refused(_NOTHING_NEW)
    compared = (worth.statement or redact(own or text))[:STATEMENT_CHARS]
    found = matching.match(engine, Statement(text=compared, scope=scope))
    try:
        refuse_secret(own)
    except SecretFound as error:
        worth = _refused(str(error))
    if found.exact:
        worth = _refused(f"{found.record_id} says this already.")
    elif against := engine.screen.against(Statement(text=own, scope=scope)):
        worth = _refused(str(forgotten(against[0])))
    return replace(worth, match=found)


def write(
    engine: Engine,
    text: str,
    target: Target = Target.LONG_TERM,
    *,
    scope: Scope | None = None,
    source: str = "write",
    tags: Sequence[str] = (),
    confidence: float | None = None,
    cites: Sequence[str] = (),
    applies_when: Sequence[str] = (),
    replaces: str | None = None,
    guard: Guard | None = None,
    seen: Witnessed | None = None,
) -> Receipt:
    """An agent's write. It has the user's trust if what they were `seen` to type supports it."""
    scope = scope or engine.place.scope
    if target is Target.DAILY:
        return _to_daily(engine, text, scope, Receipt(decision=Decision.DAILY_ONLY, reasons=()))
    worth = assess(engine, text, scope)
    worth = vouched_for(worth) if seen or replaces or guard else worth
    receipt = Receipt(
        decision=worth.decision, reasons=worth.reasons, score=worth.score, match=worth.match
    )
    # The inbox refuses a known statement too, and counts it if the user said it again.
    if worth.decision is Decision.REJECT and not ((seen or guard) and worth.match.exact):
        return receipt
    if worth.decision is Decision.DAILY_ONLY:
        return _to_daily(engine, text, scope, receipt)
    if worth.decision is Decision.INQUIRY:
        inquiry = ask_about(engine, worth, scope, seen.sentences[0] if seen else "")
        return replace(receipt, inquiry_id=inquiry.id)
    stated = worth.statement or text.strip()
    replaced = engine.store.records.find(replaces) if replaces else None
    heard = heard_in(engine, seen, stated, scope, replaced) if seen else None
    trust_class = seen.trust_class if seen and heard and heard.supported else _AGENT
    statement = Statement(
        text=stated,
        scope=scope,
        kind=worth.kind,
        rule_type=worth.rule_type,
        trust_class=trust_class,
        confidence=confidence_for(trust_class, confidence, engine.policy),
        tags=tuple(tags),
        applies_when=tuple(applies_when),
        cites=citations(engine, stated, scope, cites),
    )
    evidence = seen.evidence(engine) if seen else _own_word(engine, statement, source)
    engine.embedding.vector(statement.passage)  # cached for the match, which runs under the lock
    with engine.write():
        raw = raw_captures(engine, seen, statement, replaced) if seen else []
        if heard and any(it.live for it in raw):
            # What was recalled already must not stop being so because an agent reworded it.
            heard = replace(
                heard, stand_alone=True, disputes=heard.disputes or any(it.disputes for it in raw)
            )
        earlier = (id_ for it in raw for id_ in it.evidence_ids)
        statement = replace(statement, evidence_ids=said_elsewhere(engine, earlier, evidence))
        engine.store.candidates.remove(it.id for it in raw)
        receipt = admit(
            engine,
            statement,
            source=source,
            evidence=evidence,
            heard=heard,
            replaces=replaced.id if replaced else next((it.replaces for it in raw), None),
            guard=guard or next((it.guard for it in raw if it.guard), None),
            worth=worth,
        )
        if not (receipt.candidate_id or receipt.repeats):
            engine.store.candidates.add(*raw)
    return receipt


def ask_about(engine: Engine, worth: Worth, scope: Scope, said: str = "") -> Inquiry:
    """What the user `said` is the last line of its context, by which an erasure finds it."""
    why = " ".join(worth.reasons) if DANGEROUS in worth.signals else ""
    context = f"{why}\n{''.join(sentences(said)[:1])}".strip()
    return open_inquiry(engine, worth.statement, scope, context=context)


def propose_retiring(
    engine: Engine, record: Record, why: str, seen: Witnessed | None, source: str
) -> Receipt:
    check_text(why, STATEMENT_CHARS, "reason")
    with engine.write():
        if seen and takes_back(engine, seen, record):
            evidence = seen.evidence(engine)
            return retract(
                engine, record, seen.words, evidence, source=source, trust=seen.trust_class
            )
        own = Statement(text=strip_recalled(why), scope=record.scope)
        evidence = seen.evidence(engine) if seen else _own_word(engine, own, source)
        return retract(engine, record, own.text, evidence, source=source, trust=_AGENT)


def _own_word(engine: Engine, statement: Statement, source: str) -> Evidence:
    return new_evidence(
        engine,
        statement.text,
        source_kind=SourceKind.CONVERSATION,
        trust_class=_AGENT,
        source=source,
        scope=statement.scope,
        cites=statement.cites,
    )


def classified(
    engine: Engine, text: str, scope: Scope, trust: TrustClass, **fields: Any
) -> Statement:
    """A statement that worth has not judged, with the kind that its wording shows."""
    kind, rule_type = classify(text)
    return Statement(
        text=text,
        scope=scope,
        kind=kind,
        rule_type=rule_type,
        trust_class=trust,
        confidence=confidence_for(trust, None, engine.policy),
        **fields,
    )


def citations(
    engine: Engine, text: str, scope: Scope, references: Sequence[str] = ()
) -> tuple[Citation, ...]:
    """What was cited outright, and the project's files that the text names."""
    root, cwd = engine.checkout.root, engine.checkout.cwd
    cited = [cite_reference(refuse_secret(reference), root, cwd) for reference in references]
    if scope.project is None:
        # A global record is recalled in checkouts that have no such file.
        return tuple(replace(it, path=(root / it.path).as_posix()) for it in cited)
    paths = {citation.path for citation in cited}
    return (*cited, *(citation for citation in cited_by(text, root) if citation.path not in paths))


def _own_words(engine: Engine, text: str, scope: Scope) -> str:
    """Without recall blocks, and without the lines that only repeat a record."""
    lines = strip_recalled(text).strip().split("\n")
    if len(lines) > 1:
        records = engine.store.records
        known = {text_key(it.text) for it in records.saying(lines) if it.scope.covers(scope)}
        lines = [line for line in lines if text_key(line) not in known]
    return "\n".join(lines).strip()


def _to_daily(engine: Engine, text: str, scope: Scope, receipt: Receipt) -> Receipt:
    note = add_note(engine, text, scope)
    return replace(receipt, note_id=note.id) if note else rejected(_NOTHING_NEW)


def _refused(reason: str) -> Worth:
    return Worth(decision=Decision.REJECT, score=0.0, reasons=(reason,))
