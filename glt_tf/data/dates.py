"""Dates and times as people write them. The patterns say what is one, and dateutil reads it."""

import calendar
import datetime
import re
from typing import NamedTuple

MICROSECOND = datetime.timedelta(microseconds=1)
DAY = datetime.timedelta(days=1) // MICROSECOND
_YEARS_AHEAD = 20  # that a year of two digits may lie

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_NTH = r"\d\d?(?: ?(?:st|nd|rd|th))?"
_EITHER_WAY = r"\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
_IN_DIGITS = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_EITHER_WAY}"
_IN_WORDS = rf"{_NTH}[ -](?:of )?{MONTH},?[ -]\d{{4}}|\d\d?-{MONTH}-\d\d|{MONTH} {_NTH},? \d{{4}}"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_OFFSET = r"z|[+-]\d\d(?::?\d\d)?"
# Hours ahead of UTC. CST, BST and IST each name several zones.
_ZONES = {"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "EDT": -4}
_ZONES |= {"EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_TIME = rf"(?:{_CLOCK}(?: ?[ap]m)?|\d\d? ?[ap]m)(?: ?(?:{_OFFSET}|{'|'.join(_ZONES)}))?"
_MONTH_OF_YEAR = r"\d{4}-\d\d|\d\d?/\d{4}"
_MOMENT = re.compile(
    rf"(?:{_WEEKDAY})?(?:{_IN_DIGITS}|{_IN_WORDS})(?P<clock>(?:t|,? | at ){_TIME})?"
    rf"|(?P<month>{_MONTH_OF_YEAR}|{MONTH},?[ -]\d{{4}})|(?P<time>{_TIME})",
    re.IGNORECASE | re.ASCII,
)
# What a question keeps together as one word.
WORD = (
    rf"(?:(?:{_IN_DIGITS})(?:[Tt]{_CLOCK}(?i:{_OFFSET})?)?|{_MONTH_OF_YEAR}"
    rf"|{_CLOCK}(?:[Zz]|\+\d\d:\d\d)?)(?!\d)"
)


class Moment(NamedTuple):
    start: int  # microseconds, on its own clock
    span: int = 1  # how many it lasts: a day, a month or a year is a stretch of time
    zone: int | None = None  # how many its clock is ahead of UTC
    has_date: bool = True

    @classmethod
    def of(cls, given: datetime.date | datetime.time) -> "Moment":
        if isinstance(given, datetime.time):
            whole = datetime.datetime.combine(datetime.date.min, given)
            return cls.of(whole)._replace(has_date=False)
        start = (given.toordinal() - 1) * DAY
        if not isinstance(given, datetime.datetime):
            return cls(start, DAY)
        seconds = (given.hour * 60 + given.minute) * 60 + given.second
        offset = given.utcoffset()
        zone = None if offset is None else offset // MICROSECOND
        return cls(start + seconds * 10**6 + given.microsecond, 1, zone)


def year_of(start: int) -> int:
    return datetime.date.fromordinal(start // DAY + 1).year


def read_moments(text: str) -> tuple[Moment | None, Moment | None]:
    """What it is with the month first, and with the day first. None where it is no date or time."""
    if not (found := _MOMENT.fullmatch(text)):
        return None, None
    if either_way := re.search(rf"(?<![\d:./-])(?={_EITHER_WAY})\d+", text):
        return _read(found, month=int(either_way[0])), _read(found, day=int(either_way[0]))
    moment = _read(found)
    return moment, moment


def _read(found: re.Match[str], month: int | None = None, day: int | None = None) -> Moment | None:
    """`month` or `day` is the number that stands first, which dateutil takes as a hint only."""
    try:
        parsed = _parse(found[0], is_day_first=day is not None)
        moment = Moment.of(parsed.timetz() if found["time"] else parsed)
    except (ValueError, OverflowError):
        return None
    if month not in (None, parsed.month) or day not in (None, parsed.day):
        return None
    if found["month"]:
        return moment._replace(span=calendar.monthrange(parsed.year, parsed.month)[1] * DAY)
    return moment if found["clock"] or found["time"] else moment._replace(span=DAY)


def read_period(text: str) -> Moment | None:
    """A year, or a month such as "06.2031". Only their neighbours tell these from numbers."""
    if re.fullmatch(r"[12][0-9]{3}", text):
        year = int(text)
        return Moment.of(datetime.date(year, 1, 1))._replace(
            span=(365 + calendar.isleap(year)) * DAY
        )
    is_month = re.fullmatch(r"(0[1-9]|1[0-2])\.(19|20)\d\d", text)
    return read_moments(text.replace(".", "/"))[0] if is_month else None


def _parse(text: str, is_day_first: bool) -> datetime.datetime:
    if re.fullmatch(r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+(Z|[+-][\d:]+)?)?", text):
        return datetime.datetime.fromisoformat(text)  # It is far quicker.
    from dateutil import parser

    zones = {name: hours * 3600 for name, hours in _ZONES.items()}
    default = datetime.datetime(2000, 1, 1)
    found = parser.parse(text.upper(), default=default, dayfirst=is_day_first, tzinfos=zones)
    if found.year > datetime.date.today().year + _YEARS_AHEAD and str(found.year) not in text:
        return found.replace(year=found.year - 100)
    return found
