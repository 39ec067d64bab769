"""The street's direction from neighboring photos, and which photos overlap."""

import numpy as np
import pandas as pd

from pipeline.geodesy import compute_earth_points, compute_east_north

# Photos of one sequence that are further apart than this are not neighbors.
MAX_GAP_SECONDS = 30
MAX_GAP_METERS = 50
# A shorter step is within the error of a GPS fix, and its direction is noise.
MIN_STEP_METERS = 3
# Photos this close in position and time show some of the same people.
OVERLAP_METERS = 50
OVERLAP_SECONDS = 120


def compute_street_yaws(photos: pd.DataFrame) -> pd.Series:
    """Return the degrees clockwise from each panorama's center to the direction of travel.

    `photos` has `lat`, `lon`, `seconds`, `heading` and `sequence` (one camera, or a provider's
    sequence). The yaw is 0, the center, for a photo with no neighbor or no usable heading.
    A heading of exactly 0 is what providers write for unknown, and is not usable.
    """
    located = photos.dropna(subset=["lat", "lon", "seconds"])
    located = located.sort_values(["sequence", "seconds", "lat", "lon"])
    step = np.diff(compute_earth_points(located["lat"], located["lon"]), axis=0)
    sequence = located["sequence"].to_numpy()
    gap_seconds = np.diff(located["seconds"])
    is_same_sequence = sequence[1:] == sequence[:-1]
    is_neighbor = is_same_sequence & (gap_seconds > 0) & (gap_seconds <= MAX_GAP_SECONDS)
    step[~is_neighbor | (np.linalg.norm(step, axis=1) > MAX_GAP_METERS)] = 0
    # The sum of the steps from the previous photo and to the next one.
    travel = np.zeros((len(located), 3))
    travel[1:] += step
    travel[:-1] += step

    east, north = compute_east_north(located["lat"], located["lon"], travel)
    yaw = (np.degrees(np.arctan2(east, north)) - located["heading"] + 180) % 360 - 180
    is_usable = (np.hypot(east, north) >= MIN_STEP_METERS) & (located["heading"] != 0)
    return yaw.where(is_usable).round(1).reindex(photos.index).fillna(0.0)


def count_overlapping_photos(photos: pd.DataFrame) -> int:
    """Count the `photos` (`lat`, `lon`, `seconds`) that may show the same people as another."""
    # SciPy is slow to import, and most commands do not need it.
    from scipy.spatial import KDTree

    located = photos.dropna(subset=["lat", "lon", "seconds"])
    if len(located) < 2:
        return 0
    # Space and time are scaled so that photos overlap within a distance of 1.
    positions = compute_earth_points(located["lat"], located["lon"]) / OVERLAP_METERS
    times = located["seconds"].to_numpy() / OVERLAP_SECONDS
    points = np.column_stack([positions, times])
    # A k-d tree cannot split identical points, and would compare every pair of them.
    points, photo_counts = np.unique(points, axis=0, return_counts=True)
    distances = KDTree(points).query(points, k=2, distance_upper_bound=1)[0][:, 1]
    return int(photo_counts[(photo_counts > 1) | np.isfinite(distances)].sum())
