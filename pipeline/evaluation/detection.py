"""Scores for detections and for groups."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipeline.imagery.boxes import Floats, compute_iou


@dataclass(frozen=True)
class MatchCounts:
    """The numbers of true positives (`matched`), of predictions and of labels. May be weighted.

    A score is NaN if its denominator is 0.
    """

    matched: float
    predicted: float
    expected: float

    @property
    def precision(self) -> float:
        """The share of predictions that match a label."""
        return self.matched / self.predicted if self.predicted else np.nan

    @property
    def recall(self) -> float:
        """The share of labels that match a prediction."""
        return self.matched / self.expected if self.expected else np.nan

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        total = self.predicted + self.expected
        return 2 * self.matched / total if total else np.nan


def match_boxes(predicted: Floats, expected: Floats, min_iou: float = 0.5) -> np.ndarray:
    """Return, for each expected box, the index of the predicted box that matches it, or -1.

    `predicted` is in descending order of confidence. As in COCO, each in turn takes the unmatched
    expected box that it overlaps most.
    """
    return match_overlaps(compute_iou(predicted, expected), min_iou)


def match_overlaps(iou_matrix: Floats, min_iou: float) -> np.ndarray:
    """Match as `match_boxes` does, given a row of IoUs for each predicted box."""
    matches = np.full(iou_matrix.shape[1], -1)
    for index, overlaps in enumerate(iou_matrix):
        unmatched_overlaps = np.where(matches < 0, overlaps, 0)
        if unmatched_overlaps.max(initial=0) >= min_iou:
            matches[unmatched_overlaps.argmax()] = index
    return matches


def count_pair_matches(scenes: Iterable[tuple[np.ndarray, np.ndarray]]) -> MatchCounts:
    """Count the pairs that share a group, given each scene's predicted and expected group ids."""
    totals = np.zeros(3, int)
    for predicted_groups, expected_groups in scenes:
        predicted = np.triu(np.equal.outer(predicted_groups, predicted_groups), 1)
        expected = np.triu(np.equal.outer(expected_groups, expected_groups), 1)
        totals += [(predicted & expected).sum(), predicted.sum(), expected.sum()]
    return MatchCounts(*totals.tolist())
