"""Dates as people really write them, and as they read them: in their own zone."""

import re
from datetime import UTC, date, datetime, time

from pi_memory.model.errors import BadInput

_DAY_MONTH_YEAR = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
_EPOCH = re.compile(r"\d{9,13}(\.\d+)?")

DAY = "%Y-%m-%d"
MINUTE = "%Y-%m-%d %H:%M"


def local(moment: datetime) -> datetime:
    """In the user's zone. A moment without a zone is taken to be in it."""
    try:
        return moment.astimezone()
    except (ValueError, OverflowError, OSError):  # the first or last day of the calendar
        return moment.replace(tzinfo=moment.tzinfo or UTC)


def shown(moment: datetime, form: str = DAY) -> str:
    """For a person or a model to read. JSON keeps UTC."""
    return local(moment).strftime(form)


def start_of(day: date) -> datetime:
    return local(datetime.combine(day, time.min))


def parse_time(value: str | float, *, typed: bool = False) -> datetime:
    """Read a moment in any spelling that has one meaning.

    One without a zone is in UTC, or in the user's zone if they `typed` it.
    """
    text = str(value).strip()
    try:
        moment = local(_parse(text)) if typed else _parse(text)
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
        parser.parse(text[:100], default=datetime.combine(date(2000 + n, n, n), time()))
        for n in (1, 3)
    )
    if one != other:
        raise ValueError(text)
    return one


def end_of(when: str | date | None) -> datetime | None:
    """A moment as it is given, or the end of a day in the user's zone."""
    if when is None:
        return None
    text = when if isinstance(when, str) else when.isoformat()
    moment = parse_time(text, typed=True)
    written = _parse(text.strip())
    whole_day = written.time() == time.min and not written.tzinfo and ":" not in text
    return local(datetime.combine(written, time.max)) if whole_day else moment
