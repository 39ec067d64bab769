"""Lists of hours, weekdays and months, and the times that a period holds."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import SidewalkError
from pipeline.imagery import periods
from pipeline.imagery.clock import localize_capture_time
from pipeline.imagery.periods import HourRange, Period
from pipeline.measures.visits import parse_local_times

TIMES = st.lists(
    st.datetimes(datetime(1981, 1, 1), datetime(2100, 1, 1)).map(
        lambda time: time.replace(microsecond=0)
    ),
    min_size=20,
    max_size=20,
)
WEEKDAY_SETS = st.sets(st.integers(0, 6), min_size=1).map(lambda days: tuple(sorted(days)))


def match_times(period, times):
    day, second = parse_local_times([time.isoformat() for time in times])
    return period.match_times(periods.compute_weekdays(day), second).tolist()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7-9", "07:00-09:00"),
        ("17, 23", "17:00-18:00,23:00-24:00"),
        ("7:45 \N{EN DASH} 8.45 and 14:30 to 16", "07:45-08:45,14:30-16:00"),
        ("22-0;22-2", "22:00-24:00,22:00-02:00"),
        ("0-24", "00:00-24:00"),
    ],
)
def test_hours_are_parsed_as_people_write_them(text, expected):
    assert ",".join(map(str, periods.parse_hours(text))) == expected


@pytest.mark.parametrize(
    "text", ["", "7-7", "24", "7-25", "7:60-9", "7:30", "7am-9am", "1-2-3", "7.5-9"]
)
def test_invalid_hours_are_refused(text):
    with pytest.raises(SidewalkError, match="is not a range on the 24-hour clock"):
        periods.parse_hours(text)


def test_ranges_of_names_include_both_ends_and_wrap_around():
    assert periods.parse_weekdays("Fri-Mon, wednesday") == (0, 2, 4, 5, 6)
    assert periods.parse_months("nov-feb,06, Sept") == (0, 1, 5, 8, 10, 11)


def test_a_weekday_is_never_a_number():
    with pytest.raises(SidewalkError, match="'1' is not a weekday"):
        periods.parse_weekdays("1")


@given(TIMES)
def test_weekdays_and_months_agree_with_the_calendar(times):
    day, _ = parse_local_times([*(time.isoformat() for time in times), ""])
    assert periods.compute_weekdays(day).tolist() == [*(time.weekday() for time in times), -1]
    assert periods.compute_months(day).tolist() == [*(time.month - 1 for time in times), -1]


@given(TIMES, WEEKDAY_SETS, st.integers(0, 1439), st.integers(1, 1439))
def test_a_period_holds_the_times_within_its_length_of_a_start(times, weekdays, start, length):
    end = (start + length) % periods.MINUTES_PER_DAY or periods.MINUTES_PER_DAY
    period = Period("p", "P", weekdays, (HourRange(start, end),))
    shifted_times = [time - timedelta(minutes=start) for time in times]
    expected = [
        time.weekday() in weekdays and time.hour * 60 + time.minute < length
        for time in shifted_times
    ]
    assert match_times(period, times) == expected
    assert Period.from_json(period.to_json()) == period


@given(TIMES, WEEKDAY_SETS)
def test_the_schedules_of_the_four_periods_agree_with_the_stored_periods(times, weekend):
    names = np.array([localize_capture_time(time, None, None, weekend)[1] for time in times])
    for period in periods.build_paper_periods(weekend):
        assert match_times(period, times) == (names == period.name).tolist()
