"""Every error that a user can meet. A message names the cause and the next step."""


class PiMemoryError(Exception):
    """The root of all pi-memory errors. `code` is stable, and appears in `--json` output."""

    code = "failed"


class BadUsage(PiMemoryError):
    code = "usage"


class BadInput(PiMemoryError):
    code = "bad_input"


class TooLarge(BadInput):
    code = "too_large"


class BadPolicy(PiMemoryError):
    code = "bad_policy"


class NotFound(PiMemoryError):
    code = "not_found"


class Ambiguous(PiMemoryError):
    code = "ambiguous"


class Refused(PiMemoryError):
    """Governance does not allow the change."""

    code = "refused"


class SecretFound(Refused):
    code = "secret"


class Forgotten(Refused):
    code = "forgotten"


class Outdated(Refused):
    """The record changed after the change to it was prepared."""

    code = "outdated"


class PurgeUnfinished(PiMemoryError):
    """The text is gone from every table, but some of its bytes are still on disk."""

    code = "purge_unfinished"


class ModelUnavailable(PiMemoryError):
    code = "model_unavailable"


class StoreUnavailable(PiMemoryError):
    code = "store_unavailable"


class StoreLocked(StoreUnavailable):
    code = "store_locked"


class StoreUnwritable(StoreUnavailable):
    """Its disk is full or read-only."""


class StoreDamaged(StoreUnavailable):
    code = "store_damaged"


class StoreTooNew(StoreUnavailable):
    code = "store_too_new"
