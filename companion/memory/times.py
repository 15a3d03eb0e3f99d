"""The stretch of days that a message speaks of: "on Tuesday", "last month", "7 May 2023"."""

import calendar
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from dateutil.relativedelta import relativedelta

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTS = {"a": 1, "a couple of": 2, "a few": 3} | {
    word: count
    for count, word in enumerate(["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1)
}
_DAYS_FROM_TODAY = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
    **dict.fromkeys(["today", "tonight", "this morning", "this afternoon", "this evening"], 0),
}
_TIME_WORDS = {*_MONTHS, *_WEEKDAYS, *_DAYS_FROM_TODAY, "ago", "week", "weekend", "month", "year"} - {"may"}
_STEPS = {"last": -1, "this": 0, "next": 1}
_MONTH, _COUNT, _NTH = "|".join(_MONTHS), rf"\d{{1,2}}|{'|'.join(_COUNTS)}", "(?:st|nd|rd|th)?"
_TIME = re.compile(
    r"\b(?:(?P<iso>(?:19|20)\d\d-\d\d-\d\d)"
    # "May" and "March" are verbs too, so a month needs a day, a year or a word before it.
    rf"|(?:(?:(?:on )?(?:the )?(?P<day>\d{{1,2}}){_NTH} (?:of )?|(?:in|during|last|next|of) )|(?=(?:{_MONTH}),? \d))"
    rf"(?P<month>{_MONTH})(?: (?:the )?(?P<day_after>\d{{1,2}}){_NTH}\b)?(?:,? ?(?P<year>(?:19|20)\d\d))?"
    r"|(?:in|during|of) (?P<whole_year>(?:19|20)\d\d)"
    rf"|(?P<named_day>{'|'.join(_DAYS_FROM_TODAY)})"
    rf"|(?P<back>{_COUNT}) (?P<back_unit>day|week|month|year)s? ago|in (?P<on>{_COUNT}) (?P<on_unit>day|week|month)s?"
    rf"|(?:(?P<step>last|this|next) |on (?={'|'.join(_WEEKDAYS)})|(?=(?:{'|'.join(_WEEKDAYS)})\b))"
    rf"(?P<unit>weekend|week|month|year|{'|'.join(_WEEKDAYS)}))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime


def mentions_time(text: str) -> bool:
    return bool(_TIME.search(text))


def has_time_word(words: Iterable[str]) -> bool:
    """A rougher test, at a tenth of the cost."""
    return not _TIME_WORDS.isdisjoint(words)


def without_times(text: str) -> str:
    return _TIME.sub("", text)


def span_in(text: str, now: datetime, *, ahead: bool = False) -> Span | None:
    """In the zone of `now`. A bare "Tuesday" or "in May" is the last one, or with `ahead` the next."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    # A date says more than the weekday beside it.
    for found in sorted(_TIME.finditer(text.lower()), key=lambda found: not (found["month"] or found["iso"])):
        try:
            return _absolute(found, today, ahead) or _relative(found, today, ahead)
        except ValueError:  # no such date
            continue
    return None


def _absolute(found: re.Match[str], today: datetime, ahead: bool) -> Span | None:
    if found["iso"]:
        return _whole("day", datetime.fromisoformat(found["iso"]).replace(tzinfo=today.tzinfo))
    if found["whole_year"]:
        return _whole("year", today + relativedelta(year=int(found["whole_year"])))
    if not found["month"]:
        return None
    day, month = found["day"] or found["day_after"], _MONTHS.index(found["month"]) + 1
    wanted, current = (month, int(day or 0)), (today.month, today.day if day else 0)
    nearest_year = today.year + (wanted < current if ahead else -(wanted > current))
    return _whole("day" if day else "month", today.replace(int(found["year"] or nearest_year), month, int(day or 1)))


def _relative(found: re.Match[str], today: datetime, ahead: bool) -> Span:
    if found["named_day"]:
        return _whole("day", today + _length("day", _DAYS_FROM_TODAY[found["named_day"]]))
    if count := found["back"] or found["on"]:
        unit, steps = found["back_unit"] or found["on_unit"], _COUNTS.get(count) or int(count)
        return _whole(unit, today + _length(unit, -steps if found["back"] else steps))
    unit, step = found["unit"], _STEPS.get(found["step"])
    if unit in _WEEKDAYS:
        days = (_WEEKDAYS.index(unit) - today.weekday()) % 7
        forward = step == 1 or (ahead and step != -1)
        return _whole("day", today + _length("day", (days or 7 * (step != 0)) if forward else days - 7))
    if unit == "weekend":
        week = _whole("week", today + _length("week", step or 0))
        return Span(week.start + _length("day", calendar.SATURDAY), week.end)
    return _whole(unit, today + _length(unit, step or 0))


def _whole(unit: str, day: datetime) -> Span:
    starts = {
        "week": day - _length("day", day.weekday()),
        "month": day.replace(day=1),
        "year": day.replace(day.year, 1, 1),
    }
    start = starts.get(unit, day)
    return Span(start, start + _length(unit, 1))


def _length(unit: str, count: int) -> relativedelta:
    lengths = {"day": relativedelta(days=1), "week": relativedelta(weeks=1), "month": relativedelta(months=1)}
    return lengths.get(unit, relativedelta(years=1)) * count
