"""Checks and repairs the store. `doctor` sums up the same checks that `diagnostics` lists."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from pi_memory.engine import Engine, hook_log
from pi_memory.engine.embedding import BY_KEYWORD, left_out
from pi_memory.govern.forgetting.purge import finish_purge
from pi_memory.govern.patches.audit import audit
from pi_memory.hindsight.settings.paths import may_be_on
from pi_memory.model.errors import BadPolicy, PiMemoryError
from pi_memory.model.wording import count
from pi_memory.operations.projects import wrongly_joined
from pi_memory.operations.waiting import announcement
from pi_memory.reflect.diagnostics import STORE_CHECKS, Diagnosis, Severity
from pi_memory.workspace.git import GitFailed

_LOCK_SECONDS = 3
_IDS_SHOWN = 10
_TOO_WIDE = (
    'An earlier purge also bars the longer words that its phrase was in, as "never" for "Eve". '
    "Run `pi-memory tombstones lift {} --longer-words`."
)


class Check(Struct, frozen=True):
    """`detail` says what was found and, if it is not ok, what to do."""

    name: str
    ok: bool
    detail: str
    # Worth knowing, though nothing is broken now.
    warning: bool = False


class Health(Struct, frozen=True):
    ok: bool
    home: Path
    checks: list[Check]


class Verified(Struct, frozen=True):
    ok: bool
    faults: list[str]
    records: int
    patches: int


class Reindexed(Struct, frozen=True):
    ok: bool
    embedded: int
    pending: int


def doctor(opened: Callable[[], Engine], home: Path, hosts: Sequence[Check] = ()) -> Health:
    """A store that cannot be opened is one more finding. `hosts` is what was found of them."""
    checks: list[Check] = []
    try:
        # One at a time, so that a fault keeps the checks that came before it.
        for check in _checks(opened()):
            checks.append(check)  # noqa: PERF402
    except PiMemoryError as error:
        name = {BadPolicy: "policy", GitFailed: "project"}.get(type(error), "store")
        checks.append(Check(name, False, str(error)))
    checks += hosts
    # These are in the past: a cause that is still there fails one of the checks above.
    failures = [it for it in hook_log.explain(home) if not (BY_KEYWORD in it and left_out())]
    past = [Check("hooks", True, failure, warning=True) for failure in failures]
    checks += past or [Check("hooks", True, "None has failed this week.")]
    return Health(all(check.ok for check in checks), home, checks)


def verify(engine: Engine) -> Verified:
    faults, store = audit(engine), engine.store
    return Verified(not faults, faults, store.records.count(), store.ledger.entries())


def reindex(engine: Engine) -> Reindexed:
    store, embedding = engine.store, engine.embedding
    embedding.try_again()
    finished = finish_purge(engine)
    if store.db.has_vectors and embedding.model and not embedding.usable:
        embedding.start_over()
    with store.write():
        store.records.reindex()
        store.turns.mend()
    embedded = sum(embedding.catch_up(collection) for collection in store.collections)
    pending = sum(len(collection.vectors.pending()) for collection in store.collections)
    return Reindexed(finished and not pending, embedded, pending)


def _checks(engine: Engine) -> Iterator[Check]:
    store = engine.store
    with store.db.lock_timeout(_LOCK_SECONDS), store.write():
        pass
    yield Check("store", True, f"{store.path}, {count(store.records.count(), 'record')}")
    yield _privacy(engine)
    yield Check("policy", True, engine.policy.policy)
    yield Check("project", True, f"{engine.place.project} at {engine.place.root}")
    for finding in wrongly_joined(engine):
        yield Check("joined", True, finding, warning=True)
    if wide := [it.id for it in engine.tombstones.tombstones if it.longer_words]:
        yield Check("tombstones", True, _TOO_WIDE.format(" ".join(wide)), warning=True)
    yield _model(engine)
    for name, (check, healthy) in STORE_CHECKS.items():
        with store.read():
            found = sorted(dict.fromkeys(check(engine)), key=lambda each: each.severity)
        if left_out():  # no `reindex` could make them
            found = [it for it in found if it.code != "vectors_pending"]
        if found or healthy:
            yield _summed_up(name, found) if found else Check(name, True, healthy)
    if may_be_on(engine):
        try:
            yield _hindsight(engine)
        except PiMemoryError as error:
            yield Check("hindsight", False, str(error))
    yield Check("inbox", True, announcement(engine) or "It is empty.")


def _summed_up(name: str, found: list[Diagnosis]) -> Check:
    first, ids = found[0], " ".join(each.id for each in found[1:_IDS_SHOWN] if each.id)
    more = f" `pi-memory diagnostics` lists {len(found) - 1:,} more. {ids}" * (len(found) > 1)
    ok = first.severity is Severity.WARNING
    return Check(name, ok, f"{first.message} Run `{first.command}`.{more}".strip(), warning=ok)


def _model(engine: Engine) -> Check:
    if package := left_out():
        detail = (
            f"Recall is by keyword, as {package} is not installed. It is left out where it has no "
            "wheel. If it has one for this Python, add it and run `pi-memory reindex`."
        )
        return Check("model", True, detail, warning=True)
    usable = engine.embedding.usable
    return Check("model", usable, engine.embedding.problem or engine.policy.embedding.model)


def _privacy(engine: Engine) -> Check:
    path = engine.store.path
    if path.stat().st_mode & 0o044 and engine.home.stat().st_mode & 0o011:
        return Check(
            "privacy", False, f"Other users can read the store. Run `chmod 700 {engine.home}`."
        )
    return Check("privacy", True, "Only you can read the store.")


def _hindsight(engine: Engine) -> Check:
    """It opens no socket."""
    from pi_memory.hindsight.settings.consent import configuration
    from pi_memory.hindsight.status import status

    found = status(engine, probe=False)
    if found.queue is None:
        # Unless it was switched off, someone meant it to be on.
        wanted = configuration(engine).settings.enabled
        return Check("hindsight", True, found.reason, warning=wanted)
    steps = {
        " See the dead letters with `pi-memory hindsight queue --jobs`.": found.queue.dead,
        " A purge could not check some documents: run `pi-memory hindsight unreadable`.": (
            found.queue.unreadable
        ),
        " A bank keeps no document text, so a purge may not be able to check it.": (
            found.textless_banks
        ),
        " A setting was not understood: see `pi-memory hindsight config`.": found.problems,
    }
    advice = "".join(step for step, applies in steps.items() if applies)
    return Check("hindsight", True, f"{found.url}: {found.queue}.{advice}", warning=bool(advice))
