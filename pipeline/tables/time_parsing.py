"""Parsers for one cell that holds a timestamp, a time of day or a time zone.

Each raises ValueError for text that it cannot parse.
"""

import re
import warnings
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from pipeline.imagery.clock import FIRST_YEAR

_HAS_TIME_OF_DAY = re.compile(r"\d[:h]\d\d|\dT\d|\d ?[ap]\.?m", re.IGNORECASE)
_UNSET_CLOCK = re.compile(r"0000[:/-]00[:/-]00.*|[: ]+")
_COMPACT_TIMESTAMP = re.compile(r"((?:19|20)\d{6})[_ -]?(\d{4}|\d{6})(?:\.0)?(Z|[+-][\d:]+)?")
_UTC_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-]?)(\d{1,2})(?::?([0-5]\d)|([.,]\d+))?", re.IGNORECASE)
_ISO_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d([+-]\d\d:\d\d)?")
_NUMBER = re.compile(r"(\d{1,3}|\d{5}|\d{9,10}|\d{12,13})([.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def parse_timestamp(text: str, *, day_first: bool) -> datetime | date | None:
    """Return an aware or naive datetime, a date if `text` has no time, or None if it is unset."""
    if not text or _UNSET_CLOCK.fullmatch(text):
        return None
    if match := _COMPACT_TIMESTAMP.fullmatch(text):
        text = f"{match[1]}T{match[2]}{match[3] or ''}"
    if _NUMBER.fullmatch(text):
        timestamp = _convert_number(float(text.replace(",", ".")))
    else:
        timestamp = _parse_text(text, day_first)
    return timestamp if timestamp.year >= FIRST_YEAR else None


def parse_time_of_day(text: str) -> time:
    """Parse 12:34, 5:05 PM, 12h34, 1234 or a spreadsheet's fraction of a day."""
    if re.fullmatch(r"0[.,]\d+", text):
        seconds = round(float(text.replace(",", ".")) * 86400)
        return (_SPREADSHEET_EPOCH + timedelta(seconds=seconds)).time()
    if re.fullmatch(r"\d{4}|\d{6}", text):
        return time.fromisoformat(text)
    timestamp = _parse_text(f"2000-01-01 {text}", day_first=False)
    if not isinstance(timestamp, datetime) or timestamp.date() != date(2000, 1, 1):
        raise ValueError(f"{text!r} is not a time of day.")
    return timestamp.timetz()


def parse_time_zone(text: str) -> tzinfo:
    """Parse UTC, an offset in hours east of it, or an IANA name such as Europe/Paris.

    Abbreviations are invalid: CST and IST each name several zones, and EST is often used for EDT.
    """
    if text.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if match := _UTC_OFFSET.fullmatch(text.replace("\N{MINUS SIGN}", "-")):
        sign, hours, minutes, fraction = match.groups("")
        offset = timedelta(
            hours=float(hours + fraction.replace(",", ".")), minutes=int(minutes or 0)
        )
        if offset > timedelta(hours=14) or offset % timedelta(minutes=15):
            raise ValueError(f"{text!r} is not the offset of any time zone.")
        return timezone(-offset if sign == "-" else offset)
    if name := _get_time_zone_names().get(text.lower()):
        return ZoneInfo(name)
    raise ValueError(f"{text!r} is not a time zone.")


@cache
def _get_time_zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() if "/" in name}


def _parse_text(text: str, day_first: bool) -> datetime | date:
    if len(text) > 100:
        raise ValueError("The text is longer than any timestamp.")
    if not _ISO_TIMESTAMP.fullmatch(text):
        text = _normalize_text(text)
    try:
        timestamp = datetime.fromisoformat(text)
    except ValueError:
        timestamp = _parse_with_dateutil(text, day_first and not re.match(r"\d{4}", text))
    if timestamp.year > 2200:
        raise ValueError(f"The year {timestamp.year} is impossible.")
    if timestamp.time() != time() or _HAS_TIME_OF_DAY.search(text):
        return timestamp
    return timestamp.date()


def _normalize_text(text: str) -> str:
    text = " ".join(text.split())
    text = re.sub(r"^(\d{4}):(\d\d):(\d\d)", r"\1-\2-\3", text)
    # Both parsers misread 12.34 and 12-34-56 as times of day.
    text = re.sub(r"(?<=\d)[ T_](\d\d?)[.-](\d\d)[.-](\d\d)$", r" \1:\2:\3", text)
    text = re.sub(r"(?<=\d)[ T_](\d\d?)[.h-](\d\d)$", r" \1:\2", text)
    # dateutil reads GMT+2 as POSIX does, two hours west.
    return re.sub(r"\s*(GMT|UTC)(?=[+-]\d)", " ", text)


def _parse_with_dateutil(text: str, day_first: bool) -> datetime:
    """Parse with two different defaults, to detect a date that lacks a field."""
    try:
        with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
            first = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=day_first)
            second = parser.parse(text, default=datetime(2004, 3, 2), dayfirst=day_first)
    except (ArithmeticError, parser.UnknownTimezoneWarning) as error:
        raise ValueError(str(error)) from error
    if first != second:
        raise ValueError(f"{text!r} lacks a year, a month or a day.")
    return first


def _convert_number(number: float) -> datetime | date:
    """Convert seconds or milliseconds since 1970 in UTC, or a spreadsheet's count of days."""
    if 0 < number < 10**4:
        raise ValueError(f"{number} is too small for a timestamp.")
    if number < 10**5:
        timestamp = _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
        return timestamp.date() if number.is_integer() else timestamp
    timestamp = datetime.fromtimestamp(number / 1000 if number > 10**11 else number, UTC)
    # These are digits of a date in another layout, such as YYYYMMDDHH or YYMMDDHHMMSS.
    if timestamp.year > datetime.now(UTC).year + 1 or 1972 < timestamp.year < 1980:
        raise ValueError(f"{number} would be a time in {timestamp.year}.")
    return timestamp
