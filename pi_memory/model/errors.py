"""Every error that a user can meet. A message names the cause and the next step."""


class PiMemoryError(Exception):
    """The root of all pi-memory errors. `code` is stable, and appears in `--json` output."""

    code = "failed"


class BadUsage(PiMemoryError):
    """An argument is missing, unknown or of the wrong type."""

    code = "usage"


class BadInput(PiMemoryError):
    """A text, a value or a file cannot be used as it is."""

    code = "bad_input"


class TooLarge(BadInput):
    """The input is over a limit, or there is not enough memory for it."""

    code = "too_large"


class BadPolicy(PiMemoryError):
    """A setting has an unknown name or a bad value, or `config.toml` cannot be read."""

    code = "bad_policy"


class NotFound(PiMemoryError):
    """Nothing has the id or name that was given."""

    code = "not_found"


class Ambiguous(PiMemoryError):
    """More than one thing fits the id or the words that were given."""

    code = "ambiguous"


class Refused(PiMemoryError):
    """The rules that govern memory do not allow the change."""

    code = "refused"


class SecretFound(Refused):
    """The statement seems to hold a secret, so it was not stored."""

    code = "secret"


class Forgotten(Refused):
    """The statement was forgotten earlier, and is kept from coming back."""

    code = "forgotten"


class Outdated(Refused):
    """A record or candidate changed after this change to it was prepared."""

    code = "outdated"


class PurgeUnfinished(PiMemoryError):
    """The text is gone from every table, but some of its bytes are still on disk."""

    code = "purge_unfinished"


class ModelUnavailable(PiMemoryError):
    """The embedding model, or the agent program that `learn` calls, cannot be used."""

    code = "model_unavailable"


class StoreUnavailable(PiMemoryError):
    """The store cannot be opened or written, as on a full or read-only disk."""

    code = "store_unavailable"


class StoreLocked(StoreUnavailable):
    """Another process kept the store locked for too long. Try again."""

    code = "store_locked"


class StoreUnwritable(StoreUnavailable):
    """Its disk is full or read-only."""


class StoreDamaged(StoreUnavailable):
    """The store's file is damaged."""

    code = "store_damaged"


class StoreTooNew(StoreUnavailable):
    """A later version of pi-memory wrote the store. Upgrade this one."""

    code = "store_too_new"
