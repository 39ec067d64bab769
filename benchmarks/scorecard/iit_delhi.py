"""Detection in IIT Delhi's photos, each set into a sideview, at an IoU of 0.5."""

from pathlib import Path

import numpy as np

from benchmarks.labeled_sets import TUNING_INTERVAL, LabeledView, build_sideview, read_iit_delhi
from benchmarks.scorecard.analyzer import Analyzer
from benchmarks.scorecard.rows import Row
from pipeline.evaluation.detection import MatchCounts, match_boxes
from pipeline.imagery.boxes import Floats, compute_iou
from pipeline.taxonomy import BOX

MIN_IGNORED_IOU = 0.5


def build_rows(analyzer: Analyzer, directory: Path) -> list[Row]:
    """Return the scores of the counted people, in the photos that nothing was tuned on."""

    def count_photo_matches(photo: tuple[Path, Floats, Floats]) -> tuple[int, int, int]:
        labeled_view = build_sideview(*photo)
        people = analyzer.find_people(labeled_view.view)
        return count_matches(people[BOX].to_numpy(float), labeled_view)

    photos = [
        photo for index, photo in enumerate(read_iit_delhi(directory)) if index % TUNING_INTERVAL
    ]
    counts = MatchCounts(*np.sum(analyzer.map_items(count_photo_matches, photos), axis=0).tolist())
    sample = f"{counts.expected} people in {len(photos)} photos"
    return [
        Row("IIT Delhi: Detection F1 in sideviews", counts.f1, sample, 0.83),
        Row("IIT Delhi: Precision", counts.precision, f"{counts.predicted} boxes"),
        Row("IIT Delhi: Recall", counts.recall, sample),
    ]


def count_matches(predicted: Floats, labeled_view: LabeledView) -> tuple[int, int, int]:
    """Return the fields of `MatchCounts`. A box on a person marked `ignore` is in none of them."""
    matches = match_boxes(predicted, labeled_view.boxes)
    unmatched = predicted[np.setdiff1d(np.arange(len(predicted)), matches)]
    is_ignored = (compute_iou(unmatched, labeled_view.ignored_boxes) >= MIN_IGNORED_IOU).any(axis=1)
    return int(np.sum(matches >= 0)), len(predicted) - int(is_ignored.sum()), len(matches)
