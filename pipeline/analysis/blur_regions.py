"""The regions of a view to blur, from the detector's boxes."""

import numpy as np

from pipeline.imagery.blurring import BlurRegions
from pipeline.imagery.sideviews import View
from pipeline.models.detection.framing import NEAR_ROWS
from pipeline.models.protocols import Detections, Floats

VEHICLE_CLASSES = ("car", "bus", "truck", "motorcycle")
# Detectors skip a sideview's top rows, so a box that starts above this row may lack its head.
CLIPPED_TOP_ROW = NEAR_ROWS[0] + 10


def build_blur_regions(view: View, detections: Detections) -> BlurRegions:
    """Collect every person and vehicle, counted or not. Only the geometry of `view` is used."""
    boxes_by_class = detections.object_boxes | (detections.candidates or {})
    scale = [view.width, view.height] * 2

    people = boxes_by_class.get("person", detections.boxes)
    if not view.is_flat:
        people = np.vstack([people, _extrapolate_clipped_heads(people)])
    if "car" not in boxes_by_class:
        return BlurRegions(people / scale, None)
    vehicles = np.vstack([boxes_by_class[key] for key in VEHICLE_CLASSES if key in boxes_by_class])
    return BlurRegions(people / scale, vehicles / scale)


def _extrapolate_clipped_heads(people: Floats) -> Floats:
    """Return a square above each box that reaches the top of the detector's input."""
    left, top, right, _ = people[people[:, 1] < CLIPPED_TOP_ROW].T
    return np.column_stack([left, top - (right - left), right, top])
