"""Which guards a `pi-memory` command would end or loosen. An agent must not do that unasked."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

from pi_memory.engine import Engine
from pi_memory.exchange.sharing.sightings import links_of
from pi_memory.govern.patches.undo import latest_in_force
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.prose import texts_of
from pi_memory.model.record import Record
from pi_memory.text.normalise import fold

_VALUED = ("--profile", "--resource", "--thread")
# These change the record that they name.
_ON_A_RECORD = ("forget", "deprecate", "contest", "supersede", "edit", "guard remove", "guard add")
# With any of its flags, or if it has none, such a command can reach every record or every hook.
_ON_ALL = {
    "restore": (),
    "project link": (),
    "project take": (),
    "import bundle": ("--as-mine",),
    "setup": ("--remove",),
}
_GROUPS = ("guard", "patch", "project", "import")


def lifted_by(engine: Engine, arguments: Sequence[str], guarded: Sequence[Record]) -> list[Record]:
    """Where the shell has yet to fill in a name, it could be any of them."""
    words = [part for word in arguments for part in _parts(word)]
    flags = {word for word in words if word.startswith("--")}
    plain = [
        word
        for before, word in pairwise(("", *words))
        if word not in flags and before not in _VALUED
    ]
    if not plain or flags & {"--help", "--dry-run"} or "-h" in plain:
        return []
    length = 2 if plain[0] in _GROUPS else 1
    name, operands = " ".join(plain[:length]), plain[length:]
    if name in _ON_ALL:
        return list(guarded) if flags.issuperset(_ON_ALL[name]) else []
    if name == "remember":
        operands = [word for flag, word in pairwise(words) if flag == "--supersede"]
        if not operands:
            return []
    elif name not in (*_ON_A_RECORD, "approve", "patch apply", "patch undo"):
        return list(guarded) if _is_unknown(name) else []
    unnamed = not operands and name != "patch undo" and "--all" not in flags
    if unnamed or any(map(_is_unknown, operands)):
        return list(guarded)
    if "--matching" in flags:
        said = {it.id: fold(" ".join(texts_of(it, "stated"))) for it in guarded}
        return [it for it in guarded if any(fold(word) in said[it.id] for word in operands)]
    reached = [*(operands[:1] if name == "supersede" else operands)]
    reached += _through(engine, name, operands)
    return [it for it in guarded if any(_starts(it.id, word) for word in reached)]


def _through(engine: Engine, name: str, operands: Sequence[str]) -> Iterable[str]:
    """The ids of the records that the candidates or the patch would change."""
    store = engine.store
    if name == "approve":
        waiting = store.candidates.pending(engine.place) if not operands else []
        for prefix in operands:
            with suppress(PiMemoryError):
                waiting.append(store.candidates.find(prefix))
        # The same command line could first change the shared file, and then have that arrive.
        shared = () if operands else links_of(engine).by_rule.values()
        ids = (it.record.id for it in shared if it.record)
        return [*(it.replaces for it in waiting if it.replaces), *ids]
    if name.startswith("patch"):
        for prefix in operands or [""]:
            with suppress(PiMemoryError):
                patch = store.patches.find(prefix) if prefix else latest_in_force(engine)
                ops = store.patches.with_ops(patch).ops
                return [
                    id_ for op in ops for id_ in (op.record_id, op.record and op.record.id) if id_
                ]
    return ()


def _parts(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def _is_unknown(word: str) -> bool:
    return word == "-" or any(sign in word for sign in ("$", "{}"))


def _starts(id_: str, word: str) -> bool:
    return bool(word := word.strip()) and (id_.startswith(word) or id_[4:].startswith(word))
