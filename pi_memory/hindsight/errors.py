"""What can go wrong between here and a Hindsight server."""

from pi_memory.model.errors import PiMemoryError

NO_EXTRA = (
    "Hindsight needs the extra `hindsight`. Install pi-memory again with it, "
    "as in `pipx install --force '.[hindsight]'` in its folder."
)


class NotConfigured(PiMemoryError):
    """Hindsight is not set up, or is switched off, for this project."""

    code = "hindsight_not_configured"


class Outage(PiMemoryError):
    """The Hindsight server cannot take any request just now, so this one is not at fault."""

    code = "hindsight_unavailable"


class Unauthorised(Outage):
    """The Hindsight server did not accept the key."""

    code = "hindsight_unauthorised"


class Forbidden(Unauthorised):
    """A 403, which may be about the key or about this one request."""


class OverQuota(Outage):
    """A 402. It passes once someone has paid, or the quota is renewed."""


class Busy(Outage):
    """`seconds` is how long the server asked to be left alone, or 0 if it did not say."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class Rejected(PiMemoryError):
    """The Hindsight server answered this request with an error."""

    code = "hindsight_rejected"

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
