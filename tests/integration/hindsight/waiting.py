import time

_SECONDS = 300


def eventually(condition):
    """The condition's first true value."""
    deadline = time.monotonic() + _SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.25)
    return value


def settle(server, bank):
    """Wait until the server has no work left in a bank."""

    def busy(status):
        return server.ask("GET", f"/v1/default/banks/{bank}/operations?status={status}")["total"]

    # Work moves from pending to processing, and may then queue more.
    eventually(lambda: not any(map(busy, ("pending", "processing", "pending"))))
