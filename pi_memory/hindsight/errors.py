"""What can go wrong between here and a Hindsight server."""

from pi_memory.model.errors import PiMemoryError

NO_EXTRA = (
    "Hindsight needs the extra `hindsight`. Install pi-memory again with it, "
    "as in `pipx install --force '.[hindsight]'` in its folder."
)


class NotConfigured(PiMemoryError):
    code = "hindsight_not_configured"


class Outage(PiMemoryError):
    """No request could have succeeded just now, so the failure says nothing about this one."""

    code = "hindsight_unavailable"


class Unauthorised(Outage):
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
    """The server answered this request with an error."""

    code = "hindsight_rejected"

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
