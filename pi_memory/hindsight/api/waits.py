"""How long a server has asked to be left alone, for every process that shares this home.

Each wait is a file, so that it can be noted from any thread and while the store is locked.
"""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pi_memory.engine.home import HINDSIGHT_WAITS
from pi_memory.files import write_file
from pi_memory.hindsight.names import digest
from pi_memory.model.errors import BadInput
from pi_memory.model.wording import count

# A longer one is more likely a mistake, and would hold up forgetting.
LONGEST_SECONDS = 3_600
# Hindsight limits each of these apart from the rest, so a busy one says nothing of the others.
_OWN_LANE = re.compile(r"/memories/recall$|/reflect$")


class Waits:
    def __init__(self, home: Path, url: str, now: Callable[[], datetime]) -> None:
        self._folder = home / HINDSIGHT_WAITS
        self._url = url
        self._now = now

    def left(self, path: str = "") -> float:
        """The seconds until a request may go there. A clock that has gone back ends the wait."""
        with suppress(OSError, ValueError):
            start, end = map(float, self._file(path).read_text().split())
            if start <= (now := self._now().timestamp()) < end:
                return end - now
        return 0

    def note(self, path: str, headers: Mapping[str, str]) -> float:
        """The seconds that a reply's `Retry-After` asks for, or 0."""
        now = self._now()
        seconds = min(_asked(headers, now), LONGEST_SECONDS)
        if seconds > self.left(path):
            with suppress(BadInput):
                start = now.timestamp()
                write_file(self._file(path), f"{start} {start + seconds}", private=True)
        return seconds

    def _file(self, path: str) -> Path:
        lane = _OWN_LANE.search(path)
        return self._folder / digest(f"{self._url} {lane[0] if lane else ''}", 16)


def in_words(seconds: float) -> str:
    whole = math.ceil(seconds)
    return count(whole, "second") if whole <= 120 else count(math.ceil(whole / 60), "minute")


def _asked(headers: Mapping[str, str], now: datetime) -> float:
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    # A date is by the server's clock.
    until, sent = _date(value), _date(headers.get("Date", "")) or now
    return max((until - sent).total_seconds(), 0) if until else 0


def _date(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
