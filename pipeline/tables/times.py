"""Capture times from a table's timestamp, date, time of day and time zone columns."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, tzinfo
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pipeline.errors import TableError
from pipeline.tables.headers import normalize_name
from pipeline.tables.table import InputTable
from pipeline.tables.time_parsing import parse_time_of_day, parse_time_zone, parse_timestamp

TIME_COLUMNS = {
    "captured_at": (
        *("datetime_local", "local_time", "capture_time", "datetime", "timestamp", "taken_at"),
        *("date_taken", "DateTimeOriginal", "captured", "shotDate", "mly_captured_at"),
        *("local_datetime", "utc_datetime", "utc_timestamp", "GPSDateTime", "CreateDate"),
    ),
    "date": ("capture_date", "local_date", "utc_date"),
    "time_of_day": ("time", "time_taken", "utc_time"),
    "time_zone": ("tz", "utc_offset", "tz_offset", "OffsetTimeOriginal", "OffsetTime"),
}
_NUMERIC_DATE = r"^(?:[A-Za-z]+\.?,? )?(\d{1,2})([/.-])(\d{1,2})[/.-]\d{2,4}\b"
_TIME_OF_DAY_ONLY = r"(?i)\d\d?(?:[:h]\d\d(?:[^/]*)| ?[ap]\.?m\.?)"
_CONTAINS_DATE = r"\d{4}[-/:.]\d|\d[-/]\d+[-/]\d|\d\.\d+\.\d{4}|^\d{8}|[A-Za-z]{3}.* \d{4}"
# KartaView's shotDate and EXIF's GPS time are in UTC without saying so.
_UTC_HEADER = r"^utc|shotdate$|^gpsdatetime$"


def select_time_columns(table: InputTable) -> InputTable:
    """Decide by content which columns are `captured_at` and `time_of_day`. Others become unread."""
    timestamps = _get_known_cells(table, "captured_at")
    is_time_only = timestamps.str.fullmatch(_TIME_OF_DAY_ONLY)
    if "date" in table.headers and len(timestamps) and is_time_only.all():
        table = table.rename_column("captured_at", "time_of_day")
    if "captured_at" not in table.headers:
        if _get_times_of_day(table).str.contains(_CONTAINS_DATE).any():
            table = table.rename_column("time_of_day", "captured_at")
        elif "date" in table.headers:
            table = table.rename_column("date", "captured_at")
        else:
            return table.drop_columns("time_of_day", "time_zone")
    if "time_of_day" in table.headers:
        timestamps = _get_known_cells(table, "captured_at")
        has_time = timestamps.str.contains(r"[ T]\d\d?:\d\d|^\d{9}")
        if (has_time & ~timestamps.str.contains(r"[ T]0?0:00|12:00(?::00)? ?AM")).all():
            table = table.drop_columns("time_of_day")
    return table.drop_columns("date")


def read_times(table: InputTable) -> pd.Series:
    """Return aware or naive datetimes, dates, or None. An ambiguous value raises TableError.

    A value's own offset has priority, then its header's time zone, then the `time_zone` column.
    """
    timestamps = read_timestamps(table, "captured_at")
    if "time_of_day" in table.headers:
        timestamps = _add_times_of_day(table, timestamps)
    if "time_zone" in table.headers:
        time_zones = _parse_cells(
            table,
            "time_zone",
            table.get_known_text("time_zone").where(timestamps.map(_is_naive), ""),
            parse_time_zone,
            "is not a time zone like Europe/Paris, UTC or +02:00",
        )
        timestamps = _build_series(table, map(_apply_time_zone, timestamps, time_zones))
    return timestamps


def read_timestamps(table: InputTable, column: str) -> pd.Series:
    """Parse `column` alone, in the time zone that its header states, if any."""
    parse = partial(parse_timestamp, day_first=_is_day_first(table, column))
    problem = "is not a time like 2024-07-09T12:30:00+02:00"
    timestamps = _parse_cells(table, column, table.get_known_text(column), parse, problem)
    if time_zone := _get_header_time_zone(table, column):
        timestamps = [_apply_time_zone(timestamp, time_zone) for timestamp in timestamps]
    return _build_series(table, timestamps)


def _add_times_of_day(table: InputTable, timestamps: pd.Series) -> pd.Series:
    """Combine `time_of_day` with each date. Spreadsheets often write a date as its midnight."""
    is_date = timestamps.map(_is_date_or_midnight)
    text = _get_times_of_day(table).where(is_date, "")
    problem = "is not a time of day like 12:30"
    times = _parse_cells(table, "time_of_day", text, parse_time_of_day, problem)
    date_column_time_zone = _get_header_time_zone(table, "captured_at")
    time_column_time_zone = _get_header_time_zone(table, "time_of_day")
    qualifiers = table.get_qualifier("captured_at") + table.get_qualifier("time_of_day")
    time_zone = time_column_time_zone or date_column_time_zone
    has_two_time_zones = date_column_time_zone not in (None, time_zone)
    if time_zone and (has_two_time_zones or "local" in qualifiers.lower()):
        raise TableError(
            f"{table.name}: the columns {table.headers['captured_at']} and "
            f"{table.headers['time_of_day']} are in different time zones."
        )
    combined = []
    for timestamp, time_of_day, has_date in zip(timestamps, times, is_date, strict=True):
        if time_of_day is not None:
            combined.append(_apply_time_zone(datetime.combine(timestamp, time_of_day), time_zone))
        elif has_date and isinstance(timestamp, datetime):
            combined.append(timestamp.date())
        else:
            combined.append(timestamp)
    return _build_series(table, combined)


def _parse_cells(
    table: InputTable, column: str, text: pd.Series, parse: Callable[[str], Any], problem: str
) -> list[Any]:
    """Parse each distinct value of `text` once. An empty cell gives None."""
    indices, distinct_values = pd.factorize(text)
    parsed = np.full(len(distinct_values), None)
    for index, value in enumerate(distinct_values.tolist()):
        try:
            parsed[index] = parse(value) if value else None
        except ValueError:
            table.reject_rows(text == value, column, problem)
    return parsed[indices].tolist()


def _build_series(table: InputTable, timestamps: Any) -> pd.Series:
    return pd.Series(list(timestamps), table.cells.index, dtype=object)


def _get_known_cells(table: InputTable, column: str) -> pd.Series:
    text = table.get_known_text(column)
    return text[text != ""]


def _get_times_of_day(table: InputTable) -> pd.Series:
    """Return the `time_of_day` cells, without the placeholder date of spreadsheets and pandas."""
    placeholder = r"^(1899-12-3[01]|1900-01-01|1970-01-01)[ T]"
    return table.get_known_text("time_of_day").str.replace(placeholder, "", regex=True)


def _get_header_time_zone(table: InputTable, column: str) -> tzinfo | None:
    qualifier = table.get_qualifier(column)
    if re.match(r"utc|gmt|z$|(?!yyyy)[a-z]{4,}/", qualifier, re.IGNORECASE):
        try:
            return parse_time_zone(qualifier)
        except ValueError as error:
            raise TableError(f"{table.name}, column {table.headers[column]}: {error}") from error
    return UTC if re.search(_UTC_HEADER, normalize_name(table.headers.get(column, ""))) else None


def _is_naive(timestamp: date | None) -> bool:
    return isinstance(timestamp, datetime) and timestamp.tzinfo is None


def _is_date_or_midnight(timestamp: date | None) -> bool:
    if isinstance(timestamp, datetime):
        return timestamp.time() == time()
    return timestamp is not None


def _apply_time_zone(timestamp: date | None, time_zone: tzinfo | None) -> date | None:
    if time_zone and isinstance(timestamp, datetime) and timestamp.tzinfo is None:
        return timestamp.replace(tzinfo=time_zone)
    return timestamp


def _is_day_first(table: InputTable, column: str) -> bool:
    """Infer the order of dates such as 01/02/2024 from the other rows, else from the header."""
    text = table.get_text(column)
    numeric_dates = text[text.str.contains(r"^(?:[A-Za-z]+\.?,? )?\d{1,2}[/.-]")]
    parts = numeric_dates.str.extract(_NUMERIC_DATE).dropna()
    first = parts[0].astype(int)
    second = parts[2].astype(int)
    layout = normalize_name(table.get_qualifier(column))
    if (first > 12).any() or (parts[1] == ".").any() or re.match("d+m+y", layout):
        table.reject_rows(second > 12, column, "puts the month first, and other rows the day")
        return True
    if not (second > 12).any() and not re.match("m+d+y", layout):
        table.reject_rows(
            first != second, column, "may be day or month first; write it as YYYY-MM-DD"
        )
    return False
