"""Visits: the photos of one place by one pass of a camera, which show the same people.

A visit is the sampling unit of every interval and test. It is inferred from positions and times
alone, so the rule is the same for every source of photos, and two cameras side by side make one.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from pipeline.geodesy import compute_earth_points

# A photo joins a visit if it is this near to the visit's first photo. It is below the paper's
# spacing of 100 m, so each point of a thinned fetch is a visit of its own.
VISIT_RADIUS_METERS = 75
# The longest pause within a visit, and the longest visit, as by a camera on a tripod.
MAX_PAUSE_SECONDS = 5 * 60
MAX_VISIT_SECONDS = 30 * 60
SECONDS_PER_DAY = 86_400

# A voxel's three indices are packed into one integer, as digits in this base.
_VOXEL_STRIDES = np.array([1 << 40, 1 << 20, 1])
_NEIGHBOR_OFFSETS = (np.array(list(product((0, 1), repeat=3))) @ _VOXEL_STRIDES).tolist()


def parse_local_times(timestamps: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the days since 1970 and the seconds since midnight of local ISO 8601 `timestamps`.

    An empty string gives NaN for both, and a date without a time gives NaN seconds.
    """
    texts = np.array(timestamps, "S19")
    seconds = (texts.astype("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    days = np.floor(seconds / SECONDS_PER_DAY)
    has_time = np.strings.str_len(texts) > len("YYYY-MM-DD")
    return days, np.where(has_time, seconds - days * SECONDS_PER_DAY, np.nan)


def assign_visits(
    photo: np.ndarray, lat: np.ndarray, lon: np.ndarray, day: np.ndarray, second: np.ndarray
) -> NDArray[np.int32]:
    """Return each view's visit as an integer from 0. The views of one `photo` must be adjacent.

    `day` and `second` are as `parse_local_times` gives them, and unknown values are NaN. What is
    unknown never separates two photos: those without a time of day are one visit for each place
    and date. Only a photo with neither a position nor a date is always a visit of its own.
    """
    starts_photo = np.ones(len(photo), bool)
    starts_photo[1:] = photo[1:] != photo[:-1]
    points = compute_earth_points(lat[starts_photo], lon[starts_photo])
    days = day[starts_photo].astype(float)
    seconds = second[starts_photo].astype(float)
    is_located = ~np.isnan(points[:, 0])
    is_dated = ~np.isnan(days)
    is_timed = ~np.isnan(seconds)
    times = np.nan_to_num(days) * SECONDS_PER_DAY + np.nan_to_num(seconds)

    # Each photo's visit is identified by the index of the visit's first photo.
    first_photos = np.arange(len(points))
    for has_precision in (is_timed, is_dated & ~is_timed, ~is_dated & is_located):
        rows = np.flatnonzero(has_precision)
        # The order depends on no primary key, so the same photos always give the same visits.
        rows = rows[np.lexsort([*points[rows].T, times[rows]])]
        # Photos without a position are all put at the Earth's center.
        first_photos[rows] = rows[_find_first_photos(np.nan_to_num(points[rows]), times[rows])]
    is_first = first_photos == np.arange(len(points))
    photo_visits = (np.cumsum(is_first) - 1)[first_photos]
    return photo_visits[np.cumsum(starts_photo) - 1].astype(np.int32)


def _find_first_photos(points: np.ndarray, times: np.ndarray) -> NDArray[np.intp]:
    """Return the index of the first photo of each photo's visit. `times` must be ascending."""
    # Voxels are two radii wide, so a sphere of one radius touches at most 2 x 2 x 2 of them.
    scaled_points = points / (2 * VISIT_RADIUS_METERS)
    own_voxels = (np.floor(scaled_points).astype(np.int64) @ _VOXEL_STRIDES).tolist()
    corner_voxels = (np.floor(scaled_points - 0.5).astype(np.int64) @ _VOXEL_STRIDES).tolist()
    positions = list(zip(*points.T.tolist(), strict=True))
    start_times = times.tolist()
    end_times = times.tolist()
    visits_by_voxel: dict[int, list[int]] = {}

    def accepts_photo(visit: int, index: int) -> bool:
        return (
            start_times[index] - end_times[visit] <= MAX_PAUSE_SECONDS
            and start_times[index] - start_times[visit] <= MAX_VISIT_SECONDS
            and math.dist(positions[visit], positions[index]) <= VISIT_RADIUS_METERS
        )

    def find_or_start_visit(index: int) -> int:
        for offset in _NEIGHBOR_OFFSETS:
            for visit in visits_by_voxel.get(corner_voxels[index] + offset, ()):
                if accepts_photo(visit, index):
                    return visit
        open_visits = [
            visit
            for visit in visits_by_voxel.get(own_voxels[index], ())
            if start_times[index] - start_times[visit] <= MAX_VISIT_SECONDS
        ]
        visits_by_voxel[own_voxels[index]] = [*open_visits, index]
        return index

    first_photos: list[int] = []
    for index, time in enumerate(start_times):
        if first_photos and accepts_photo(first_photos[-1], index):
            visit = first_photos[-1]
        else:
            visit = find_or_start_visit(index)
        end_times[visit] = time
        first_photos.append(visit)
    return np.array(first_photos, np.intp)
