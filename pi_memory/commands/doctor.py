"""doctor: what works, what does not, and what to do about it."""

from collections.abc import Iterator
from typing import Any

from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import command
from pi_memory.commands.framework.lines import Line, Span, Table, bad, caution, good
from pi_memory.commands.hindsight.checks import hindsight_checks
from pi_memory.commands.upkeep import not_ok
from pi_memory.engine import Engine, hook_log
from pi_memory.engine.home import STORE
from pi_memory.govern.forgetting.purge_tables import PENDING
from pi_memory.govern.patches.audit import audit
from pi_memory.model.check import Check
from pi_memory.model.errors import BadPolicy, PiMemoryError
from pi_memory.model.wording import count
from pi_memory.retain.inbox import announcement
from pi_memory.text.secrets.scan import redact

_LOCK_SECONDS = 3
_IDS_SHOWN = 10


def _checked(result: dict[str, Any]) -> Iterator[Line]:
    yield Table([(_verdict(it), it.name, it.detail) for it in result["checks"]])


def _verdict(check: Check) -> Span:
    return bad("FAULT") if not check.ok else caution("note") if check.warning else good("ok")


@command("doctor", slash="memory-doctor", view=_checked, fails=not_ok)
def doctor(call: Call) -> dict[str, Any]:
    """Check the store, the model and the hooks."""
    checks: list[Check] = []
    try:
        # One at a time, so that a fault keeps the checks that came before it.
        for check in _checks(call.engine):
            checks.append(check)  # noqa: PERF402
    except PiMemoryError as error:
        checks.append(
            Check("policy" if isinstance(error, BadPolicy) else "store", False, str(error))
        )
    failures = hook_log.explain(call.home)
    # These are in the past: a cause that is still there fails one of the checks above.
    past = [Check("hooks", True, failure, warning=True) for failure in failures]
    checks += past or [Check("hooks", True, "None has failed this week.")]
    return {"ok": all(check.ok for check in checks), "home": call.home, "checks": checks}


def _checks(engine: Engine) -> Iterator[Check]:
    store = engine.store
    with store.db.lock_timeout(_LOCK_SECONDS), store.write():
        pass
    yield Check("store", True, f"{engine.home / STORE}, {count(store.records.count(), 'record')}")
    yield _privacy(engine)
    yield Check("policy", True, engine.policy.policy)
    yield Check("project", True, f"{engine.place.project} at {engine.place.root}")
    faults = audit(engine)
    yield Check(
        "ledger", not faults, f"{faults[0]} Run `pi-memory verify`." if faults else "It holds."
    )
    usable = engine.embedding.usable
    yield Check("model", usable, engine.embedding.problem or engine.policy.embedding.model)
    pending = sum(len(collection.vectors.pending()) for collection in store.collections)
    backlog = f"{pending:,} pending. `pi-memory reindex` makes them now."
    yield Check("vectors", True, backlog if pending else "None is pending.", warning=bool(pending))
    if store.meta.get(PENDING):
        yield Check("purge", False, "A purge is not finished. Run `pi-memory reindex`.")
    yield _secrets(engine)
    yield from hindsight_checks(engine)
    yield Check("inbox", True, announcement(engine) or "It is empty.")


def _privacy(engine: Engine) -> Check:
    path = engine.store.path
    if path.stat().st_mode & 0o044 and engine.home.stat().st_mode & 0o011:
        return Check(
            "privacy", False, f"Other users can read the store. Run `chmod 700 {engine.home}`."
        )
    return Check("privacy", True, "Only you can read the store.")


def _secrets(engine: Engine) -> Check:
    """A record may be older than the detector that recognises its secret."""
    leaking = [it.id for it in engine.store.records.stream() if it.map_prose(redact) != it]
    if not leaking:
        return Check("secrets", True, "No record holds one.")
    ids = " ".join(leaking[:_IDS_SHOWN])
    found = f"{count(len(leaking), 'record')} with a secret. Run `pi-memory forget --purge {ids}`."
    return Check("secrets", False, found)
