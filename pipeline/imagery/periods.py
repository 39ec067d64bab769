"""Periods of the week: the paper's and a study's own, and lists of hours, weekdays and months."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from pipeline.errors import SidewalkError
from pipeline.imagery.clock import EPOCH, PERIOD_HOURS

MINUTES_PER_DAY = 24 * 60
# Indexed from Monday as 0, and from January as 0. `calendar` would translate them.
WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June", "July", "August"),
    *("September", "October", "November", "December"),
)
MAX_LIST_LENGTH = 48
_RANGE_SEPARATOR = re.compile(r"\s*(?:-|\N{EN DASH}|\N{EM DASH}|\bto\b)\s*")
_TIME = re.compile(r"([0-9]{1,2})(?:[:.]([0-5][0-9]))?")


@dataclass(frozen=True)
class HourRange:
    """Local times from `start` up to but excluding `end`, in minutes since midnight.

    If `end` is before `start`, the range runs past midnight.
    """

    start: int
    end: int

    def __str__(self) -> str:
        return "-".join(f"{time // 60:02}:{time % 60:02}" for time in (self.start, self.end))

    def match_times(self, second: np.ndarray) -> np.ndarray:
        """Return which times, in seconds since midnight, are in the range. NaN is in none."""
        if self.start < self.end:
            return (second >= self.start * 60) & (second < self.end * 60)
        return (second >= self.start * 60) | (second < self.end * 60)


@dataclass(frozen=True)
class Period:
    """Named hours on some days of the week. `name` is its value in a filter."""

    name: str
    title: str
    weekdays: tuple[int, ...]
    hours: tuple[HourRange, ...]

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Period":
        """Return the period that `to_json` encoded."""
        weekdays = parse_weekdays(values["weekday"])
        return cls(values["name"], values["title"], weekdays, parse_hours(values["hour"]))

    def to_json(self) -> dict[str, str]:
        """Return the fields as text, with `weekday` and `hour` as the filters take them."""
        return {
            "name": self.name,
            "title": self.title,
            "weekday": format_name_list(self.weekdays, WEEKDAY_NAMES),
            "hour": ",".join(map(str, self.hours)),
        }

    def format_schedule(self) -> str:
        """Return the days and hours for a reader, such as "Mon-Fri 12:00-14:00" with en dashes."""
        is_daily = len(self.weekdays) == len(WEEKDAY_NAMES)
        days = "Every day" if is_daily else format_name_ranges(self.weekdays, WEEKDAY_NAMES)
        return f"{days} {format_hours(self.hours)}"

    def match_times(self, weekday: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return which times are in the period. Hours past midnight belong to the day before."""
        mask = np.zeros(len(second), bool)
        is_on_day = match_indices(weekday, self.weekdays)
        for hour_range in self.hours:
            is_in_hours = hour_range.match_times(second)
            if hour_range.start < hour_range.end:
                mask |= is_in_hours & is_on_day
                continue
            is_on_next_day = match_indices(weekday, [(day + 1) % 7 for day in self.weekdays])
            is_before_midnight = second >= hour_range.start * 60
            mask |= is_in_hours & np.where(is_before_midnight, is_on_day, is_on_next_day)
        return mask


def build_paper_periods(weekend: Collection[int]) -> list[Period]:
    """Return the paper's four periods. `weekend` numbers days from Monday as 0."""
    days_by_type = {
        "weekday": tuple(day for day in range(7) if day not in weekend),
        "weekend": tuple(sorted(weekend)),
    }
    return [
        Period(
            name=f"{day_type}_{time_of_day}",
            title=f"{day_type.capitalize()} {time_of_day}",
            weekdays=weekdays,
            hours=(HourRange(hours.start * 60, hours.stop * 60),),
        )
        for day_type, weekdays in days_by_type.items()
        for time_of_day, hours in PERIOD_HOURS.items()
    ]


def compute_weekdays(day: np.ndarray) -> np.ndarray:
    """Convert days since 1970 to indices into WEEKDAY_NAMES, and NaN to -1."""
    return np.nan_to_num((day + EPOCH.weekday()) % 7, nan=-1).astype(np.int8)


def compute_months(day: np.ndarray) -> np.ndarray:
    """Convert days since 1970 to indices into MONTH_NAMES, and NaN to -1."""
    dates = np.nan_to_num(day).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]").astype(np.int64) % 12
    return np.where(np.isnan(day), -1, months).astype(np.int8)


