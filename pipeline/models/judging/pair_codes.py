"""What two people's codes say about whether they are together."""

import numpy as np
import pandas as pd

from pipeline.imagery.boxes import compute_centers
from pipeline.models.protocols import Floats
from pipeline.taxonomy import NO_RIDER, SEATED


def match_code_terms(boxes: Floats, codes: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return N x N symmetric booleans by term. An `unclear` or missing code matches no term.

    Only the small coder's `codes` have the column `facing`.
    """
    columns = dict(zip(codes.columns, codes.to_numpy(str).T, strict=True))

    def has_code(dimension: str, *values: str) -> np.ndarray:
        return np.isin(columns.get(dimension, np.full(len(codes), "")), values)

    is_seated = has_code("conveyance", *NO_RIDER) & has_code("posture", *SEATED)
    is_moving = has_code("locomotion", "moving") & ~is_seated
    is_stationary = has_code("locomotion", "stationary") | is_seated
    is_rider = has_code("conveyance", "bicycle", "motorcycle")
    faces_left = has_code("facing", "left")
    faces_right = has_code("facing", "right")
    is_opposed = _match_pairs(faces_left, faces_right)
    is_opposed |= _match_pairs(has_code("facing", "toward"), has_code("facing", "away"))
    # At [i, j], whether person i faces the side on which person j is, or the other side.
    centers = compute_centers(boxes)[:, 0]
    is_right = np.less.outer(centers, centers)
    is_facing = (faces_right[:, None] & is_right) | (faces_left[:, None] & is_right.T)
    is_averted = (faces_left[:, None] & is_right) | (faces_right[:, None] & is_right.T)
    both_moving = np.outer(is_moving, is_moving)
    both_stationary = np.outer(is_stationary, is_stationary)
    return {
        "rider_and_walker": _match_pairs(is_rider, has_code("conveyance", "none")),
        "seated_and_moving": _match_pairs(is_seated, is_moving),
        "standing_and_moving": _match_pairs(is_stationary & ~is_seated, is_moving),
        "both_seated": np.outer(is_seated, is_seated),
        "with_child": _match_pairs(
            has_code("age_group", "child", "infant"), has_code("age_group", "adult", "older_adult")
        ),
        "moving_opposed": both_moving & is_opposed,
        "facing_other": both_stationary & (is_facing | is_facing.T) & ~(is_averted | is_averted.T),
        "back_to_other": both_stationary & (is_averted | is_averted.T),
    }


def _match_pairs(first_mask: np.ndarray, second_mask: np.ndarray) -> np.ndarray:
    """Return N x N booleans: whether one of a pair is in each mask, in either order."""
    return np.outer(first_mask, second_mask) | np.outer(second_mask, first_mask)
