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


class Rejected(PiMemoryError):
    """The server answered this request with an error."""

    code = "hindsight_rejected"

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
