"""Tool calls run side by side. A hook runs alone, since it changes the process's environment."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Access:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._sharing = 0
        self._taken = False

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._taken)
            self._sharing += 1
        try:
            yield
        finally:
            with self._changed:
                self._sharing -= 1
                self._changed.notify_all()

    @contextmanager
    def alone(self, seconds: float) -> Iterator[bool]:
        """False if the others had not finished in that time."""
        with self._changed:
            if is_free := self._changed.wait_for(self._is_free, seconds):
                self._taken = True
        try:
            yield is_free
        finally:
            if is_free:
                with self._changed:
                    self._taken = False
                    self._changed.notify_all()

    def _is_free(self) -> bool:
        return not (self._taken or self._sharing)
