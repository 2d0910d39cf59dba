"""The dates that a question names, and how well the time of a turn fits them."""

import calendar
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta

from msgspec import Struct

from pi_memory.model.times import local, start_of

# People tell of an event in the days after it, and seldom more than a day before.
_HALF_LIFE_AFTER = timedelta(days=7)
_HALF_LIFE_BEFORE = timedelta(days=1)
# A month with no year may be that of any recent year.
_YEARS_BACK = 8
_MOST_PERIODS = 24

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(_MONTHS.split(), 1)}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "a few": 3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_YEAR = r"(?:19|20)\d\d"
_CALENDAR = rf"""(?<![\w./-])(?:
    (?P<iso>{_YEAR})[-/](?P<iso_month>\d\d?)(?:[-/](?P<iso_day>\d\d?))?
    |(?:(?P<cue>in|during|since|last|this|early|late|mid|of)\ )?
        (?:(?P<day_first>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?)?
        (?P<month>{_MONTHS.replace(" ", "|")}|(?:{"|".join(_MONTH_NUMBERS)}|sept)\.?(?=\ ?\d))
        (?:\ ?(?P<day>\d\d?)(?:st|nd|rd|th)?\b)?(?:(?:,\ ?|\ of\ |\ )(?P<year>{_YEAR}))?
    |(?:in|during|of|since|spring|summer|autumn|fall|winter)\ (?P<bare_year>{_YEAR})(?![-/]\d)
)(?!\w)"""
_RELATIVE = rf"""\b(?:
    (?P<today>today|this\ morning)|(?P<yesterday>yesterday|last\ night)
    |(?P<count>\d{{1,3}}|{"|".join(map(re.escape, _COUNTS))})\ (?P<unit>day|week|month|year)s?\ ago
    |(?P<which>last|this)\ (?P<span>week|month|year)
    |(?:last|on)\ (?P<weekday>{"|".join(_WEEKDAYS)})
)\b"""


class Period(Struct, frozen=True):
    start: datetime
    end: datetime

    def fit(self, moment: datetime) -> float:
        """1 within the period, falling towards 0 on either side."""
        before = (self.start - moment) / _HALF_LIFE_BEFORE
        after = (moment - self.end) / _HALF_LIFE_AFTER
        return float(0.5 ** max(before, after, 0))


def periods_in(question: str, now: datetime) -> list[Period]:
    """The periods that a question names. Days begin at midnight in the user's zone."""
    text, today = " ".join(question.split()), local(now).date()
    days: list[tuple[date, int]] = []
    for found in re.finditer(_CALENDAR, text, re.VERBOSE | re.IGNORECASE):
        days += _calendar_days(found, today)
    # "The last week of May" is not last week.
    for found in () if days else re.finditer(_RELATIVE, text.lower(), re.VERBOSE):
        days.append(_relative_days(found, today))
    return [Period(start_of(day), start_of(day + timedelta(n))) for day, n in days[:_MOST_PERIODS]]


def _calendar_days(found: re.Match[str], today: date) -> Iterator[tuple[date, int]]:
    """Each first day with its number of days."""
    if found["bare_year"]:
        yield _year(int(found["bare_year"]))
        return
    year = found["iso"] or found["year"]
    day = found["iso_day"] or found["day_first"] or found["day"]
    # Alone, "may" and "march" are verbs, and April is a name.
    if not (year or day or found["cue"]):
        return
    month = int(found["iso_month"] or _MONTH_NUMBERS.get(found["month"][:3].lower(), 0))
    for each in [int(year)] if year else range(today.year, today.year - _YEARS_BACK, -1):
        with suppress(ValueError):  # no such day
            yield (date(each, month, int(day)), 1) if day else _month(date(each, month, 1))


def _relative_days(found: re.Match[str], today: date) -> tuple[date, int]:
    if found["today"] or found["yesterday"]:
        return today - timedelta(bool(found["yesterday"])), 1
    if found["weekday"]:
        return today - timedelta((today.weekday() - _WEEKDAYS.index(found["weekday"])) % 7 or 7), 1
    if found["count"]:
        unit = _UNIT_DAYS[found["unit"]]
        count = _COUNTS.get(found["count"]) or int(found["count"])
        return today - timedelta(count * unit + unit // 2), unit
    back = found["which"] == "last"
    if found["span"] == "week":
        return today - timedelta(today.weekday() + 7 * back), 7
    if found["span"] == "month":
        return _month(today.replace(day=1) - timedelta(back))
    return _year(today.year - back)


def _month(day: date) -> tuple[date, int]:
    return day.replace(day=1), calendar.monthrange(day.year, day.month)[1]


def _year(year: int) -> tuple[date, int]:
    return date(year, 1, 1), 365 + calendar.isleap(year)
