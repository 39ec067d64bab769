"""Matching the detector's context objects to people, as evidence beside the coder's own."""

import numpy as np
import pandas as pd

from pipeline.imagery.boxes import compute_centers, compute_coverage, compute_sizes
from pipeline.models.protocols import Detections, Floats

CONTEXT_COLUMNS = ("bicycle", "motorcycle", "enclosed", "dog", "short")


def match_context_objects(detections: Detections) -> pd.DataFrame:
    """Return, for each person, a boolean for each of CONTEXT_COLUMNS."""
    people = detections.boxes
    return pd.DataFrame(
        {
            "bicycle": _match_riders(people, _get_boxes(detections, "bicycle")),
            "motorcycle": _match_riders(people, _get_boxes(detections, "motorcycle")),
            "enclosed": _match_occupants(people, _get_boxes(detections, "car", "bus", "truck")),
            "dog": _match_dog_owners(people, _get_boxes(detections, "dog")),
            "short": _find_short_people(people),
        }
    )


def _get_boxes(detections: Detections, *class_names: str) -> Floats:
    return np.vstack([detections.object_boxes.get(name, np.empty((0, 4))) for name in class_names])


def _match_riders(people: Floats, vehicles: Floats) -> np.ndarray:
    """Return whether a vehicle covers most of the lower half of each person."""
    heights = compute_sizes(people)[:, 1]
    legs = np.column_stack([people[:, 0], people[:, 1] + heights / 2, people[:, 2:]])
    return (compute_coverage(legs, vehicles) > 0.5).any(axis=1)


def _match_occupants(people: Floats, vehicles: Floats) -> np.ndarray:
    """Return whether each person is a short figure inside the upper two thirds of a vehicle."""
    widths, heights = compute_sizes(people).T
    cabins = vehicles.copy()
    cabins[:, 3] -= compute_sizes(vehicles)[:, 1] / 3
    return (compute_coverage(people, cabins) > 0.95).any(axis=1) & (heights < 1.6 * widths)


def _match_dog_owners(people: Floats, dogs: Floats) -> np.ndarray:
    """Return whether each person is the nearest to a much smaller dog, within one body height."""
    is_owner = np.zeros(len(people), bool)
    if len(people) == 0:
        return is_owner
    heights = compute_sizes(people)[:, 1]
    feet = np.column_stack([compute_centers(people)[:, 0], people[:, 3]])
    for left, top, right, bottom in dogs:
        offsets = feet - [(left + right) / 2, bottom]
        relative_distances = np.hypot(*offsets.T) / heights
        nearest = relative_distances.argmin()
        if relative_distances[nearest] < 1 and bottom - top < 0.6 * heights[nearest]:
            is_owner[nearest] = True
    return is_owner


def _find_short_people(people: Floats) -> np.ndarray:
    """Return whether each upright person is much shorter than a neighbor on the same ground line.

    Feet on one row are equally far away, so the ratio of the boxes is that of the bodies.
    """
    widths, heights = compute_sizes(people).T
    centers = compute_centers(people)[:, 0]
    is_beside = np.abs(centers[:, None] - centers) < 1.5 * heights
    is_beside &= np.abs(people[:, 3, None] - people[:, 3]) < 0.06 * heights
    is_shorter = heights[:, None] < 0.75 * heights
    return (is_beside & is_shorter).any(axis=1) & (heights > 1.8 * widths)
