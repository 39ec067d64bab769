"""COCO 2017, from labels in YOLO's format."""

from pathlib import Path

import numpy as np

from pipeline.imagery.boxes import Floats, compute_sizes

# By YOLO's class index: what marks a photo as one of a street, and what marks it as another.
PERSON_CLASS = 0
STREET_CLASSES = [1, 2, 3, 5, 7, 9, 10, 11, 12, 13, 25]
OTHER_SCENE_CLASSES = [4, 8, *range(17, 24), *range(29, 36), 37, 38, 57, 59, 61, 62, 68, 69, 71, 72]
# The sides that a photo can have, in pixels, and the most frequent aspect ratio.
SIDES = np.arange(200, 641)
TYPICAL_ASPECT_RATIO = 1.4
# Labels have six decimals.
ROUNDING_ERROR = 5.1e-7


def read_photo_boxes(label_directory: Path, filename: str) -> Floats:
    """Return a row for each label of a photo: its class index, and its corners in fractions."""
    text = (label_directory / filename).with_suffix(".txt").read_text()
    rows = np.array(text.split(), float).reshape(-1, 5)
    return np.column_stack([rows[:, 0], convert_to_corners(rows[:, 1:])])


def convert_to_corners(boxes: Floats) -> Floats:
    """Convert (center x, center y, width, height) to corners."""
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def infer_aspect_ratio(boxes: Floats) -> float:
    """Return the original width over height of a photo that was resized to a square.

    COCO measures boxes in hundredths of a pixel, so only few sides fit their relative sizes.
    """
    candidates = []
    for relative_sizes in compute_sizes(boxes).T:
        hundredths = np.outer(100 * SIDES, relative_sizes)
        errors = np.abs(hundredths - hundredths.round()) / (100 * SIDES[:, None])
        candidates.append(SIDES[(errors <= ROUNDING_ERROR).all(axis=1)])
    ratios = np.divide.outer(*candidates).ravel()
    if len(ratios) == 0:
        return TYPICAL_ASPECT_RATIO
    longer_sides = np.maximum.outer(*candidates).ravel()
    costs = np.abs(np.log(ratios / TYPICAL_ASPECT_RATIO)) + ~np.isin(longer_sides, [500, 640])
    return float(ratios[costs.argmin()])
