"""Dates as people really write them."""

import re
from datetime import UTC, date, datetime, time

from pi_memory.model.errors import BadInput

_DAY_MONTH_YEAR = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
_EPOCH = re.compile(r"\d{9,13}(\.\d+)?")


def parse_time(value: str | float) -> datetime:
    """Read a moment in any spelling that has one meaning. One without a zone is in UTC."""
    text = str(value).strip()
    try:
        moment = _parse(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        raise BadInput(f"{text[:40]!r} is not a date. Write it as YYYY-MM-DD.") from None


def _parse(text: str) -> datetime:
    if _EPOCH.fullmatch(text):
        number = float(text)
        return datetime.fromtimestamp(number / 1000 if number >= 1e11 else number, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if parts := _DAY_MONTH_YEAR.match(text):
        first, second = int(parts[1]), int(parts[2])
        if first != second and max(first, second) <= 12:
            raise BadInput(f"In {text!r} either number could be the month. Write it as YYYY-MM-DD.")
    from dateutil import parser

    # dateutil fills in what is missing, so a whole date is one that ignores its default.
    one, other = (
        parser.parse(text[:100], default=datetime(2000 + n, n, n, tzinfo=UTC)) for n in (1, 3)
    )
    if one != other:
        raise ValueError(text)
    return one


def end_of(when: str | date | None) -> datetime | None:
    """A moment as it is given, or the end of a day."""
    if when is None:
        return None
    moment = parse_time(when if isinstance(when, str) else when.isoformat())
    whole_day = moment.time() == time.min and ":" not in str(when)
    return datetime.combine(moment, time.max, UTC) if whole_day else moment
