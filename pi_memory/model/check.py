"""One line of `doctor`."""

from msgspec import Struct


class Check(Struct, frozen=True):
    """`detail` says what was found and, if it is not ok, what to do."""

    name: str
    ok: bool
    detail: str
    # Worth knowing, though nothing is broken now.
    warning: bool = False
