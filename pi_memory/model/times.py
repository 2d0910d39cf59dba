"""Text and dates as people really save them."""

import codecs
import re
from datetime import UTC, datetime

from pi_memory.model.errors import BadInput

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DAY_MONTH_YEAR = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
_EPOCH = re.compile(r"\d{9,13}(\.\d+)?")


def encoding_of(start: bytes) -> str:
    """The codec for a file that begins with these bytes. It consumes a byte order mark."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if len(start) >= 2 and (start[0] == 0) != (start[1] == 0):
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return "utf-8-sig"


def decode(data: bytes, name: str) -> str:
    """Decode a file's bytes, with every line ending as a line feed."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name} is not UTF-8 or UTF-16 at line {line}. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
