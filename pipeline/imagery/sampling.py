"""Selecting a provider's photos: those of given periods, a minimum distance apart in each."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tzfpy import get_tz

from pipeline.geodesy import compute_earth_points
from pipeline.imagery.clock import FIRST_YEAR, PERIOD_HOURS, WEEKEND
from pipeline.imagery.sun import CIVIL_TWILIGHT_ELEVATION, compute_sun_elevation
from pipeline.taxonomy import PERIODS

FOUR_PERIODS = PERIODS[:4]
# Any other hour at which the sun is up. Its photos have the period `other`.
DAYLIGHT = "daylight"
# A smaller difference in the share of photos in the dark does not identify a clock's time zone.
MIN_DARK_SHARE_DIFFERENCE = 0.02


@dataclass(frozen=True)
class Sampling:
    """The criteria for selecting photos. The field names are stored as JSON keys.

    `spacing` is in meters. Dates are local, in ISO 8601, and inclusive; an empty one is no limit.
    `flat` includes flat photos as well as panoramas.
    """

    spacing: float = 100
    periods: tuple[str, ...] = FOUR_PERIODS
    date_from: str = ""
    date_to: str = ""
    flat: bool = False

    def match_filters(self, candidates: pd.DataFrame) -> pd.Series:
        """Return which `candidates`, from `assign_periods`, match `flat` and the dates."""
        return (candidates["is_pano"] | self.flat) & self._match_dates(candidates)

    def _match_dates(self, photos: pd.DataFrame) -> pd.Series:
        matches = pd.Series(data=True, index=photos.index)
        day = photos["local"].dt.floor("D")
        if self.date_from:
            matches &= day >= pd.Timestamp(self.date_from)
        if self.date_to:
            matches &= day <= pd.Timestamp(self.date_to)
        return matches

    def select_photos(
        self, candidates: pd.DataFrame, existing_photos: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Return the matching `candidates`, thinned by `spacing` around `existing_photos` too.

        Panoramas have priority over flat photos, and then newer photos over older ones. Both frames
        are from `assign_periods`. An existing photo outside the dates excludes no candidate, so
        the same spot can be fetched before and after a change.
        """
        if existing_photos is not None:
            is_in_dates = self._match_dates(existing_photos)
            existing_photos = existing_photos.loc[is_in_dates, ["lat", "lon", "period"]]
        is_in_period = candidates["period"].isin(self.periods)
        if DAYLIGHT in self.periods:
            is_in_period |= candidates["daylight"]
        matches = candidates[self.match_filters(candidates) & is_in_period]
        ranked = matches.sort_values(["is_pano", "seconds", "key"], ascending=[False, False, True])
        return ranked[thin_by_distance(ranked, self.spacing, existing_photos)]


def thin_by_distance(
    photos: pd.DataFrame, meters: float, existing_photos: pd.DataFrame | None = None
) -> NDArray[np.bool_]:
    """Return a mask that keeps, in row order, each photo with no kept one within `meters`.

    Both frames have `lat`, `lon` and `period`, and each period is thinned separately.
    `existing_photos` count as kept. A photo without a position is always kept.
    """
    # SciPy is slow to import, and most commands do not need it.
    from scipy.spatial import KDTree

    keep = np.ones(len(photos), bool)
    if not meters:
        return keep
    all_points = compute_earth_points(photos["lat"], photos["lon"])
    for period, period_rows in photos.groupby("period").indices.items():
        rows = period_rows[np.isfinite(all_points[period_rows, 0])]
        points = all_points[rows]
        is_available = np.ones(len(rows), bool)
        if existing_photos is not None:
            existing = existing_photos[existing_photos["period"] == period].dropna()
            if len(existing):
                existing_tree = KDTree(compute_earth_points(existing["lat"], existing["lon"]))
                distances, _ = existing_tree.query(points, distance_upper_bound=meters)
                is_available = distances >= meters
        tree = KDTree(points, balanced_tree=False)
        for index in range(len(rows)):
            if is_available[index]:
                is_available[tree.query_ball_point(points[index], meters)] = False
                is_available[index] = True
        keep[rows] = is_available
    return keep