def match_indices(indices: np.ndarray, expected: Iterable[int]) -> np.ndarray:
    """Return which weekday or month `indices` are in `expected`. The index -1 is in none."""
    is_expected = np.zeros(len(MONTH_NAMES) + 1, bool)
    is_expected[list(expected)] = True
    return is_expected.take(indices)


def parse_hours(text: str) -> tuple[HourRange, ...]:
    """Parse a list such as "7-9:30, 17", where 17 means 17-18. Raises SidewalkError."""
    return tuple(dict.fromkeys(_parse_hour_range(item) for item in _split_list(text)))


def parse_weekdays(text: str) -> tuple[int, ...]:
    """Parse a list such as "mon-wed, saturday" to sorted indices. Raises SidewalkError."""
    # Numbers are not accepted, since conventions differ on the first day.
    spellings = _index_spellings(WEEKDAY_NAMES)
    return _parse_name_list(text, spellings, "a weekday, such as mon, or a range, such as mon-fri")


def parse_months(text: str) -> tuple[int, ...]:
    """Parse a list such as "jun-aug, 12" to sorted indices from 0. Raises SidewalkError."""
    spellings = _index_spellings(MONTH_NAMES)
    for index in range(len(MONTH_NAMES)):
        spellings |= {str(index + 1): index, f"{index + 1:02}": index}
    return _parse_name_list(text, spellings, "a month, such as jun or 6, or a range, such as 6-8")


def format_hours(hours: Iterable[HourRange]) -> str:
    """Format ranges of hours for a reader."""
    return " and ".join(map(str, hours)).replace("-", "\N{EN DASH}")


def format_name_list(indices: Iterable[int], names: Sequence[str]) -> str:
    """Format weekdays or months as a parameter, such as "mon,tue"."""
    return ",".join(names[index][:3].lower() for index in indices)


def format_name_ranges(indices: Iterable[int], names: Sequence[str]) -> str:
    """Format sorted weekdays or months for a reader, with consecutive ones as a range."""
    ranges = []
    for _, pairs in groupby(enumerate(indices), lambda pair: pair[1] - pair[0]):
        run = [names[index][:3] for _, index in pairs]
        ranges.append(run[0] if len(run) == 1 else f"{run[0]}\N{EN DASH}{run[-1]}")
    return ", ".join(ranges)


def _split_list(text: str) -> list[str]:
    items = re.split(r"[,;]|\band\b", text.lower())
    if len(items) > MAX_LIST_LENGTH:
        raise SidewalkError(f"The list has {len(items):,} items. The limit is {MAX_LIST_LENGTH}.")
    return [" ".join(item.split()) for item in items]


def _parse_hour_range(text: str) -> HourRange:
    error = SidewalkError(
        f"{text[:40]!r} is not a range on the 24-hour clock, such as 7-9 or 14:30-16:00."
    )
    times = []
    for part in _RANGE_SEPARATOR.split(text):
        match = _TIME.fullmatch(part)
        if match is None:
            raise error
        times.append(int(match[1]) * 60 + int(match[2] or 0))
    if len(times) == 1 and times[0] % 60 == 0:
        times.append(times[0] + 60)
    if len(times) != 2:
        raise error
    start, end = times
    if start >= MINUTES_PER_DAY or end > MINUTES_PER_DAY or start == end:
        raise error
    return HourRange(start, end or MINUTES_PER_DAY)


def _index_spellings(names: Sequence[str]) -> dict[str, int]:
    """Map each prefix of three letters or more of each name to the name's index."""
    return {
        name[:length].lower(): index
        for index, name in enumerate(names)
        for length in range(3, len(name) + 1)
    }


def _parse_name_list(text: str, spellings: dict[str, int], description: str) -> tuple[int, ...]:
    """Parse names and inclusive ranges of names. A range may wrap around, as in "nov-feb"."""
    cycle_length = max(spellings.values()) + 1
    indices = set()
    for item in _split_list(text):
        ends = _RANGE_SEPARATOR.split(item)
        if len(ends) > 2 or not all(end in spellings for end in ends):
            raise SidewalkError(f"{item[:40]!r} is not {description}.")
        first = spellings[ends[0]]
        length = (spellings[ends[-1]] - first) % cycle_length + 1
        indices |= {(first + offset) % cycle_length for offset in range(length)}
    return tuple(sorted(indices))
