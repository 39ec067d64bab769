"""Views of the same spot before and after a change."""

import numpy as np
import pandas as pd
import scipy

from pipeline.geodesy import compute_earth_points
from sidewalk_app.analytics.selection import Selection

PAIR_COUNT = 4
MAX_DISTANCE_METERS = 25
MAX_TURN_DEGREES = 45
# The number of earlier views that are considered for each later one.
CANDIDATE_COUNT = 16


def find_photo_pairs(
    selection: Selection, conditions: pd.DataFrame, is_before: np.ndarray, is_after: np.ndarray
) -> np.ndarray:
    """Return up to PAIR_COUNT x 2 rows of the selection, from different visits.

    Pairs are chosen by how well their positions, headings and time slots agree. What the views show
    plays no part, so they are not the most flattering ones.
    """
    points = compute_earth_points(selection.get_column("lat"), selection.get_column("lon"))
    before_rows = np.flatnonzero(is_before)
    after_rows = np.flatnonzero(is_after)
    distances, neighbors = scipy.spatial.KDTree(points[before_rows]).query(
        points[after_rows], k=CANDIDATE_COUNT, distance_upper_bound=MAX_DISTANCE_METERS
    )
    is_near = np.isfinite(distances)
    pairs = np.column_stack([before_rows[neighbors[is_near]], after_rows[np.nonzero(is_near)[0]]])

    def compute_steps(values: np.ndarray) -> np.ndarray:
        return np.diff(values[pairs])[:, 0]

    turns = np.abs((compute_steps(selection.get_column("heading")) + 180) % 360 - 180)
    # Without headings, the same side of the camera is the best evidence of the same view.
    is_same_side = compute_steps(selection.get_column("side")) == 0
    turns = np.where(np.isnan(turns), np.where(is_same_side, MAX_TURN_DEGREES, 180), turns)
    is_other_slot = compute_steps(conditions["time_slot"].to_numpy()) != 0
    costs = distances[is_near] / MAX_DISTANCE_METERS + turns / MAX_TURN_DEGREES + 2 * is_other_slot
    is_eligible = (turns <= MAX_TURN_DEGREES) & (compute_steps(conditions["kind"].to_numpy()) == 0)
    pairs = pairs[is_eligible][np.argsort(costs[is_eligible], kind="stable")]
    chosen_pairs: list[np.ndarray] = []
    while len(pairs) and len(chosen_pairs) < PAIR_COUNT:
        chosen_pairs.append(pairs[0])
        visits = selection.sample.visit[pairs]
        pairs = pairs[(visits != visits[0]).all(axis=1)]
    return np.array(chosen_pairs, int).reshape(-1, 2)
