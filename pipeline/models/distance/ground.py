"""Where people stand, from ground-plane geometry."""

import numpy as np
import pandas as pd

from pipeline.imagery.boxes import compute_centers, compute_sizes
from pipeline.imagery.sideviews import DEGREES_PER_PIXEL, View
from pipeline.models.protocols import Floats
from pipeline.taxonomy import NO_RIDER

ADULT_HEIGHT_METERS = 1.7
POSTURE_HEIGHT_FACTORS = {"sitting": 0.75, "crouching": 0.6, "lying": 0.3}
AGE_HEIGHT_FACTORS = {"child": 0.7, "infant": 0.5}
# A flat photo is assumed to have this field of view along its longer side, as an ordinary lens has.
FLAT_FIELD_OF_VIEW_DEGREES = 65.0


def estimate_focal_length(view: View) -> float:
    """Return the assumed focal length of a flat photo, in view pixels."""
    half_angle = np.radians(FLAT_FIELD_OF_VIEW_DEGREES / 2)
    return float(max(view.width, view.height) / 2 / np.tan(half_angle))


class GroundPlane:
    """Derives distance from the angles that a person of known height spans.

    The result does not depend on the camera's height.
    """

    kind = "ground"
    version = "ground-plane 1"

    def locate(self, view: View, boxes: Floats, codes: pd.DataFrame) -> Floats:
        """Return N x 2 positions in meters right of and ahead of the camera. It reads no pixels."""
        heights_meters = _estimate_heights(codes)
        x_offsets = compute_centers(boxes)[:, 0] - view.width / 2
        if view.is_flat:
            focal_length = estimate_focal_length(view)
            depths = heights_meters * focal_length / compute_sizes(boxes)[:, 1]
            return np.column_stack([depths * x_offsets / focal_length, depths])
        elevations = np.radians((view.height / 2 - boxes[:, 1::2].T) * DEGREES_PER_PIXEL)
        head_slopes, foot_slopes = np.tan(elevations)
        distances = heights_meters / np.maximum(head_slopes - foot_slopes, 1e-3)
        bearings = np.radians(x_offsets * DEGREES_PER_PIXEL)
        return np.column_stack([distances * np.sin(bearings), distances * np.cos(bearings)])


def _estimate_heights(codes: pd.DataFrame) -> Floats:
    """Return each person's height in meters. A rider's posture does not reduce it."""
    heights = []
    columns = (codes[name].tolist() for name in ("posture", "conveyance", "age_group"))
    for posture, conveyance, age_group in zip(*columns, strict=True):
        posture_factor = POSTURE_HEIGHT_FACTORS.get(posture, 1) if conveyance in NO_RIDER else 1
        heights.append(ADULT_HEIGHT_METERS * posture_factor * AGE_HEIGHT_FACTORS.get(age_group, 1))
    return np.array(heights)