def assign_periods(candidates: pd.DataFrame, weekend: tuple[int, ...] = WEEKEND) -> pd.DataFrame:
    """Return `candidates` with `local` (naive time), `period` and `daylight` (the sun is up).

    They are derived from `seconds` since 1970 in UTC, `lat` and `lon`. `weekend` numbers days
    from Monday as 0.
    """
    min_seconds = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC).timestamp()
    seconds = candidates["seconds"].astype(float)
    seconds = seconds.where(seconds.between(min_seconds, 2**32))
    utc_offsets = compute_utc_offsets(candidates.assign(seconds=seconds))
    local_times = pd.to_datetime(seconds + utc_offsets, unit="s")
    is_weekend = local_times.dt.day_of_week.isin(weekend)
    period_codes = np.full(len(local_times), PERIODS.index("other"))
    for time_of_day, hours in PERIOD_HOURS.items():
        is_in_hours = local_times.dt.hour.isin(hours)
        period_codes[is_in_hours & ~is_weekend] = PERIODS.index(f"weekday_{time_of_day}")
        period_codes[is_in_hours & is_weekend] = PERIODS.index(f"weekend_{time_of_day}")
    period_codes[local_times.isna()] = PERIODS.index("unknown")
    return candidates.assign(
        local=local_times,
        period=pd.Categorical.from_codes(period_codes, list(PERIODS)),
        daylight=compute_sun_elevation(seconds, candidates["lat"], candidates["lon"]) > 0,
    )


def compute_utc_offsets(candidates: pd.DataFrame) -> pd.Series:
    """Return local time minus UTC, in seconds, at each row's `lat`, `lon` and `seconds`."""
    # The time zone is looked up once for each cell of about 100 m. One complex number for each
    # position makes the cells quick to factorize.
    positions = candidates["lon"].round(3) + 1j * candidates["lat"].round(3)
    cell_codes, cells = pd.factorize(positions.to_numpy(complex))
    cell_time_zones = np.array([get_tz(cell.real, cell.imag) or "UTC" for cell in cells], object)
    time_zone_codes, time_zones = pd.factorize(cell_time_zones)
    whole_seconds = candidates["seconds"].astype(float).floordiv(1)
    all_utc_times = pd.to_datetime(whole_seconds, unit="s", errors="coerce")
    offsets = pd.Series(np.nan, candidates.index)
    for code, time_zone in enumerate(time_zones):
        utc_times = all_utc_times[time_zone_codes[cell_codes] == code]
        local_times = utc_times.dt.tz_localize(UTC).dt.tz_convert(time_zone).dt.tz_localize(None)
        offsets[utc_times.index] = (local_times - utc_times).dt.total_seconds()
    return offsets


def infer_time_zone(candidates: pd.DataFrame) -> tuple[pd.Series, bool]:
    """Return `seconds` in UTC, and whether they are certain, for a provider without time zones.

    Its clock is UTC or local. Its cars drive by day, so the interpretation that puts clearly more
    photos in the dark is wrong. If neither does, local time is assumed.
    """
    seconds_if_utc = candidates["seconds"]
    seconds_if_local = seconds_if_utc - compute_utc_offsets(candidates)
    dark_share_if_utc = _compute_dark_share(candidates, seconds_if_utc)
    dark_share_if_local = _compute_dark_share(candidates, seconds_if_local)
    is_distinct = abs(dark_share_if_utc - dark_share_if_local) > MIN_DARK_SHARE_DIFFERENCE
    is_certain = is_distinct or seconds_if_utc.equals(seconds_if_local)
    if is_certain and dark_share_if_utc < dark_share_if_local:
        return seconds_if_utc, is_certain
    return seconds_if_local, is_certain


def _compute_dark_share(candidates: pd.DataFrame, seconds: pd.Series) -> float:
    elevations = compute_sun_elevation(seconds, candidates["lat"], candidates["lon"])
    return float(np.mean(elevations < CIVIL_TWILIGHT_ELEVATION))
