"""A GPS track: the position, heading and motion of the camera at any time that it covers."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from pipeline.geodesy import compute_earth_points, compute_east_north

type Floats = NDArray[np.float64]

# An interval between two fixes is a gap if it exceeds this multiple of the median interval,
# clipped to GAP_SECONDS_RANGE, or if it implies a speed above MAX_SPEED.
GAP_INTERVAL_FACTOR = 5
GAP_SECONDS_RANGE = (15, 60)
# In meters per second.
MAX_SPEED = 70
MIN_SPEED = 0.5
# Speed is measured over this many seconds on each side of a time, on smoothed positions.
SPEED_WINDOW_SECONDS = 4
# A fix is an outlier if it is this far from both neighbors, and 3 times as far as they are apart.
MIN_SPIKE_METERS = 15
_SMOOTHING_OFFSETS = (-2, -1, 0, 1, 2)


@dataclass(frozen=True)
class Track:
    """Fixes in ascending order of `seconds`, the epoch time. A change of `segment` is a gap."""

    seconds: Floats
    lat: Floats
    lon: Floats
    segment: Floats

    @classmethod
    def from_fixes(cls, fixes: list[tuple[float, float, float, int]]) -> "Track | None":
        """Build a track from (seconds, lat, lon, segment), or return None if no fix is valid."""
        seconds, lat, lon, segment = np.array(fixes, float).reshape(-1, 4).T
        is_valid = (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0))
        _, first_indices = np.unique(seconds[is_valid], return_index=True)
        rows = np.flatnonzero(is_valid)[first_indices]
        if not len(rows):
            return None
        rows = rows[~_find_spikes(lat[rows], lon[rows])]
        return cls(seconds[rows], lat[rows], lon[rows], segment[rows])

    def locate(self, seconds: ArrayLike) -> tuple[Floats, Floats]:
        """Return the latitude and longitude at each time. They are NaN in a gap or outside."""
        times = np.asarray(seconds, float)
        previous = (self.seconds.searchsorted(times, "right") - 1).clip(0)
        is_at_fix = times == self.seconds[previous]
        is_covered = is_at_fix | ((times > self.seconds[0]) & self._continues[previous])
        lat = np.interp(times, self.seconds, self.lat)
        lon = np.interp(times, self.seconds, np.unwrap(self.lon, period=360))
        lon = (lon + 180) % 360 - 180
        return np.where(is_covered, lat, np.nan), np.where(is_covered, lon, np.nan)

    def compute_motion(self, seconds: ArrayLike) -> pd.DataFrame:
        """Return `lat`, `lon`, `heading` and `is_moving` for each time. Unknown values are NaN.

        The camera is moving only if it moves both before and after the time, so that the drift of
        a receiver at rest does not count. `heading` is in degrees clockwise from north.
        """
        times = np.asarray(seconds, float)
        lat, lon = self.locate(times)
        center = self._compute_smoothed_points(times)
        is_moving = ~np.isnan(lat)
        has_speed = np.zeros(len(times), bool)
        for sign in (-1, 1):
            other_times = times + sign * SPEED_WINDOW_SECONDS
            distance = np.linalg.norm(self._compute_smoothed_points(other_times) - center, axis=1)
            is_known = ~np.isnan(self.locate(other_times)[0])
            is_moving &= ~is_known | (distance >= MIN_SPEED * SPEED_WINDOW_SECONDS)
            has_speed |= is_known
        step = self._compute_smoothed_points(times + 1) - self._compute_smoothed_points(times - 1)
        # Both windows are unknown only in a run of fixes that is shorter than they are.
        is_moving &= has_speed | (np.linalg.norm(step, axis=1) >= 2 * MIN_SPEED)
        bearing = np.degrees(np.arctan2(*compute_east_north(lat, lon, step))) % 360
        heading = np.where(is_moving, bearing, np.nan)
        return pd.DataFrame({"lat": lat, "lon": lon, "heading": heading, "is_moving": is_moving})

    def list_lines(self, max_point_count: int) -> list[list[list[float]]]:
        """Return [lon, lat] points for each run between gaps, reduced to about that many in all."""
        stride = -(-len(self.seconds) // max_point_count)
        points = np.column_stack([self.lon, self.lat])
        runs = np.split(points, np.flatnonzero(~self._continues[:-1]) + 1)
        return [[*run[:-1:stride].tolist(), run[-1].tolist()] for run in runs if len(run) > 1]

    @cached_property
    def _continues(self) -> NDArray[np.bool_]:
        """Whether each fix is joined to the next one."""
        intervals = np.diff(self.seconds)
        if not len(intervals):
            return np.array([False])
        max_interval = np.clip(GAP_INTERVAL_FACTOR * np.median(intervals), *GAP_SECONDS_RANGE)
        steps = np.linalg.norm(np.diff(compute_earth_points(self.lat, self.lon), axis=0), axis=1)
        is_joined = (intervals <= max_interval) & (steps <= MAX_SPEED * intervals)
        return np.append(is_joined & (np.diff(self.segment) == 0), False)

    def _compute_smoothed_points(self, times: Floats) -> Floats:
        """Return the mean Earth point of the covered times near each of `times`, or NaN."""
        total = np.zeros((len(times), 3))
        count = np.zeros((len(times), 1))
        for offset in _SMOOTHING_OFFSETS:
            points = compute_earth_points(*self.locate(times + offset))
            total += np.nan_to_num(points)
            count += ~np.isnan(points[:, :1])
        return total / np.where(count > 0, count, np.nan)


def _find_spikes(lat: Floats, lon: Floats) -> NDArray[np.bool_]:
    """Return a mask of the single fixes that jump away from the track and back."""
    points = compute_earth_points(lat, lon)
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    neighbor_distances = np.linalg.norm(points[2:] - points[:-2], axis=1)
    limits = np.maximum(MIN_SPIKE_METERS, 3 * neighbor_distances)
    is_spike = np.zeros(len(points), bool)
    is_spike[1:-1] = np.minimum(steps[:-1], steps[1:]) > limits
    return is_spike


def format_time_range(start: float, end: float) -> str:
    """Format two epoch times as "2024-07-09 10:00:00 to 2024-07-09 10:05:00 UTC"."""
    start_time, end_time = (datetime.fromtimestamp(value, UTC) for value in (start, end))
    return f"{start_time:%Y-%m-%d %H:%M:%S} to {end_time:%Y-%m-%d %H:%M:%S} UTC"
